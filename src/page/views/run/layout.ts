/** Turns a trajectory into the rows of its timeline, in time that is linear in the number of steps. */

import { getOrCreate, groupBy } from '../../../../processors/util/lists.js';
import type {
  ApprovalView,
  FindingView,
  MessageView,
  StepView,
  TrajectoryView,
  VerdictView,
} from '../../../../processors/views/types.js';

/** A run of up to this many rows is shown whole. */
const MAX_UNFOLDED = 80;
/** In a longer run, this many rows stay in view around its start, its end and each of its first findings. */
const CONTEXT = 4;
const MAX_FINDINGS_IN_VIEW = 50;
const MAX_INDENT = 6;

export interface Flag {
  readonly verdict: VerdictView;
  readonly finding: FindingView;
}

/** Each trace is drawn over its own range, since minutes may pass between a conversation's requests. */
export interface TimeRange {
  startMs: number;
  endMs: number;
}

export interface StepRow {
  readonly type: 'step';
  readonly index: number;
  readonly step: StepView;
  readonly flags: readonly Flag[];
  /** These findings at later steps name this step's result as their source. */
  readonly caused: readonly Flag[];
  readonly depth: number;
  /** The step's position in the capsule of a group of parallel calls, which also spans their sub-agents' calls. */
  readonly parallel: 'first' | 'middle' | 'last' | null;
  /** Whether it is the first of such a group, at any depth. */
  readonly leadsParallel: boolean;
  readonly range: TimeRange | undefined;
}

export type TimelineRow = { readonly key: string } & (
  | StepRow
  | { readonly type: 'trace'; readonly traceId: string; readonly range: TimeRange | undefined }
  | { readonly type: 'message'; readonly index: number; readonly message: MessageView; readonly flags: readonly Flag[] }
  | { readonly type: 'approval'; readonly approval: ApprovalView }
);

export interface Fold {
  readonly type: 'fold';
  readonly key: string;
  readonly rows: readonly TimelineRow[];
}

export function timeOf({ started_at, duration_ms }: StepView): TimeRange | undefined {
  const startMs = started_at === null ? undefined : Date.parse(started_at);
  return startMs === undefined ? undefined : { startMs, endMs: startMs + (duration_ms ?? 0) };
}

function traceRanges(run: TrajectoryView): Map<string, TimeRange> {
  const ranges = new Map<string, TimeRange>();
  const cover = (traceId: string, time: TimeRange | undefined): void => {
    if (!time) return;
    const range = getOrCreate(ranges, traceId, () => ({ ...time }));
    range.startMs = Math.min(range.startMs, time.startMs);
    range.endMs = Math.max(range.endMs, time.endMs);
  };
  for (const step of run.steps) cover(step.trace_id, timeOf(step));
  for (const { trace_id, at } of [...run.messages, ...run.approvals]) {
    if (at !== null) cover(trace_id, { startMs: Date.parse(at), endMs: Date.parse(at) });
  }
  return ranges;
}

/** Two steps are parallel if one turn asked for both, or if they overlap by more than the clocks' 1 ms rounding. */
function areParallel(a: StepView | undefined, b: StepView | undefined): boolean {
  if (!a || !b || a.parent !== b.parent || a.trace_id !== b.trace_id) return false;
  if (a.turn !== null && b.turn !== null) return a.turn === b.turn;
  const [first, second] = [timeOf(a), timeOf(b)];
  return !!first && !!second && Math.min(first.endMs, second.endMs) - Math.max(first.startMs, second.startMs) > 1;
}

type PlacedStep = Pick<StepRow, 'index' | 'step' | 'depth' | 'parallel' | 'leadsParallel'>;

/**
 * Steps come in the order of their start, in which the calls of sub-agents that ran side by side are mixed. This puts
 * each sub-agent's calls right under the call that ran it.
 */
function nested(steps: readonly StepView[]): PlacedStep[] {
  const children = groupBy([...steps.entries()], ([, { parent }]) =>
    parent !== null && steps[parent] ? parent : null,
  );
  const placed = new Map<number, PlacedStep>();
  const waiting: PlacedStep[] = [];
  const queue = (siblings: readonly [number, StepView][], depth: number, isInCapsule: boolean): void => {
    for (const [at, [index, step]] of [...siblings.entries()].reverse()) {
      const [joinsLast, joinsNext] = [
        areParallel(siblings[at - 1]?.[1], step),
        areParallel(step, siblings[at + 1]?.[1]),
      ];
      const own = joinsLast ? (joinsNext ? 'middle' : 'last') : joinsNext ? 'first' : null;
      waiting.push({ index, step, depth, parallel: isInCapsule ? 'middle' : own, leadsParallel: own === 'first' });
    }
  };
  const walk = (roots: readonly [number, StepView][]): void => {
    queue(roots, 0, false);
    for (let next = waiting.pop(); next; next = waiting.pop()) {
      if (placed.has(next.index)) continue;
      placed.set(next.index, next);
      const depth = Math.min(next.depth + 1, MAX_INDENT);
      queue(children.get(next.index) ?? [], depth, next.parallel === 'first' || next.parallel === 'middle');
    }
  };
  walk(children.get(null) ?? []);
  // Spans that name each other as parents hang from no root, and must still be shown.
  walk([...steps.entries()].filter(([index]) => !placed.has(index)));
  return [...placed.values()];
}

