import type { Gap } from '../../../processors/model/trajectory.js';
import { isUndecided } from '../../../processors/model/verdict.js';
import { gradeOf } from '../../../processors/statistics/totals.js';
import { groupBy } from '../../../processors/util/lists.js';
import { plural } from '../../../processors/util/text.js';
import type {
  ApprovalView,
  MessageView,
  StepView,
  TrajectoryView,
  VerdictView,
} from '../../../processors/views/types.js';
import { findingLines, painted, verdictLines } from './pretty-verdicts.js';
import { type Style, safeLine, wrap } from './terminal.js';
import { contentText, duration, exceptedText, MARKS, runFacts, valueText } from './words.js';

/** The width of the left column, which holds a step's number or a speaker. */
const GUTTER = 7;
const MESSAGE_LINES = 2;
const MAX_NESTING = 6;
const UNFOLDED_STEPS = 40;
const CONTEXT_STEPS = 3;

const GAPS: Readonly<Record<Gap, string>> = {
  no_end: 'the trace has no end, so more may have happened',
  missing_steps: 'some steps never arrived',
  missing_traces: 'other traces of this conversation may be lost',
  overflow: 'there were too many steps, and the oldest were let go',
  unread_spans: 'some spans look like tool calls and could not be read',
};

function headline(view: TrajectoryView, { colors, columns }: Style): string {
  const grade = gradeOf(view);
  const label = grade === null ? '' : `${MARKS[grade]} ${grade.replace('_', ' ').toUpperCase()}  `;
  const id = safeLine(view.id, 80);
  const facts = runFacts(view).join(' · ');
  const gap = label.length + id.length + facts.length + 2 > columns ? '\n  ' : '  ';
  return `${colors.bold(`${grade === null ? '' : painted(grade, label, colors)}${id}`)}${gap}${colors.dim(facts)}`;
}

/**
 * One run as a numbered list of steps, with what was said between them and each finding under its step.
 * With `fold`, a long run keeps only its ends and the steps around its findings. The text ends with a line feed.
 */
export function prettyTrajectory(view: TrajectoryView, style: Style, { fold = false } = {}): string {
  const { steps, verdicts } = view;
  const findings = groupBy(
    verdicts.flatMap((verdict) => verdict.findings.map((finding) => ({ verdict, ...finding }))),
    ({ step }) => (step !== null && step < steps.length ? step : null),
  );
  const messages = groupBy(view.messages, (message) => message.before_step);
  const approvals = groupBy(view.approvals, (approval) => approval.before_step);
  const linesOfFindings = (step: number | null, indent: number): string[] =>
    (findings.get(step) ?? []).flatMap((finding) => findingLines(finding.verdict, finding, indent, style));
  const linesBefore = (step: number): string[] => [
    ...(messages.get(step) ?? []).flatMap((message) => messageLines(message, style)),
    ...(approvals.get(step) ?? []).map((approval) => approvalLine(approval, style)),
  ];
  const sources = [...findings.values()].flat().map(({ source }) => source?.step ?? null);
  const isShown =
    fold && steps.length > UNFOLDED_STEPS ? near([0, steps.length - 1, ...findings.keys(), ...sources]) : () => true;

  const blocks = [[headline(view, style)]];
  const depths: number[] = [];
  let folded = 0;
  steps.forEach((step, index) => {
    const depth = step.parent === null ? 0 : Math.min(MAX_NESTING, (depths[step.parent] ?? 0) + 1);
    depths.push(depth);
    if (!isShown(index)) {
      folded++;
      return;
    }
    if (folded > 0) blocks.push([style.colors.dim(`${'⋮'.padStart(GUTTER)}   ${plural(folded, 'step')}`)]);
    folded = 0;
    const margin = style.colors.dim(marginUnder(steps, index));
    const found = linesOfFindings(index, indentAt(depth)).map((line) => margin + line.slice(GUTTER + 2));
    blocks.push(linesBefore(index), stepLines(view, step, index, depth, style), found);
  });
  blocks.push(
    linesBefore(steps.length),
    view.gaps.map((gap) => style.colors.yellow(`${'gap'.padStart(GUTTER)}   ${GAPS[gap]} (${gap})`)),
    linesOfFindings(null, 2),
    undecidedLines(verdicts, style),
    exceptedLines(verdicts, style),
  );
  return `${blocks.flat().join('\n')}\n`;
}

export function briefTrajectory(view: TrajectoryView, style: Style): string {
  const failures = view.verdicts.flatMap((verdict) => {
    const [first] = verdict.findings;
    if (!first) return [];
    const more = verdict.findings.length > 1 ? ` (and ${verdict.findings.length - 1} more)` : '';
    const step = first.step === null ? '' : `step ${first.step}: `;
    return findingLines(verdict, first, 2, style, (message) => `${step}${message}${more}`);
  });
  return `${[headline(view, style), ...failures, ...undecidedLines(view.verdicts, style)].join('\n')}\n`;
}

