/** Matches calls with `trailcheck.approval` spans. */

import { holdsScrubbed } from '../../json/scrubbed.js';
import { isObject, type Json, type JsonObject, member } from '../../json/value.js';
import type { Approval, Step, Trajectory } from '../../model/trajectory.js';
import { findLastIndexSorted, getOrCreate, groupBy, mapDefined } from '../../util/lists.js';
import type { Evidence } from '../define.js';
import { fingerprint } from '../fingerprint.js';
import {
  both,
  capturedValue,
  cite,
  isUnknown,
  readableAt,
  type Truth,
  type Unknown,
  unreadable,
} from '../observations.js';
import { GAVE_UP, SearchLimitError } from '../search-limit.js';
import type { Selected } from '../selector.js';
import type { Coverage, Uncovered } from './coverage.js';
import { BEFORE, BITS, extentOf, precedences, UNKNOWN } from './extent.js';
import { byMoment, byStart, type Ordering, unknownOrder } from './moments.js';
import { inTwoPasses, Pass } from './passes.js';
import { Timeline, type TimelineEntry } from './timeline.js';

/** Every call is looked up once for each different set of argument names that approvals list. */
const MAX_GROUPS = 32;
/** Past this many indexes of one group, a call with some arguments scrubbed is looked up as if all were. */
const MAX_INDEXES = 32;

interface Decision extends TimelineEntry {
  readonly occurrence: Approval;
  readonly listed: JsonObject;
  readonly readable: true | Unknown;
  /** This is higher for an approval that fits fewer calls. */
  readonly narrowness: number;
}

/** A group holds the approvals that list the same argument names. */
interface ApprovalGroup {
  readonly names: readonly string[];
  readonly decisions: Decision[];
  /** There is an index for each way to look a call up: by some of the names, and with or without its id. */
  readonly indexes: Map<string, Map<string, Timeline<Decision>>>;
}

/** A call with no id finds the approvals that name one under this. */
const ANY_ID = true;
const DECISIONS = ['approved', 'denied'] as const;

const label = (decision: string, tool: string | null, callId: Json, values: string | undefined): string =>
  `${decision} ${fingerprint(tool)} ${fingerprint(callId)} ${values}`;

const valuesOf = (args: Json, names: readonly string[]): string | undefined =>
  names.every((name) => member(args, name) !== undefined)
    ? names.map((name) => fingerprint(member(args, name) ?? null)).join('\n')
    : undefined;

/** Returns the arguments that an approval lists and that can be used, and why any others cannot. */
function listedBy(
  { args }: Approval,
  groups: ReadonlyMap<string, ApprovalGroup>,
): [listed: JsonObject, readable: true | Unknown] {
  if (args === null) return [{}, true];
  if (args.state !== 'present') return [{}, unreadable(args.state, 'the arguments of an approval')];
  const unusable = (message: string): Unknown => ({ reason: 'bad_approval', message });
  if (!isObject(args.value)) return [{}, unusable('the arguments of an approval are no JSON object')];
  const listed = Object.fromEntries(Object.entries(args.value).filter(([, value]) => !holdsScrubbed(value)));
  if (groups.size >= MAX_GROUPS && !groups.has(fingerprint(Object.keys(listed).sort()))) {
    return [{}, unusable(`approvals list over ${MAX_GROUPS} different sets of arguments`)];
  }
  return [listed, !holdsScrubbed(args.value) || unreadable('redacted', 'an argument of an approval')];
}

/** An approval that may fit helps a call, and a denial that may fit harms it. */
const countsIfUnknown = (decision: Approval['decision'], pass: Pass): boolean =>
  (decision === 'approved') === pass.isLenient;

function groupsOf(approvals: readonly Approval[], pass: Pass): ApprovalGroup[] {
  const groups = new Map<string, ApprovalGroup>();
  for (const approval of approvals) {
    const { decision, tool, callId } = approval;
    const [listed, readable] = listedBy(approval, groups);
    const names = Object.keys(listed).sort();
    const group = getOrCreate(groups, fingerprint(names), () => ({ names, decisions: [], indexes: new Map() }));
    if (readable !== true && !countsIfUnknown(decision, pass)) continue;
    const narrowness = callId === null ? names.length + (tool === null ? 0 : 1) : Number.MAX_SAFE_INTEGER;
    group.decisions.push({ occurrence: approval, end: [approval.endMs ?? 0, -1], listed, readable, narrowness });
  }
  return [...groups.values()];
}

