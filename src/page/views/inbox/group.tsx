import { useComputed } from '@preact/signals';
import type { VNode } from 'preact';
import { ruleKey } from '../../../../processors/statistics/rule-grades.js';
import { classes, integer } from '../../parts/format.js';
import { Name } from '../../parts/name.js';
import { type ReviewCounts, TrueShare } from '../../parts/true-share.js';
import { hrefWith } from '../../state/router.js';
import type { Group } from './list.js';
import { FindingRow } from './row.js';
import type { Triage } from './triage.js';

interface MoreProps {
  readonly triage: Triage;
  readonly text: string;
  show(): void;
}

/** The keys stop here as at a row. No finding is then under the cursor, so none can be reviewed by mistake. */
export function ShowMore({ triage, text, show }: MoreProps): VNode {
  const leaveRows = (): void => {
    triage.selection.cursor.value = null;
  };
  return (
    <button type="button" class="show-more link" data-row onFocus={leaveRows} onClick={show}>
      {text}
    </button>
  );
}

interface GroupProps {
  readonly group: Group;
  readonly triage: Triage;
  /** This is undefined if the rule is no longer loaded. */
  readonly reviews: ReviewCounts | undefined;
}

export function RuleGroup({ group, triage, reviews }: GroupProps): VNode {
  const { ruleset, rule, severity } = group.rule;
  const { list, selection } = triage;
  const total = list.summary.value?.rules.find((each) => ruleKey(each) === ruleKey(group.rule))?.total ?? 0;
  const extent = useComputed(() => selection.extentOf(group)).value;
  const toggle = (event: Event): void => {
    // The box shows the selection, which changes only once the group's findings have all come.
    if (event.currentTarget instanceof HTMLInputElement) event.currentTarget.checked = extent === 'all';
    void selection.toggleGroup(group);
  };
  return (
    <section class="card rule-group" aria-label={rule}>
      <header>
        {triage.mayReview.value && (
          <label class="pick" title="Select all of this rule's findings">
            <input
              type="checkbox"
              aria-label={`Select all findings of ${rule}`}
              checked={extent === 'all'}
              indeterminate={extent === 'some'}
              onChange={toggle}
            />
          </label>
        )}
        <h2>
          <a href={hrefWith({ ruleset, rule })}>
            <Name text={rule} />
          </a>
          <span class={classes('chip severity', severity)}>{severity}</span>
          {group.rows.value[0]?.value.mode === 'shadow' && <span class="chip">shadow</span>}
          <span class="quiet small">{ruleset}</span>
        </h2>
        <p class="counts small">
          <b>
            {integer(total)} {list.query.status === 'open' ? 'open' : total === 1 ? 'finding' : 'findings'}
          </b>
          {reviews && <TrueShare counts={reviews} />}
        </p>
      </header>
      <ol>
        {group.rows.value.map((row) => (
          <FindingRow key={row.peek().id} state={row} triage={triage} />
        ))}
      </ol>
      {group.next.value && total > 0 && (
        <ShowMore triage={triage} text="Show older findings" show={() => triage.showMoreRows(group)} />
      )}
      {/* This takes the button's place, so that the groups below stay where they are. */}
      {group.next.value && total === 0 && <p class="show-more quiet">No older findings are left</p>}
    </section>
  );
}
