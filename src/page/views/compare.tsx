import type { VNode } from 'preact';
import { member } from '../../../processors/json/value.js';
import type { Comparison } from '../../../processors/statistics/comparison.js';
import { groupBy } from '../../../processors/util/lists.js';
import type { SummaryView } from '../../../processors/views/types.js';
import type { Overview } from '../../read/api/overview.js';
import { asChoices, Filters, Select, trafficQuery, useChoices } from '../parts/filters.js';
import { InfoCard, Loaded } from '../parts/loaded.js';
import { NoRuns } from '../parts/no-runs.js';
import type { RunList } from '../parts/run-table.js';
import { useResource } from '../state/resource.js';
import { parameter, type Query, useTitle, withQuery } from '../state/router.js';
import { CompareTabs } from './compare-tabs.js';
import { ComparisonReport, type RunsOf } from './comparison-report.js';

const FIELDS = new Map<string, 'versions' | 'agents' | 'services'>([
  ['version', 'versions'],
  ['agent', 'agents'],
  ['service', 'services'],
]);

const LATEST_RUNS = 200;

const inNaturalOrder = (values: readonly string[]): string[] =>
  [...new Set(values)].sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));

/** The values of `by` in natural order, so the last is likely the newest. An attribute's come from the latest runs. */
function valuesOf(by: string, overview: Overview, latest: readonly SummaryView[]): string[] {
  const field = FIELDS.get(by);
  const values = field
    ? overview[field].map(({ name }) => name)
    : latest
        .map((run) => member(run.attributes, by))
        .flatMap((value) => (value == null || typeof value === 'object' ? [] : `${value}`));
  return inNaturalOrder(values);
}

/** Two services' versions have nothing to do with each other. This gives those of the latest service that has two. */
function versionsOfOneService(latest: readonly SummaryView[]): string[] | undefined {
  return [...groupBy(latest, (run) => run.service).values()]
    .map((runs) => inNaturalOrder(runs.flatMap((run) => run.version ?? [])))
    .find((versions) => versions.length > 1);
}

/** The comparison is read only once, since looking again until a difference shows would exceed the 5% error rate. */
function LoadedReport({ query, runsOf }: { query: Query; runsOf: RunsOf }): VNode {
  const comparison = useResource<Comparison>(withQuery('/compare', query));
  return <Loaded resource={comparison}>{(data) => <ComparisonReport comparison={data} runsOf={runsOf} />}</Loaded>;
}

export function CompareView(): VNode {
  useTitle('Compare agents');
  const by = parameter('by') ?? 'version';
  // The sides are chosen among the very runs that will be compared.
  const traffic = { ...trafficQuery(), ...(FIELDS.has(by) && { [by]: null }) };
  const overview = useResource<Overview>(withQuery('/overview', traffic));
  const list = useResource<RunList>(withQuery('/trajectories', { ...traffic, limit: `${LATEST_RUNS}` }));
  const latest = list.data?.trajectories ?? [];
  const isChoosing = overview.loading || list.loading;
  const values = overview.data ? valuesOf(by, overview.data, latest) : [];
  const spansServices = by === 'version' && (overview.data?.services.length ?? 0) > 1;
  const likely = (spansServices && versionsOfOneService(latest)) || values;
  const candidate = parameter('candidate') ?? likely.findLast((value) => value !== parameter('baseline'));
  const baseline = parameter('baseline') ?? likely.findLast((value) => value !== candidate);
  const sides = { baseline, candidate };

  const choices = asChoices(values);
  const splits = asChoices([...FIELDS.keys(), ...latest.flatMap((run) => Object.keys(run.attributes))]);
  const query = { ...traffic, by, ...sides };
  const runsOf: RunsOf = (side) => (FIELDS.has(by) ? { [by]: sides[side] } : { attribute: `${by}:${sides[side]}` });
  return (
    <>
      <div class="heading">
        <CompareTabs current="agents" />
        <Filters choices={useChoices().data} without={by} resets={{ baseline: null, candidate: null }} />
      </div>
      <div class="filters">
        <Select
          label="Split by"
          value={by}
          choices={splits}
          changes={(by) => ({ by, baseline: null, candidate: null })}
        />
        <Select label="Baseline" value={baseline} choices={choices} changes={(baseline) => ({ baseline, candidate })} />
        <Select
          label="Candidate"
          value={candidate}
          choices={choices}
          changes={(candidate) => ({ baseline, candidate })}
        />
      </div>
      <Loaded resource={isChoosing ? { loading: true } : overview}>
        {({ trajectories }) => {
          if (trajectories === 0) return <NoRuns />;
          if (baseline && candidate) {
            return <LoadedReport query={query} runsOf={runsOf} />;
          }
          return (
            <InfoCard
              title={`${FIELDS.has(by) || !list.data?.next ? 'These' : `The latest ${LATEST_RUNS}`} runs do not differ by ${by}`}
            >
              <p>
                Give each release of an agent its own <code>service.version</code>, or name an attribute that tells them
                apart under <code>assembly.keep_attributes</code>. Recorded runs are compared on the command line:
              </p>
              <pre>trailcheck compare --baseline old.jsonl --candidate new.jsonl --rules rules.yaml</pre>
            </InfoCard>
          );
        }}
      </Loaded>
    </>
  );
}
