import type { VNode } from 'preact';
import { gradeOf } from '../../../processors/statistics/totals.js';
import { plural } from '../../../processors/util/text.js';
import type { SummaryView } from '../../../processors/views/types.js';
import { runHref } from '../state/router.js';
import { dateTime, elapsed, integer } from './format.js';
import { gravestFirst } from './grade-order.js';
import { GradeBadge } from './grades.js';
import { Name } from './name.js';

export interface RunList {
  readonly trajectories: readonly SummaryView[];
  readonly next: string | null;
  readonly total?: number;
}

/** If the list was filtered by a rule, each row shows that rule's verdict, and opens at it. */
interface RuleFilter {
  readonly rule?: string | null;
  readonly ruleset?: string | null;
}

function RunRow({ run, focus }: { run: SummaryView; focus: RuleFilter }): VNode {
  const verdicts = gravestFirst(
    run.verdicts.filter(({ rule, ruleset, mode }) =>
      focus.rule ? rule === focus.rule && ruleset === (focus.ruleset ?? ruleset) : mode === 'active',
    ),
  );
  const problems = verdicts.filter(({ grade }) => grade !== 'pass' && grade !== 'not_applicable');
  const [first] = problems;
  const otherRules = new Set(problems.filter(({ grade }) => grade === first?.grade).map(({ rule }) => rule)).size - 1;
  const endMs = run.started_at === null ? null : Date.parse(run.started_at) + (run.duration_ms ?? 0);
  const link = runHref(run.trace_ids[0] ?? run.id, focus.rule ? { ruleset: focus.ruleset, rule: focus.rule } : {});
  return (
    <tr>
      <td class="grade-cell">
        <GradeBadge grade={focus.rule ? (verdicts[0]?.grade ?? null) : gradeOf(run)} />
      </td>
      <td class="fluid run-cell">
        <a class="row-link clip" data-row href={link}>
          {run.input || run.id}
        </a>
        <span class="clip quiet small">{[run.service, run.agent, run.version].filter(Boolean).join(' · ')}</span>
      </td>
      <td class="fluid wide why-cell">
        {first && (
          <>
            <span class="block">
              <Name class={`toned ${first.grade}`} text={first.rule} />
              {first.mode === 'shadow' && <span class="chip">shadow</span>}
              {otherRules > 0 && <span class="quiet small"> and {plural(otherRules, 'other rule')}</span>}
            </span>
            <span class="clip quiet small">{first.findings[0]?.message ?? first.explanation}</span>
          </>
        )}
      </td>
      <td class="number optional">{integer(run.step_count)}</td>
      <td class="number optional">{elapsed(run.duration_ms)}</td>
      <td class="number quiet time-cell" title={`Started ${dateTime(run.started_at)}`}>
        {dateTime(endMs)}
      </td>
    </tr>
  );
}

export const RunTable = ({ runs, focus = {} }: { runs: readonly SummaryView[]; focus?: RuleFilter }): VNode => (
  <table class="runs stacks">
    <thead>
      <tr>
        <th>Grade</th>
        <th>Run</th>
        <th>Why</th>
        <th class="number optional">Steps</th>
        <th class="number optional">Took</th>
        <th class="number">Last active</th>
      </tr>
    </thead>
    <tbody>
      {runs.map((run) => (
        <RunRow key={run.trace_ids[0]} run={run} focus={focus} />
      ))}
    </tbody>
  </table>
);
