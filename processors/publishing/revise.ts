import type { Finding, Verdict } from '../model/verdict.js';
import {
  findingId,
  findingView,
  type GradeFields,
  stableId,
  type VerdictHeading,
  verdictHeading,
  verdictId,
} from '../views/verdict-view.js';
import { inheritedBy, isOnRecord, type JudgementOf, leavesInDoubt } from './rule-change.js';
import type { FindingSetting, PublishedFinding, PublishedVerdict } from './state.js';

export const MAX_ALERTING_FINDINGS = 10;
const MAX_HISTORY = 10;
/** How many findings one verdict keeps after their evidence has expired or overflowed. */
const MAX_UNPROVEN_FINDINGS = 100;

export interface RevisionContext {
  readonly nowMs: number;
  /** Every grade is published now, and not just findings. */
  readonly closing: boolean;
  /** Evidence has expired or overflowed, so a finding that is not found again has not been shown wrong. */
  readonly partial: boolean;
  /** This is the id of the verdict's conversation, if all that is stored of it is masked. */
  readonly unmaskedId: string | null;
  /** Whether a finding that is not published yet has waited long enough. */
  isDue(finding: Finding, verdict: Verdict): boolean;
  settingOf(finding: Finding): FindingSetting;
  readonly judgementOf: JudgementOf;
}

export interface Revision {
  readonly published: PublishedVerdict;
  /** The revision number rose. */
  readonly revised: boolean;
  readonly started: readonly PublishedFinding[];
  readonly stopped: readonly PublishedFinding[];
  readonly toAlert: readonly PublishedFinding[];
}

export const undecided = (reason: string, explanation: string): GradeFields => ({
  grade: 'inconclusive',
  score: null,
  reason,
  explanation,
});

const RETRACTED = undecided('retracted', 'later spans cleared its findings; the grade follows when the trace closes');
const SETTLING = undecided('settling', 'something is missing, and its span may only be late');
const CONVERSATION_OPEN = undecided('conversation_open', 'something is missing, and the conversation may yet go on');

/** Compares a new grade with the published one. Gives undefined when there is nothing to publish or to correct. */
export function revise(
  previous: PublishedVerdict | undefined,
  graded: Verdict,
  context: RevisionContext,
): Revision | undefined {
  const wasFailing = previous !== undefined && (previous.verdict.grade === 'fail' || previous.findings.length > 0);
  if (graded.findings.length === 0 && !context.closing && !wasFailing) return undefined;
  if (graded.findings.length === 0 && !previous) return firstClean(graded, context);
  const { holding, started, stopped } = compareFindings(
    previous ? inheritedBy(graded.rule, previous) : NONE,
    graded,
    context,
  );
  if (holding.length === 0 && !context.closing && !wasFailing) return undefined;

  const judgement = judge(graded, holding, context.closing);
  const before = previous?.verdict;
  const revised =
    previous?.shifted === true ||
    started.length + stopped.length > 0 ||
    before?.grade !== judgement.grade ||
    before.score !== judgement.score ||
    before.reason !== judgement.reason ||
    before.excepted !== judgement.excepted;
  const history = previous && revised ? historyWith(previous, context.nowMs) : before?.history;
  const first = headingOf(graded, judgement, context);
  const toAlert = graded.rule.mode === 'active' && holding.length > 0 ? nextToAlert(holding, context) : [];
  const published: PublishedVerdict = {
    verdict: before ? { ...first, revision: before.revision + Number(revised), ...(history && { history }) } : first,
    findings: toAlert.length > 0 ? withAlerted(holding, new Set(toAlert)) : holding,
    counted: context.closing || previous?.counted === true,
  };
  return { published, revised, started, stopped, toAlert };
}

const withAlerted = (
  findings: readonly PublishedFinding[],
  alerted: ReadonlySet<PublishedFinding>,
): PublishedFinding[] => findings.map((finding) => (alerted.has(finding) ? { ...finding, alerted: true } : finding));

function headingOf(graded: Verdict, fields: GradeFields, { unmaskedId }: RevisionContext): VerdictHeading {
  const heading = verdictHeading(graded, fields);
  return unmaskedId === null ? heading : { ...heading, id: verdictId(heading, unmaskedId) };
}

const NONE: readonly never[] = [];

/** The common case: a verdict with no findings, published once, at the close. */
function firstClean(graded: Verdict, context: RevisionContext): Revision {
  const verdict = headingOf(graded, judge(graded, NONE, true), context);
  return {
    published: { verdict, findings: NONE, counted: true },
    revised: true,
    started: NONE,
    stopped: NONE,
    toAlert: NONE,
  };
}

/**
 * Takes from `unclaimed` the published finding that each of `findings` continues. First identities are matched before any
 * others, since a later one, such as a call id that a model repeats, can pass to another step when a span comes late.
 */