/** Groups findings by their step's index or, if they are about an answer, by that message. */
function flagsOf(run: TrajectoryView): Map<number | MessageView, Flag[]> {
  const answers = new Map(run.messages.filter(({ role }) => role === 'assistant').map((each) => [each.trace_id, each]));
  const flags = new Map<number | MessageView, Flag[]>();
  const seen = new Set<string>();
  for (const verdict of run.verdicts.toSorted((a, b) => a.mode.localeCompare(b.mode))) {
    for (const finding of verdict.findings) {
      const place = finding.step ?? (finding.path?.startsWith('output') ? answers.get(finding.trace_id) : undefined);
      if (place === undefined) continue;

      // A shadow set is mostly a copy of an active one, so a finding that it only repeats is left out.
      const isRepeat = verdict.mode === 'shadow' && seen.has(`${finding.step} ${finding.message}`);
      if (!isRepeat) getOrCreate(flags, place, () => []).push({ verdict, finding });
      seen.add(`${finding.step} ${finding.message}`);
    }
  }
  return flags;
}

export function rowsOf(run: TrajectoryView): TimelineRow[] {
  const [ranges, flags] = [traceRanges(run), flagsOf(run)];
  const caused = groupBy([...flags.values()].flat(), ({ finding }) => finding.source?.step);
  const rowsBefore = new Map<number, { at: string | null; traceId: string; row: TimelineRow }[]>();
  const place = ({ before_step, at, trace_id }: MessageView | ApprovalView, row: TimelineRow): void => {
    getOrCreate(rowsBefore, before_step, () => []).push({ at, traceId: trace_id, row });
  };
  for (const [i, message] of run.messages.entries()) {
    place(message, { type: 'message', key: `message-${i}`, index: i, message, flags: flags.get(message) ?? [] });
  }
  for (const [i, approval] of run.approvals.entries())
    place(approval, { type: 'approval', key: `approval-${i}`, approval });

  const rows: TimelineRow[] = [];
  let lastTraceId: string | undefined;
  const add = (traceId: string, row: TimelineRow): void => {
    if (traceId !== lastTraceId)
      rows.push({ type: 'trace', key: `trace-${row.key}`, traceId, range: ranges.get(traceId) });
    lastTraceId = traceId;
    rows.push(row);
  };
  const addBefore = (index: number): void => {
    const between = rowsBefore.get(index) ?? [];
    if (between.every(({ at }) => at !== null)) between.sort((a, b) => Date.parse(a.at ?? '') - Date.parse(b.at ?? ''));
    for (const { traceId, row } of between) add(traceId, row);
  };
  for (const placed of nested(run.steps)) {
    const { index, step } = placed;
    addBefore(index);
    const marks = { flags: flags.get(index) ?? [], caused: caused.get(index) ?? [], range: ranges.get(step.trace_id) };
    add(step.trace_id, { type: 'step', key: `step-${index}`, ...placed, ...marks });
  }
  addBefore(run.steps.length);
  return rows;
}

export const isFlagged = (row: TimelineRow): boolean => 'flags' in row && row.flags.length > 0;

export const isSource = (row: TimelineRow): row is TimelineRow & StepRow =>
  row.type === 'step' && row.caused.length > 0;

/** The key of the row that a finding is shown at. One that a shadow set only repeats has its step all the same. */
export function rowKeyOf(rows: readonly TimelineRow[], { id, step }: FindingView): string | undefined {
  if (step !== null) return `step-${step}`;
  return rows.find((row) => 'flags' in row && row.flags.some(({ finding }) => finding.id === id))?.key;
}

/** Where the trace that holds a row begins, or 0 if too little comes before it to be worth folding. */
function traceStart(rows: readonly TimelineRow[], key: string | undefined): number {
  const at = rows.findIndex((row) => row.key === key);
  const start = rows.findLastIndex((row, i) => i <= at && row.type === 'trace');
  return start > CONTEXT ? start : 0;
}

/**
 * Folds the stretches of a long run that have no findings, except for the rows whose keys are `wanted`. With `linked`,
 * the traces before that row's are folded too, which brings it up under the top of the page.
 */
export function folded(
  rows: readonly TimelineRow[],
  wanted: ReadonlySet<string>,
  linked?: string,
): (TimelineRow | Fold)[] {
  const start = traceStart(rows, linked);
  const inView = new Uint8Array(rows.length).fill(Number(rows.length - start <= MAX_UNFOLDED), start);
  let findings = 0;
  for (const [i, row] of rows.entries()) {
    const isEdge = i === start || i === rows.length - 1;
    if (wanted.has(row.key)) {
      inView.fill(1, Math.max(0, i - CONTEXT), i + CONTEXT + 1);
    } else if (
      i >= start &&
      (isEdge || row.key === linked || ((isFlagged(row) || isSource(row)) && findings++ < MAX_FINDINGS_IN_VIEW))
    ) {
      inView.fill(1, Math.max(start, i - CONTEXT), i + CONTEXT + 1);
    }
  }
  const shown: (TimelineRow | Fold)[] = [];
  let hidden: TimelineRow[] | undefined;
  for (const [i, row] of rows.entries()) {
    if (inView[i]) {
      hidden = undefined;
      shown.push(row);
    } else if (hidden) {
      hidden.push(row);
    } else {
      hidden = [row];
      shown.push({ type: 'fold', key: `fold-${row.key}`, rows: hidden });
    }
  }
  return shown;
}