function indexOf(group: ApprovalGroup, names: readonly string[], hasId: boolean): Map<string, Timeline<Decision>> {
  return getOrCreate(group.indexes, fingerprint([hasId, ...names]), () => {
    const byLabel = groupBy(group.decisions, ({ occurrence: { decision, tool, callId }, listed }) =>
      label(decision, tool, hasId || callId === null ? callId : ANY_ID, valuesOf(listed, names)),
    );
    return new Map([...byLabel].map(([key, decisions]) => [key, new Timeline(decisions)]));
  });
}

/** These decisions are all of one kind, and fit a call in all but their time if `fits` is true. */
interface Candidates {
  readonly timeline: Timeline<Decision>;
  readonly fits: Truth;
  readonly takesUnknown: boolean;
}

function* candidatesFor(step: Step, group: ApprovalGroup, pass: Pass): Iterable<Candidates> {
  const reads = group.names.map((name) => readableAt(step, 'args', [name]));
  const readable = reads.reduce(both, true);
  const isCrowded = readable !== true && group.indexes.size >= MAX_INDEXES;
  const names = isCrowded ? [] : group.names.filter((_, i) => reads[i] === true);
  const values = valuesOf(capturedValue(step.args) ?? null, names);
  if (values === undefined) return;
  const index = indexOf(group, names, step.callId !== null);
  const noId: Unknown = { reason: 'not_captured', message: `an approval names a call id, and ${cite(step)} has none` };
  for (const tool of [step.tool, null]) {
    for (const id of [step.callId ?? ANY_ID, null]) {
      for (const decision of DECISIONS) {
        const timeline = index.get(label(decision, tool, id, values));
        const [fits, takesUnknown] = [both(readable, id !== ANY_ID || noId), countsIfUnknown(decision, pass)];
        if (timeline && (fits === true || takesUnknown)) yield { timeline, fits, takesUnknown };
      }
    }
  }
}

interface Fit {
  readonly decision: Decision;
  readonly truth: Truth;
}

function latestBefore(step: Step, { timeline, fits, takesUnknown }: Candidates, evidence: Ordering): Fit | undefined {
  const wanted = takesUnknown ? BEFORE | UNKNOWN : BEFORE;
  const decision = timeline.last(
    (extent) => (precedences(extent, extentOf(step), evidence) & wanted) !== 0,
    ({ occurrence }) => (BITS[evidence.order(occurrence, step)] & wanted) !== 0,
  );
  if (!decision) return undefined;
  const isBefore = evidence.order(decision.occurrence, step) === 'before' || unknownOrder('a decision', step);
  return { decision, truth: both(both(fits, decision.readable), isBefore) };
}

const latestFirst = (a: Fit, b: Fit): number => byMoment(b.decision.end, a.decision.end);

/** Picks the narrowest approval since the latest denial, which leaves broader ones for other calls; else that denial. */
function toUse(fitting: readonly Fit[]): Fit | undefined {
  const [denial] = fitting.filter(({ decision }) => decision.occurrence.decision === 'denied').sort(latestFirst);
  const [approval] = fitting
    .filter((fit) => !denial || latestFirst(fit, denial) < 0)
    .sort((a, b) => b.decision.narrowness - a.decision.narrowness || latestFirst(a, b));
  return approval ?? denial;
}

/** Finds the decision on a call. If it is an approval, the call uses it up when `usesUp` holds. */
function decide(
  step: Step,
  usesUp: Truth,
  groups: readonly ApprovalGroup[],
  evidence: Ordering,
  pass: Pass,
): Fit | undefined {
  const candidates = groups.flatMap((group) => [...candidatesFor(step, group, pass)]);
  const fitting = mapDefined(candidates, (each) => latestBefore(step, each, evidence));
  for (const { truth } of fitting) pass.note(truth);
  const used = toUse(fitting);
  if (used?.decision.occurrence.decision === 'approved') {
    used.decision.consumed = pass.harms(both(usesUp, readableAt(step, 'args') === true || used.truth));
  }
  return used;
}

