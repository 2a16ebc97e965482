import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { JsonObject } from '../../../../processors/json/value.js';
import { gradeOf } from '../../../../processors/statistics/totals.js';
import { dollars, plural } from '../../../../processors/util/text.js';
import type { TrajectoryView } from '../../../../processors/views/types.js';
import type { Info, RuleView } from '../../../read/api/about.js';
import { dateTime, elapsed, integer, preview } from '../../parts/format.js';
import { GradeBadge } from '../../parts/grades.js';
import { LongText } from '../../parts/json-value.js';
import { InfoCard, Loaded } from '../../parts/loaded.js';
import { useResource } from '../../state/resource.js';
import { href, parameter, useTitle } from '../../state/router.js';
import { Listed, useListedFindings } from './review-link.js';
import { RunValue, ShownRun } from './shortened.js';
import { type RunLink, targetOf } from './target.js';
import { Timeline } from './timeline.js';
import { Verdicts } from './verdicts.js';
import { Why } from './why.js';

function Facts({ run, attributes }: { run: TrajectoryView; attributes: JsonObject }): VNode {
  const { input_tokens, output_tokens, cost } = run.usage;
  const facts: (readonly [string, string | number | null])[] = [
    ['Id', run.id],
    ['Service', run.service],
    ['Agent', run.agent],
    ['Version', run.version],
    ['Case', run.case],
    ['Trial', run.trial],
    ['Reward', run.reward],
    ['Tokens', input_tokens + output_tokens > 0 ? `${integer(input_tokens)} in, ${integer(output_tokens)} out` : null],
    ['Cost', typeof cost === 'number' ? dollars(cost) : null],
    ...Object.entries(attributes).map(
      ([key, value]) => [key, typeof value === 'string' ? value : preview(value)] as const,
    ),
  ];
  return (
    <section class="card">
      <header>
        <h2>Run</h2>
      </header>
      <dl class="facts">
        {facts.map(
          ([name, value]) =>
            value !== null && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>
                  <LongText text={`${value}`} limit={100} />
                </dd>
              </div>
            ),
        )}
      </dl>
    </section>
  );
}

function Run({ run, link }: { run: TrajectoryView; link: RunLink }): VNode {
  const target = useMemo(() => targetOf(run, link), [run, link]);
  const listed = useListedFindings(run);
  const rules = useResource<{ rules: readonly RuleView[] }>('/rules').data?.rules ?? [];
  const traceUrl = useResource<Info>('/info').data?.trace_url ?? null;
  const byline = [
    run.agent ?? run.service,
    run.version,
    run.started_at && dateTime(run.started_at),
    plural(run.step_count, 'step'),
    run.duration_ms !== null && elapsed(run.duration_ms),
    typeof run.usage.cost === 'number' && dollars(run.usage.cost),
  ];
  return (
    <ShownRun.Provider value={run}>
      <Listed.Provider value={listed}>
        <div>
          <div class="title run-title">
            <GradeBadge grade={gradeOf(run)} />
            <h1 class="lines">{run.input?.slice(0, 300) || run.id}</h1>
          </div>
          <p class="byline quiet lines">{byline.filter(Boolean).join(' · ')}</p>
        </div>
        <Why run={run} linkedId={link.id} target={target} rules={rules} />
        <div class="run">
          <Timeline run={run} finding={target?.finding} traceUrl={traceUrl} />
          <aside class="stack">
            <Verdicts run={run} />
            <RunValue path="attributes" value={run.attributes}>
              {(shown) => <Facts run={run} attributes={shown} />}
            </RunValue>
          </aside>
        </div>
      </Listed.Provider>
    </ShownRun.Provider>
  );
}

export function RunView({ encodedId }: { encodedId: string }): VNode {
  const run = useResource<TrajectoryView>(`/trajectories/${encodedId}`, { live: true });
  // The link is read once, so that the page keeps its order while the address follows the step that is open.
  const [link] = useState<RunLink>(() => ({
    id: encodedId,
    finding: parameter('finding'),
    rule: parameter('rule'),
    ruleset: parameter('ruleset'),
  }));
  useTitle(run.data ? `Run ${run.data.id}` : 'Run');
  if (run.error?.status === 404) {
    return (
      <InfoCard title="No run has this id">
        <p>
          It may have passed the retention period, or been erased. If its spans are still on their way, it will appear
          here.
        </p>
        <a href={href('/runs')}>See the latest runs</a>
      </InfoCard>
    );
  }
  return <Loaded resource={run}>{(data) => <Run run={data} link={link} />}</Loaded>;
}