function claim(findings: readonly Finding[], unclaimed: Set<PublishedFinding>): (PublishedFinding | undefined)[] {
  const byIdentity = new Map<string, PublishedFinding>();
  for (const finding of [...unclaimed].reverse()) for (const name of finding.identities) byIdentity.set(name, finding);
  const take = (names: readonly string[]): PublishedFinding | undefined =>
    names.map((name) => byIdentity.get(name)).find((each) => each && unclaimed.delete(each));
  const byFirst = findings.map(({ identities }) => take(identities.slice(0, 1)));
  return findings.map(({ identities }, at) => byFirst[at] ?? take(identities));
}

function compareFindings(
  published: readonly PublishedFinding[],
  graded: Verdict,
  context: RevisionContext,
): Record<'holding' | 'started' | 'stopped', PublishedFinding[]> {
  const holding: PublishedFinding[] = [];
  const started: PublishedFinding[] = [];
  if (published.length + graded.findings.length === 0) return { holding, started, stopped: [] };

  const excused: PublishedFinding[] = [];
  const unclaimed = new Set(published);
  const usedIds = new Set(published.map((finding) => finding.view.id));
  const continued = claim(graded.findings, unclaimed);
  for (const [at, finding] of graded.findings.entries()) {
    const earlier = continued[at];
    if (!earlier && !context.isDue(finding, graded)) continue;
    const view = findingView(finding, earlier?.view.id ?? unusedId(findingId(graded.rule, finding), usedIds));
    // Receivers route by labels, so a retraction must have those that its alert had.
    const sent = earlier?.alerted && earlier.view.labels;
    const now: PublishedFinding = {
      view: sent ? { ...view, labels: { ...view.labels, ...sent } } : view,
      identities: finding.identities,
      ...context.settingOf(finding),
      alerted: earlier?.alerted === true && !finding.approved,
      ...(earlier?.alertSeverity && { alertSeverity: earlier.alertSeverity }),
    };
    holding.push(now);
    if (!earlier) started.push(now);
    // The approval came after the call's span. The finding holds, and its alert must end.
    else if (earlier.alerted && !now.alerted) excused.push(earlier);
  }
  if (!context.partial) {
    const outlives = (finding: PublishedFinding): boolean =>
      finding.inherited === true && (isOnRecord(finding, context.judgementOf) || leavesInDoubt(graded, finding.view));
    const kept = [...unclaimed].filter((finding) => outlives(finding) && unclaimed.delete(finding));
    return { holding: [...kept, ...holding], started, stopped: [...excused, ...unclaimed] };
  }
  const unproven = [...unclaimed].slice(0, MAX_UNPROVEN_FINDINGS);
  // The steps have been numbered anew, so a finding that was not found again can no longer point at one.
  const kept = unproven.map(({ view: { source: _, ...view }, ...finding }) => ({
    ...finding,
    view: { ...view, step: null },
  }));
  return { holding: [...kept, ...holding], started, stopped: excused };
}

/** A verdict that keeps as many unproven findings as it may lets go of the rest. Those have not been shown wrong. */
export const hasDroppedUnproven = (published: PublishedVerdict | undefined): boolean =>
  (published?.findings.filter(({ view }) => view.step === null).length ?? 0) >= MAX_UNPROVEN_FINDINGS;

/** When one step turns out to be two, a new finding can have the identity that an older one's id was made from. */
function unusedId(id: string, usedIds: Set<string>): string {
  if (usedIds.has(id)) return unusedId(stableId(id), usedIds);
  usedIds.add(id);
  return id;
}

function judge(graded: Verdict, holding: readonly PublishedFinding[], closing: boolean): GradeFields {
  const { grade, score, reason, explanation, excepted } = graded;
  const [first] = holding;
  if (first) {
    if (holding.length === graded.findings.length) return { grade, score, reason, explanation, excepted };
    return {
      grade: 'fail',
      score: grade === 'fail' ? score : 0,
      reason: null,
      explanation: first.view.message,
      excepted,
    };
  }
  if (!closing) return RETRACTED;
  if (grade !== 'fail') return { grade, score, reason, explanation, excepted };
  return graded.findings.some((finding) => finding.due === 'conversation_over') ? CONVERSATION_OPEN : SETTLING;
}

/**
 * The finding of an approved call never alerts. A dismissed finding takes up no room, or ten that were accepted would
 * silence the next. The store drops its alert.
 */
function nextToAlert(holding: readonly PublishedFinding[], context: RevisionContext): PublishedFinding[] {
  const silent = holding.filter(({ alerted, inherited, view }) => !alerted && !inherited && !view.approved);
  if (silent.length === 0 || holding.length <= MAX_ALERTING_FINDINGS) return silent;
  const isDismissed = ({ view }: PublishedFinding): boolean =>
    (context.judgementOf(view.id) ?? 'confirmed') !== 'confirmed';
  let room = MAX_ALERTING_FINDINGS - holding.filter((finding) => finding.alerted && !isDismissed(finding)).length;
  return silent.filter((finding) => isDismissed(finding) || room-- > 0);
}

export function historyWith({ verdict }: PublishedVerdict, nowMs: number): NonNullable<VerdictHeading['history']> {
  const { revision, grade, explanation, history = [] } = verdict;
  return [...history, { revision, grade, explanation, replaced_at: new Date(nowMs).toISOString() }].slice(-MAX_HISTORY);
}
