import type { VNode } from 'preact';
import { ruleKey } from '../../../../processors/statistics/rule-grades.js';
import { groupBy } from '../../../../processors/util/lists.js';
import type { TrajectoryView, VerdictView } from '../../../../processors/views/types.js';
import { decimal } from '../../../read/reports/figures.js';
import { dateTime, integer } from '../../parts/format.js';
import { gravestFirst } from '../../parts/grade-order.js';
import { byKind, GRADE_WORDS } from '../../parts/grades.js';
import { Icon } from '../../parts/icon.js';
import { LongText } from '../../parts/json-value.js';
import { Name } from '../../parts/name.js';
import { href } from '../../state/router.js';

/** A rule of trace scope has a verdict for each trace of a conversation, and the worst come first. */
const MAX_VERDICTS_PER_RULE = 20;

export function Excepted({ verdicts }: { verdicts: readonly VerdictView[] }): VNode | null {
  const steps = verdicts.reduce((sum, { excepted = 0 }) => sum + excepted, 0);
  if (steps === 0) return null;
  return (
    <span class="chip accent" title="Steps that the rule's exceptions excused">
      {integer(steps)} excepted
    </span>
  );
}

function Verdict({ verdict, traceIds }: { verdict: VerdictView; traceIds: readonly string[] }): VNode {
  const { grade, score, reason, trace_id, history = [] } = verdict;
  const facts = [
    trace_id !== null && traceIds.length > 1 && `trace ${traceIds.indexOf(trace_id) + 1}`,
    reason,
    score !== null && !Number.isInteger(score) && `score ${decimal(score, 2)}`,
    history.length > 0 && `revision ${verdict.revision}`,
  ];
  return (
    <>
      <p>
        <b class={`toned ${grade}`}>{GRADE_WORDS[grade]}</b>
        <span class="quiet">{facts.map((fact) => (fact ? ` · ${fact}` : ''))}</span>
        <span class="block">
          <LongText text={verdict.explanation} />
        </span>
      </p>
      {history.toReversed().map((earlier) => (
        <p key={earlier.revision} class="earlier quiet">
          <b class={`toned ${earlier.grade}`}>{GRADE_WORDS[earlier.grade]}</b> · revision {earlier.revision}, until{' '}
          {dateTime(earlier.replaced_at)}
          <span class="block">
            <LongText text={earlier.explanation} />
          </span>
        </p>
      ))}
    </>
  );
}

/** Shows the verdicts of one rule, which must be sorted with the worst first. */
function RuleVerdicts({ verdicts, traceIds }: { verdicts: VerdictView[]; traceIds: readonly string[] }): VNode {
  const { ruleset, rule, grade } = verdicts[0] as VerdictView;
  return (
    <details>
      <summary class={grade} title={GRADE_WORDS[grade]}>
        <Icon name={grade} />
        <Name text={rule} />
        <span class="unseen">{GRADE_WORDS[grade]}</span>
        <Excepted verdicts={verdicts} />
        {verdicts.some(({ history }) => history?.length) && <span class="chip accent">revised</span>}
        <Icon name="chevron" />
      </summary>
      {verdicts.slice(0, MAX_VERDICTS_PER_RULE).map((verdict) => (
        <Verdict key={verdict.id} verdict={verdict} traceIds={traceIds} />
      ))}
      <p>
        <a href={href('/runs', { ruleset, rule, grade, since: 'all' })}>Runs with the same grade</a>{' '}
        <span class="quiet">in {ruleset}</span>
      </p>
    </details>
  );
}

export function Verdicts({ run }: { run: TrajectoryView }): VNode {
  return (
    <section class="card verdicts">
      <header>
        <h2>Verdicts</h2>
      </header>
      {run.verdicts.length === 0 && <p class="quiet">None yet. Most come once a trace has ended and gone quiet.</p>}
      {byKind(run.verdicts).map(({ title, members }) => (
        <section key={title}>
          <h3>{title}</h3>
          {[...groupBy(gravestFirst(members), ruleKey)].map(([key, verdicts]) => (
            <RuleVerdicts key={key} verdicts={verdicts} traceIds={run.trace_ids} />
          ))}
        </section>
      ))}
    </section>
  );
}