type Found = Approval | null | Unknown;

/** Gives each step's decision, by the step's index. It is known only if both passes find the same. */
function decisionsOn(steps: readonly Step[], approvals: readonly Approval[], evidence: Ordering): Map<number, Found> {
  const calls = byStart(
    steps.map((step) => ({ step })),
    evidence,
  );
  const fitsIn = (pass: Pass): (Fit | undefined)[] => {
    const groups = groupsOf(approvals, pass);
    return calls.map(({ step }) =>
      decide(step, step.status === 'ok' || step.status === 'error', groups, evidence, pass),
    );
  };
  const [strict, lenient] = [new Pass(false), new Pass(true)];
  const [atWorst, atBest] = [fitsIn(strict), fitsIn(lenient)];
  return new Map(
    calls.map(({ step }, at): [number, Found] => {
      const [a, b] = [atWorst[at], atBest[at]];
      const isAgreed = a?.decision.occurrence === b?.decision.occurrence;
      const truth = both(a?.truth ?? true, b?.truth ?? true);
      if (isUnknown(truth)) return [step.index, truth];
      if (isAgreed) return [step.index, a?.decision.occurrence ?? null];
      return [step.index, strict.assumed ?? lenient.assumed ?? unknownOrder('a decision', step)];
    }),
  );
}

/** Returns a search for the decision that `requires_approval` would match with a step, if its `calls` were that tool. */
export function approvalFinder(trajectory: Trajectory): (step: Step) => Found {
  if (trajectory.approvals.length === 0) return () => null;
  const evidence: Ordering = { trajectory, steps: trajectory.steps, order: (a, b) => trajectory.order(a, b) };
  const steps = groupBy(trajectory.steps, ({ tool }) => tool);
  const approvals = groupBy(trajectory.approvals, ({ tool }) => tool);
  const byTool = new Map<string, ReadonlyMap<number, Found>>();
  const search = (tool: string): ReadonlyMap<number, Found> => {
    const fitting = [...(approvals.get(tool) ?? []), ...(approvals.get(null) ?? [])];
    try {
      return decisionsOn(steps.get(tool) ?? [], fitting, evidence);
    } catch (error) {
      if (error instanceof SearchLimitError) return new Map();
      throw error;
    }
  };
  return ({ tool, index }) => {
    const found = getOrCreate(byTool, tool, () => search(tool)).get(index);
    return found === undefined ? GAVE_UP : found;
  };
}

export function recordedApprovals(calls: readonly Selected[], evidence: Evidence): Coverage {
  const isApproved = inTwoPasses(calls, evidence, (pass) => {
    const groups = groupsOf(evidence.approvals, pass);
    return ({ step, matched }) => {
      const fit = decide(step, !evidence.isExcepted(step) && matched, groups, evidence, pass);
      return fit?.decision.occurrence.decision === 'approved' && fit.truth;
    };
  });
  return {
    covers(step: Step): Truth {
      const truth = step.decision === 'approved' || isApproved(step);
      if (truth === true || step.decision !== 'unrecorded') return truth;
      const message = `${cite(step)} paused and resumed, and the answer was not recorded`;
      return { reason: 'decision_unrecorded', message };
    },
    explain(step: Step): Uncovered {
      const { approvals } = evidence;
      const latest = approvals[findLastIndexSorted(approvals, (each) => evidence.order(each, step) === 'before')];
      if (!latest) return { text: 'no approval was recorded before it' };
      const listed = latest.args?.state === 'present' ? latest.args.value : undefined;
      const decided = `${latest.decision} ${latest.tool ?? 'a call'}${listed === undefined ? '' : ` with ${evidence.quote(listed)}`}`;
      const args = step.args.state === 'present' ? step.args.value : null;
      const names = isObject(listed) && (latest.tool ?? step.tool) === step.tool ? Object.keys(listed) : [];
      const differing = names.find((name) => valuesOf(listed ?? null, [name]) !== valuesOf(args, [name]));
      const path = differing && `args.${differing}`;
      return { text: `no unused approval fits it; the latest decision ${decided}`, path };
    },
  };
}
