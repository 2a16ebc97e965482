/**
 * Takes from a published verdict the findings that changed rules no longer support, by the terms of `rule-change.ts`.
 * It adds none, and raises no alert.
 */

import type { Finding, RuleInfo, Verdict } from '../model/verdict.js';
import { groupBy } from '../util/lists.js';
import { type GradeFields, verdictHeading } from '../views/verdict-view.js';
import type { GradedRun } from './graded.js';
import { historyWith, type Revision, undecided } from './revise.js';
import { inheritedBy, isOnRecord, type JudgementOf, leavesInDoubt } from './rule-change.js';
import type { PublishedFinding, PublishedVerdict } from './state.js';

export interface RecheckContext {
  /** The rule sets that have changed or gone. The findings of any other stay. */
  readonly rulesets: ReadonlySet<string>;
  readonly graded: GradedRun;
  readonly judgementOf: JudgementOf;
  readonly nowMs: number;
  /** The verdict's trace, or each trace of its conversation, is closed. */
  readonly isClosed: boolean;
}

const notApplicable = (explanation: string): GradeFields => ({
  grade: 'not_applicable',
  score: null,
  reason: null,
  explanation,
});

const REMOVED = notApplicable('the rule was removed, and its findings with it');
const NO_LONGER_APPLIES = notApplicable('the rule has changed, and no longer applies to this run');
const STILL_OPEN = undecided(
  'retracted',
  'a change to the rule cleared its findings; the grade follows when the trace closes',
);
const FAILS_ELSEWHERE = undecided(
  'rules_changed',
  'a change to the rule cleared its findings; the new rule has others here, which are not raised on a closed run',
);

/** A rule is known by its id even in a set that has been renamed. One that has become a shadow alerts no more. */
function successorsOf({ verdict }: PublishedVerdict, rules: readonly RuleInfo[]): RuleInfo[] {
  const isSetLoaded = rules.some(({ ruleset }) => ruleset === verdict.ruleset);
  return rules.filter(
    ({ ruleset, id, mode }) =>
      id === verdict.rule &&
      (ruleset === verdict.ruleset || !isSetLoaded) &&
      (mode === 'active' || verdict.mode === 'shadow'),
  );
}

/** Gives a test of whether `verdicts`, those of the changed rule, have a published finding or leave it in doubt. */
function supportIn(verdicts: readonly Verdict[], published: PublishedVerdict): (finding: PublishedFinding) => boolean {
  const own = verdicts.filter(({ traceId }) => traceId === null || (published.verdict.trace_id ?? traceId) === traceId);
  const found = own.flatMap(({ findings }) => findings);
  const identities = new Set(found.flatMap((finding) => finding.identities));
  const known = new Set(published.findings.flatMap((finding) => finding.identities));
  // A rule that has changed its type or its paths names the same violation differently.
  const isRenamed = (finding: Finding): boolean => !finding.identities.some((identity) => known.has(identity));
  const renamedAt = new Set(found.filter(isRenamed).map(({ step }) => step));
  const byTrace = groupBy(own, ({ traceId }) => traceId);
  return ({ view, identities: names }) =>
    names.some((name) => identities.has(name)) ||
    renamedAt.has(view.step) ||
    [null, view.trace_id].some((traceId) => byTrace.get(traceId)?.some((verdict) => leavesInDoubt(verdict, view)));
}

function gradeWithoutFindings(now: Verdict | undefined, isRemoved: boolean, isClosed: boolean): GradeFields {
  if (isRemoved) return REMOVED;
  if (!now) return NO_LONGER_APPLIES;
  if (!isClosed) return STILL_OPEN;
  return now.grade === 'fail' ? FAILS_ELSEWHERE : now;
}

/** Gives undefined if all of the verdict's findings stay. */
export function recheck(published: PublishedVerdict, context: RecheckContext): Revision | undefined {
  const { verdict } = published;
  const { graded, nowMs } = context;
  if (published.findings.length === 0 || !context.rulesets.has(verdict.ruleset)) return undefined;
  const successors = successorsOf(published, graded.rules);
  const isRemoved = successors.length === 0;
  const isPartial = verdict.trace_id === null ? graded.partial : graded.traces.get(verdict.trace_id)?.partial;
  // A rule that does I/O is not asked again.
  if (!isRemoved && (isPartial || published.consulted)) return undefined;

  const verdicts = graded.verdicts.filter(({ rule }) =>
    successors.some(({ ruleset, id }) => ruleset === rule.ruleset && id === rule.id),
  );
  const now = verdicts.find(({ traceId }) => traceId === verdict.trace_id) ?? verdicts[0];
  const isSameRule = now?.traceId === verdict.trace_id && now.rule.ruleset === verdict.ruleset;
  const findings = isSameRule ? inheritedBy(now.rule, published) : published.findings;
  const isSupported = supportIn(verdicts, published);
  const stopped = findings.filter((finding) => !isSupported(finding) && !isOnRecord(finding, context.judgementOf));
  if (stopped.length === 0) return undefined;

  const gone = new Set(stopped);
  const holding = findings.filter((finding) => !gone.has(finding));
  const [first] = holding;
  const fields = first
    ? { grade: verdict.grade, score: verdict.score, reason: null, explanation: first.view.message }
    : gradeWithoutFindings(now, isRemoved, context.isClosed);
  const { grade, score, reason, explanation } = fields;
  const { excepted: _, ...heading } = verdict;
  const revised = {
    ...heading,
    ...(isSameRule
      ? verdictHeading(now, { ...fields, excepted: now.excepted })
      : { grade, score, reason, explanation }),
    revision: verdict.revision + 1,
    history: historyWith(published, nowMs),
  };
  return {
    published: { ...published, verdict: revised, findings: holding },
    revised: true,
    started: [],
    stopped,
    toAlert: [],
  };
}
