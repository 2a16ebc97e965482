import type { VNode } from 'preact';
import {
  CHANGES,
  type GradeChange,
  type RuleDifference,
  type SetDifference,
} from '../../../processors/statistics/shadow-difference.js';
import { plural } from '../../../processors/util/text.js';
import { CHANGE_WORDS, NONE } from '../../read/reports/figures.js';
import { Filters, sharedFilters, trafficQuery, useChoices } from '../parts/filters.js';
import { classes, dateTime, integer } from '../parts/format.js';
import { axisLimit, Difference, IntervalAxis, IntervalPlot } from '../parts/interval-plot.js';
import { InfoCard, Loaded } from '../parts/loaded.js';
import { Name } from '../parts/name.js';
import { useResource } from '../state/resource.js';
import { href, type Query, runHref, useTitle, withQuery } from '../state/router.js';
import { CompareTabs } from './compare-tabs.js';

const TONES: Readonly<Record<GradeChange, string>> = {
  newly_failing: 'fail',
  no_longer_failing: 'pass',
  now_undecided: 'inconclusive',
  still_failing: 'unclear',
};

function RuleRows({ ruleset, row, limit }: { ruleset: string; row: RuleDifference; limit: number }): VNode {
  const { rule } = row;
  const runs = (query: Query): string => href('/runs', { ...sharedFilters(), ruleset, rule, ...query });
  // What a run no longer fails on is the active rule's finding.
  const findingOf = (change: GradeChange): Query => (change === 'no_longer_failing' ? { rule } : { ruleset, rule });
  const net = row.newly_failing - row.no_longer_failing;
  const undecided = row.candidate.inconclusive + row.candidate.error;
  return (
    <tbody>
      <tr>
        <td class="fluid">
          <span class="block">
            <Name text={rule} />
            {row.presence !== 'both' && <span class="chip accent">{row.presence}</span>}
          </span>
          {undecided > 0 && <span class="toned inconclusive small">cannot decide {plural(undecided, 'run')}</span>}
        </td>
        {CHANGES.map((change) => (
          <td key={change} class={classes('number', row[change] === 0 && 'nothing')} data-label={CHANGE_WORDS[change]}>
            {row[change] === 0 ? (
              <span class="faint">{NONE}</span>
            ) : (
              <a
                class={`count toned ${TONES[change]}`}
                href={runs({ change })}
                aria-label={`${integer(row[change])} ${CHANGE_WORDS[change]}`}
              >
                {integer(row[change])}
              </a>
            )}
          </td>
        ))}
        <td class="plot-cell optional">
          <IntervalPlot {...row} limit={limit} tone={net === 0 ? 'unclear' : net > 0 ? 'fail' : 'pass'} />
        </td>
        <td class="number optional">
          <Difference {...row} />
        </td>
      </tr>
      {row.examples.length > 0 && (
        <tr class="examples">
          <td class="fluid" colSpan={3 + CHANGES.length}>
            {row.examples.map(({ change, id, trace_id, started_at, message }) => (
              <a key={trace_id} data-row href={runHref(trace_id ?? id, findingOf(change))}>
                <span class={`toned ${TONES[change]}`}>{CHANGE_WORDS[change]}</span>
                <code class="clip">{id}</code>
                <span class="clip">{message}</span>
                <span class="quiet number">{dateTime(started_at)}</span>
              </a>
            ))}
          </td>
        </tr>
      )}
    </tbody>
  );
}

function RuleSet({ set }: { set: SetDifference }): VNode {
  const changed = (row: RuleDifference): number => row.newly_failing + row.no_longer_failing + row.now_undecided;
  const limit = axisLimit(set.rules);
  return (
    <section class="card">
      <header>
        <h2>
          If <code>{set.ruleset}</code>{' '}
          {set.shadows === null ? (
            'went live'
          ) : (
            <>
              replaced <code>{set.shadows}</code>
            </>
          )}
        </h2>
        <span class="quiet small">
          {plural(set.compared, 'run')} compared.
          {set.not_compared > 0 && (
            <>
              {' '}
              This version of the set has not graded {integer(set.not_compared)} more; <code>trailcheck replay</code>{' '}
              can.
            </>
          )}
        </span>
      </header>
      <table class="stacks">
        <thead>
          <tr>
            <th>Rule</th>
            {CHANGES.map((change) => (
              <th key={change} class="number sentence">
                {CHANGE_WORDS[change]}
              </th>
            ))}
            <th class="plot-cell optional">
              <IntervalAxis limit={limit} />
            </th>
            <th class="number optional">Change</th>
          </tr>
        </thead>
        {set.rules
          .toSorted((a, b) => changed(b) - changed(a))
          .map((row) => (
            <RuleRows key={row.rule} ruleset={set.ruleset} row={row} limit={limit} />
          ))}
      </table>
    </section>
  );
}

const NoShadowSet = (): VNode => (
  <InfoCard title="No shadow rule set is loaded">
    <p>
      A shadow set is graded like any other, and alerts nobody. Copy an active set, change it, and begin it like this:
    </p>
    <pre>{'name: refunds-next\nmode: shadow\nshadows: refunds'}</pre>
    <p>To try it on the traffic that is already stored:</p>
    <pre>trailcheck replay --rules refunds-next.yaml --since 24h</pre>
  </InfoCard>
);

export function ShadowView(): VNode {
  useTitle('Shadow rules');
  const shadow = useResource<{ rulesets: readonly SetDifference[] }>(withQuery('/shadow', trafficQuery()), {
    live: true,
  });
  return (
    <>
      <div class="heading">
        <CompareTabs current="shadow" />
        <Filters choices={useChoices().data} />
      </div>
      <Loaded resource={shadow}>
        {({ rulesets }) =>
          rulesets.length === 0 ? <NoShadowSet /> : rulesets.map((set) => <RuleSet key={set.ruleset} set={set} />)
        }
      </Loaded>
    </>
  );
}
