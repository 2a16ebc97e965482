import type { VNode } from 'preact';
import { SEVERITIES } from '../../../../processors/model/verdict.js';
import { FINDING_STATUSES } from '../../../contracts/findings.js';
import type { FindingsSummary } from '../../../read/api/finding-schemas.js';
import { safeText } from '../../../read/reports/terminal.js';
import { asChoices, Filters, RuleSelect, Select, type Tab, Tabs, timeRange } from '../../parts/filters.js';
import { STATUS_WORDS } from '../../parts/status.js';
import { useResource } from '../../state/resource.js';
import { address, hrefWith, type ListQuery, navigate, parameter, parameters, withQuery } from '../../state/router.js';

/** A finding does not stop needing a review because it is old. */
const DEFAULT_SINCE = 'all';
const NARROWING = ['ruleset', 'rule', 'severity', 'tool', 'service', 'agent', 'version', 'blocked', 'trajectory'];

const chosenLabels = (): string[] => address.value.searchParams.getAll('label').filter(Boolean);
const chosenStatus = (): string => parameter('status') ?? 'open';

/** The address's filters, as the API takes them. */
export function findingsQuery(): ListQuery {
  const status = chosenStatus() === 'all' ? null : chosenStatus();
  return { status, ...parameters(...NARROWING), label: chosenLabels(), ...timeRange(DEFAULT_SINCE) };
}

export const isNarrowed = (): boolean => withQuery('', { ...findingsQuery(), status: null }) !== '';

export const hrefWithLabel = (label: string): string => hrefWith({ label: [...new Set([...chosenLabels(), label])] });

export function StatusTabs(): VNode {
  const tab = (status: string, text: string): Tab => [
    text,
    hrefWith({ status: status === 'open' ? null : status }),
    status === chosenStatus(),
  ];
  return (
    <Tabs label="Status" tabs={[...FINDING_STATUSES.map((each) => tab(each, STATUS_WORDS[each])), tab('all', 'All')]} />
  );
}

/** Labels can have any number of values, so one is typed. Those of the rows on the page are suggested. */
function LabelField({ suggestions }: { suggestions: readonly string[] }): VNode {
  const submit = (event: SubmitEvent & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    const input = event.currentTarget.querySelector('input');
    navigate(hrefWithLabel(input?.value.trim() ?? ''));
    event.currentTarget.reset();
    input?.blur();
  };
  return (
    <form onSubmit={submit}>
      <label class="field">
        <span>Label</span>
        <input
          list="labels"
          placeholder="key:value"
          pattern="[^:]+:.*"
          title="Write a label as key:value, such as vendor:acme."
          autocomplete="off"
          required
        />
      </label>
      <datalist id="labels">
        {suggestions.map((label) => (
          <option key={label} value={label} />
        ))}
      </datalist>
    </form>
  );
}

const Chosen = ({ name, value, without }: { name: string; value: string; without: ListQuery }): VNode => (
  <a class="field chosen removable" href={hrefWith(without)} aria-label={`Remove the filter ${safeText(value)}`}>
    <span>{name}</span>
    <b class="clip">{safeText(value)}</b>
    <span aria-hidden="true">×</span>
  </a>
);

/** The choices are `live` only while there are no rows, since a longer name could widen a menu and push them down. */
export function InboxFilters({ labels, live }: { labels: readonly string[]; live: boolean }): VNode {
  // Only the time range applies to the choices, so that one choice does not hide the others.
  const path = withQuery('/findings/summary', timeRange(DEFAULT_SINCE));
  const choices = useResource<FindingsSummary>(path, { live }).data;
  const trajectory = parameter('trajectory');
  return (
    <Filters choices={choices} defaultSince={DEFAULT_SINCE}>
      <RuleSelect rules={choices?.rules ?? []} />
      <Select
        label="Severity"
        any="Any"
        value={parameter('severity')}
        choices={asChoices(SEVERITIES.toReversed())}
        changes={(severity) => ({ severity })}
      />
      <Select
        label="Tool"
        any="Any"
        value={parameter('tool')}
        choices={asChoices(choices?.tools.map(({ name }) => name) ?? [])}
        changes={(tool) => ({ tool })}
      />
      <Select
        label="Calls"
        any="Any"
        value={parameter('blocked')}
        choices={[['true', 'Blocked']]}
        changes={(blocked) => ({ blocked })}
      />
      <LabelField suggestions={labels} />
      {chosenLabels().map((label) => (
        <Chosen
          key={label}
          name="Label"
          value={label}
          without={{ label: chosenLabels().filter((each) => each !== label) }}
        />
      ))}
      {trajectory && <Chosen name="Run" value={trajectory} without={{ trajectory: null }} />}
    </Filters>
  );
}
