import type { ComponentChildren, VNode } from 'preact';
import { ruleKey } from '../../../processors/statistics/rule-grades.js';
import type { Overview } from '../../read/api/overview.js';
import { type Resource, useResource } from '../state/resource.js';
import { hrefWith, navigate, parameter, parameters, type Query, withQuery } from '../state/router.js';
import { dateTime } from './format.js';
import { Icon } from './icon.js';

export type Choice = readonly [value: string, label: string];

const DEFAULT_SINCE = '24h';
const RANGES: readonly Choice[] = [
  ['15m', 'Last 15 minutes'],
  ['1h', 'Last hour'],
  ['6h', 'Last 6 hours'],
  ['24h', 'Last 24 hours'],
  ['7d', 'Last 7 days'],
  ['all', 'All that is stored'],
];

/** The filters that are kept from view to view, as they are written in the URL. */
export const sharedFilters = (): Query => parameters('service', 'agent', 'version', 'since', 'until');

/** The chosen time range, as the API takes it. */
export function timeRange(defaultSince = DEFAULT_SINCE): Query {
  const since = parameter('since') ?? defaultSince;
  return { since: since === 'all' ? null : since, until: parameter('until') };
}

/** The shared filters, for the API's routes about runs. A conversation counts when it was last active, however old. */
export const trafficQuery = (): Query => ({ ...sharedFilters(), ...timeRange(), time: 'end' });

/** Loads the names and rules to choose from. Only the time range applies, so one choice does not hide the others. */
export function useChoices({ live = false, wanted = true } = {}): Resource<Overview> {
  const { since, until, time } = trafficQuery();
  return useResource<Overview>(wanted ? withQuery('/overview', { since, until, time }) : null, { live });
}

export const asChoices = (names: Iterable<string>): Choice[] => [...new Set(names)].map((name) => [name, name]);

interface SelectProps {
  readonly label: string;
  readonly value: string | undefined;
  readonly choices: readonly Choice[];
  /** The label of the empty choice, if there is one. */
  readonly any?: string;
  changes(value: string): Query;
}

/** A value that came in a link is shown even when it is not among the choices. */
export function Select({ label, value = '', choices, any, changes }: SelectProps): VNode {
  const offered: readonly Choice[] = any ? [['', any], ...choices] : choices;
  const all: readonly Choice[] = offered.some(([each]) => each === value) ? offered : [...offered, [value, value]];
  return (
    <label class={any && value ? 'field chosen' : 'field'}>
      <span>{label}</span>
      <select value={value} onChange={(event) => navigate(hrefWith(changes(event.currentTarget.value)))}>
        {all.map(([each, text]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
      <Icon name="chevron" />
    </label>
  );
}

/** An id that several rule sets use is offered once for each of them. */
export function RuleSelect({ rules }: { rules: readonly { ruleset: string; rule: string }[] }): VNode {
  const [rule, ruleset] = [parameter('rule'), parameter('ruleset')];
  const isShared = (id: string): boolean => rules.filter((each) => each.rule === id).length > 1;
  const named = new Map(
    rules.map((each) => [isShared(each.rule) ? `${each.rule} (${each.ruleset})` : each.rule, each]),
  );
  const chosen = rule && ruleset && [...named].find(([, each]) => ruleKey(each) === ruleKey({ rule, ruleset }));
  return (
    <Select
      label="Rule"
      any="Any"
      value={chosen ? chosen[0] : rule}
      choices={asChoices(named.keys())}
      changes={(name) => ({ rule: named.get(name)?.rule, ruleset: named.get(name)?.ruleset })}
    />
  );
}

function TimeSelect({ defaultSince }: { defaultSince: string }): VNode {
  const [since = defaultSince, until] = [parameter('since'), parameter('until')];
  const shown = (text: string): string =>
    /^\d{4}-/.test(text) && !Number.isNaN(Date.parse(text)) ? dateTime(text) : text;
  const value = until ? `${shown(since)} to ${shown(until)}` : shown(since);
  return <Select label="Time" value={value} choices={RANGES} changes={(since) => ({ since, until: null })} />;
}

const FIELDS = [
  ['service', 'Service', 'services'],
  ['agent', 'Agent', 'agents'],
  ['version', 'Version', 'versions'],
] as const;

interface FiltersProps {
  readonly choices: Readonly<Record<(typeof FIELDS)[number][2], readonly { name: string }[]>> | undefined;
  readonly defaultSince?: string;
  /** A field that the view itself divides runs by. */
  readonly without?: string;
  /** Parameters that only make sense for the runs that were shown, and go when another field is chosen. */
  readonly resets?: Query;
  readonly children?: ComponentChildren;
}

export function Filters({ choices, defaultSince = DEFAULT_SINCE, without, resets, children }: FiltersProps): VNode {
  return (
    <search class="filters">
      {children}
      {FIELDS.filter(([name]) => name !== without).map(([name, label, list]) => (
        <Select
          key={name}
          label={label}
          any="Any"
          value={parameter(name)}
          choices={asChoices(choices?.[list].map((each) => each.name) ?? [])}
          changes={(value) => ({ ...resets, [name]: value })}
        />
      ))}
      <TimeSelect defaultSince={defaultSince} />
    </search>
  );
}

export type Tab = readonly [text: string, to: string, current: boolean];

export const Tabs = ({ label, tabs }: { label: string; tabs: readonly Tab[] }): VNode => (
  <nav class="tabs" aria-label={label}>
    {tabs.map(([text, to, current]) => (
      <a key={text} href={to} aria-current={current ? 'page' : undefined}>
        {text}
      </a>
    ))}
  </nav>
);
