import type { Need } from '../../../../processors/dialects/dialect.js';
import { adviceFor } from '../../../../processors/dialects/index.js';
import type { Gap } from '../../../../processors/model/trajectory.js';
import { neverApplied, type RuleTotals } from '../../../../processors/statistics/totals.js';
import { plural } from '../../../../processors/util/text.js';
import type { ContentFaultCount, FaultCount, TelemetryStats } from './telemetry-stats.js';

/** One line of the diagnosis, as `doctor --format json` gives it. */
export interface Check {
  readonly id: string;
  readonly ok: boolean;
  readonly message: string;
  readonly fixes: readonly string[];
}

const RAISE_COUNT_LIMIT =
  'Set OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=4096 in the agent: the default of 128 is too few for a long chat history.';

const MLFLOW_STOPS = 'MLflow: it records nothing of smolagents after a tool throws. Use OpenInference instead.';

const SERVICES_NAMED = 5;
const RECORD_CALLS =
  'Give each tool call a span with gen_ai.operation.name=execute_tool, gen_ai.tool.name and gen_ai.tool.call.arguments, in the agent or with a Collector transform.';

const GAPS: Readonly<Record<Gap, readonly [what: string, fix: string]>> = {
  no_end: [
    'no end',
    'Unless they are still running: flush the SDK before the agent exits, and let no filter drop the root or agent span.',
  ],
  missing_steps: ['lost steps', 'Raise OTEL_BSP_MAX_QUEUE_SIZE in the agent, and look for export errors in its log.'],
  missing_traces: [
    'other traces that may be lost',
    'Give each trace a conversation id. Set OTEL_TRACES_SAMPLER=always_on in the agent, and sample after trailcheck rather than before it.',
  ],
  overflow: ['too many steps', 'Raise assembly.max_steps.'],
  unread_spans: ['spans that look like tool calls and could not be read', RECORD_CALLS],
};

/** Lists each distinct fix, prefixed with the frameworks that need it unless it is the general one. */
function advice({ frameworkLists }: FaultCount, need: Need): string[] {
  const fixes = new Map(Array.from(frameworkLists.values(), (frameworks) => [adviceFor(frameworks, need), frameworks]));
  const general = adviceFor([], need);
  return Array.from(fixes, ([fix, frameworks]) => (fix === general ? fix : `${frameworks.join(', ')}: ${fix}`));
}

const outOf = (part: number, total: number, noun: string): string =>
  `${part.toLocaleString('en-US')} of ${plural(total, noun)}`;

const check = (id: string, count: FaultCount, message: string, fixes: readonly string[]): Check[] =>
  count.total === 0 ? [] : [{ id, ok: count.faults === 0, message, fixes: count.faults === 0 ? [] : fixes }];

const captured = (id: string, count: FaultCount, need: Need): Check[] =>
  check(id, count, `captured in ${outOf(count.total - count.faults, count.total, 'run')}`, advice(count, need));

function content(id: string, count: ContentFaultCount): Check[] {
  const causes = Array.from(count.states, ([state, steps]) => `; ${steps} ${state.replace('_', ' ')}`).join('');
  return check(id, count, `readable in ${outOf(count.total - count.faults, count.total, 'step')}${causes}`, [
    ...advice(count.absent, 'content'),
    ...advice(count.truncated, 'truncated'),
  ]);
}

/** One run may need no tool. When no run of a service has a step, its calls are probably not being recorded. */
function stepsCheck({ steps, hasSteps }: TelemetryStats): Check {
  const found = `found in ${outOf(steps.total - steps.faults, steps.total, 'run')}`;
  const stepless = [...hasSteps].flatMap(([service, has]) => (has ? [] : [service ?? 'an unnamed service']));
  if (stepless.length === 0) return { id: 'steps', ok: true, message: found, fixes: [] };
  const where = stepless.length < hasSteps.size ? ` in ${stepless.slice(0, SERVICES_NAMED).join(', ')}` : '';
  const fixes = [RECORD_CALLS, ...advice(steps, 'content')];
  return { id: 'steps', ok: false, message: `${found}, so rules on calls have nothing to judge${where}`, fixes };
}

export function telemetryChecks(stats: TelemetryStats): Check[] {
  const { fragments, dropped } = stats;
  const having = ({ faults, total }: FaultCount, what: string): string => `${outOf(faults, total, 'run')} ${what}`;
  const fragmented = having(fragments, 'fell apart into single-span traces');
  return [
    stepsCheck(stats),
    ...content('arguments', stats.args),
    ...content('results', stats.results),
    ...captured('user_messages', stats.inputs, 'content'),
    ...captured('answers', stats.answers, 'content'),
    ...captured('conversation_ids', stats.conversations, 'conversation'),
    ...check('trace_context', fragments, fragmented, advice(fragments, 'context')),
    ...check('attributes', dropped, having(dropped, 'dropped attributes'), [RAISE_COUNT_LIMIT]),
    ...Array.from(stats.gaps, ([gap, count]) => ({
      id: gap,
      ok: false,
      message: `${outOf(count, stats.runs, 'run')} had ${GAPS[gap][0]}`,
      fixes: [GAPS[gap][1], ...(gap === 'missing_steps' && stats.frameworks.has('MLflow') ? [MLFLOW_STOPS] : [])],
    })),
  ];
}

const NO_SCHEMA = "Give each tool a `schema` under the rule set's `tools`, or record gen_ai.tool.definitions.";
const NEVER_APPLIED = 'Compare its tool names, `when` and `applies_to` with what `trailcheck show` prints.';

export function ruleCheck(totals: Readonly<RuleTotals>, stats: TelemetryStats): Check {
  const id = `${totals.ruleset}/${totals.rule}`;
  const lacksSchema = stats.lackingSchemas.has(id);
  if (neverApplied(totals))
    return { id, ok: false, message: 'never applied', fixes: [lacksSchema ? NO_SCHEMA : NEVER_APPLIED] };
  const decided = totals.pass + totals.fail;
  const undecided = totals.inconclusive + totals.error;
  const examples = stats.undecidedReasons.get(id);
  const reasons = Array.from(examples ?? [], ([reason, example]) => `; ${reason}, as in: ${example}`);
  const message = `decided ${outOf(decided, decided + undecided, 'verdict')}${reasons.join('')}`;
  // The other reasons are faults of the telemetry, whose own checks give their fixes.
  return { id, ok: undecided === 0, message, fixes: undecided > 0 && lacksSchema ? [NO_SCHEMA] : [] };
}