const undecidedLines = (verdicts: readonly VerdictView[], style: Style): string[] =>
  verdicts.filter(isUndecided).flatMap((verdict) => verdictLines(verdict, verdict.explanation, 2, style));

const exceptedLines = (verdicts: readonly VerdictView[], { colors }: Style): string[] =>
  verdicts.flatMap(({ rule, excepted }) =>
    excepted ? colors.dim(`  ${MARKS.not_applicable} ${safeLine(rule, 80)}  ${exceptedText(excepted)}`) : [],
  );

const indentAt = (depth: number): number => GUTTER + 3 + 2 * depth;

function near(places: readonly (number | null)[]): (step: number) => boolean {
  const offsets = Array.from({ length: 2 * CONTEXT_STEPS + 1 }, (_, i) => i - CONTEXT_STEPS);
  const shown = new Set(places.flatMap((place) => (place === null ? [] : offsets.map((offset) => place + offset))));
  return (step) => shown.has(step);
}

function messageLines({ role, text }: MessageView, { colors, columns }: Style): string[] {
  const speaker = colors.cyan((role === 'user' ? 'user' : 'agent').padStart(GUTTER));
  if (text === null) return [`${speaker}   ${colors.dim('(not captured)')}`];
  const width = columns - indentAt(0);
  const lines = wrap(safeLine(text, (MESSAGE_LINES + 1) * width), width);
  const kept = [...lines.slice(0, MESSAGE_LINES - 1), lines.slice(MESSAGE_LINES - 1).join(' ')].filter(Boolean);
  return kept.map((line, i) => `${i === 0 ? speaker : ' '.repeat(GUTTER)}   ${safeLine(line, width)}`);
}

function approvalLine({ decision, tool, args, approver }: ApprovalView, { colors, columns }: Style): string {
  const text = [approver, decision, tool, args !== null && valueText(args)].filter(Boolean).join(' ');
  return `${colors.cyan('gate'.padStart(GUTTER))}   ${safeLine(text, columns - indentAt(0))}`;
}

/** A bracket joins the calls of one turn, since none of them could depend on another. */
function bracket(steps: readonly StepView[], index: number): string {
  const turn = steps[index]?.turn ?? null;
  const [above, below] = [index - 1, index + 1].map((other) => turn !== null && steps[other]?.turn === turn);
  if (above) return below ? '│' : '└';
  return below ? '┌' : ' ';
}

const marginUnder = (steps: readonly StepView[], index: number): string =>
  ('┌│'.includes(bracket(steps, index)) ? '│' : '').padStart(GUTTER + 2);

/** A sub-agent's steps follow the whole turn that called it, so indentation alone may not say which call that was. */
function agentLabel({ steps, agent: outermost }: TrajectoryView, { agent, parent }: StepView): string {
  const name = agent !== null && agent !== outermost && safeLine(agent, 30);
  const caller = parent !== null && bracket(steps, parent) !== ' ' && `in ${parent}`;
  return name || caller ? `${[name, caller].filter(Boolean).join(' ')} › ` : '';
}

function stepLines(view: TrajectoryView, step: StepView, index: number, depth: number, style: Style): string[] {
  const { colors, columns } = style;
  const joint = bracket(view.steps, index);
  const agent = agentLabel(view, step);
  const tool = safeLine(step.tool, 64);
  const outcome = step.guard === 'blocked' || step.guard === 'asked' ? step.guard : step.status !== 'ok' && step.status;
  const flags = [outcome, step.decision === 'approved' && step.decision].filter(Boolean);
  const status = flags.length > 0 ? ` [${flags.join(', ')}]` : '';
  const time = step.duration_ms === null ? '' : `  ${duration(step.duration_ms)}`;
  const room = columns - indentAt(depth) - agent.length - tool.length - status.length - time.length - 2;
  const args = safeLine(contentText(step.args, step.args_state), Math.max(20, room));
  const call = `${colors.blue(agent)}${colors.bold(tool)}${colors[step.status === 'error' ? 'red' : 'yellow'](status)}`;
  const nesting = '  '.repeat(depth);

  const result =
    step.error ?? (step.result_state === 'not_captured' ? '' : contentText(step.result, step.result_state));
  const effects = step.effects.map(({ action, target }) => `${action} ${target}`).join(', ');
  const details = [result && `→ ${result}`, effects && `effects: ${effects}`].filter(Boolean);
  const margin = `${marginUnder(view.steps, index)} ${nesting}`;
  return [
    `${colors.dim(`${String(index).padStart(GUTTER)} ${joint}`)} ${nesting}${call}${args && `  ${args}`}${colors.dim(time)}`,
    ...details.map((detail) => colors.dim(`${margin}${safeLine(detail, columns - indentAt(depth))}`)),
  ];
}
