/**
 * Compares new grades with those already published, and gives the notices and metric events that follow.
 *
 * - While a trace is open, only findings start and stop. Its other grades wait for the close.
 * - A published finding holds for as long as grading finds it again, whatever its wait would be now.
 * - Publishing the same grades a second time sends nothing.
 */

import type { RuleInfo, Verdict } from '../model/verdict.js';
import { groupBy, mapDefined } from '../util/lists.js';
import { takeNewCalls } from './call-counts.js';
import type { Deadlines } from './deadlines.js';
import { type GradedRun, settingOf } from './graded.js';
import { followSteps } from './move.js';
import { PendingFindings } from './pending-findings.js';
import { type Publication, recordRevision, summaryOf } from './publication.js';
import { recheck } from './recheck.js';
import { type Revision, type RevisionContext, revise } from './revise.js';
import type { JudgementOf } from './rule-change.js';
import { byRule, type ConversationState, type PublishedVerdict, ruleKey, type TraceState } from './state.js';

export interface PublishInput {
  readonly conversation: ConversationState;
  /** The traces of `graded`, and those absorbed that still have verdicts, oldest first. */
  readonly traces: readonly TraceState[];
  readonly graded: GradedRun;
  readonly deadlines: Deadlines;
  /** It is left out where no reviews are kept. */
  readonly judgementOf?: JudgementOf;
}

/** `closed` has the traces that have just been closed. `traceLeft` says that a trace has left the conversation. */
export function publish(input: PublishInput, closed: readonly TraceState[], traceLeft = false): Publication {
  const { conversation, traces, graded, deadlines } = input;
  const conversationOver = graded.hasConversationId
    ? deadlines.hasPassed(deadlines.conversationOverMs(traces))
    : traces.every((trace) => trace.closed);
  const closing = closed.length > 0 || conversationOver || (traceLeft && traces.some((trace) => trace.closed));
  const byId = new Map(traces.map((trace) => [trace.traceId, trace]));
  const awaitedEnd = conversation.awaitsEnd;
  const pending = new PendingFindings(conversation, { deadlines, traces: byId, closing, conversationOver });
  const publisher = new Publisher(input, closing, (finding, verdict) => pending.isDue(finding, verdict));
  if (traces.length > 1) followSteps(traces, graded.verdicts);
  publisher.update(graded.verdicts, false);
  pending.save();
  const publication = publisher.finish(closed);
  // Steps are looked at only at a close. Until the next, a pending one goes on waiting for the end.
  if (closing) countCalls(input, conversationOver, publication);
  else conversation.awaitsEnd ||= awaitedEnd;
  return publication;
}

function countCalls({ conversation, traces, graded }: PublishInput, isOver: boolean, publication: Publication): void {
  const { byTrace, awaitsEnd } = takeNewCalls(traces, (id) => graded.traces.get(id)?.toCount ?? [], isOver);
  conversation.awaitsEnd ||= awaitsEnd;
  for (const [traceId, calls] of byTrace) {
    publication.events.push({ type: 'calls', calls });
    publication.changedTraces.add(traceId);
  }
}

/** Publishes the verdicts of the rules that do I/O, which come some time after the close. */
export function publishConsulted(input: PublishInput, verdicts: readonly Verdict[]): Publication {
  const publisher = new Publisher(input, true, () => true);
  publisher.update(verdicts, true);
  return publisher.finish([]);
}

/** Publishes again the verdicts of the quotas on a conversation whose traces have all closed, and leaves all others. */
export function publishQuotas(input: PublishInput): Publication {
  const publisher = new Publisher(input, true, () => true);
  publisher.replace(
    input.graded.verdicts.filter(({ rule }) => input.graded.quotas.some((quota) => quota.rule === rule)),
  );
  return publisher.finish([]);
}

/** Retracts the findings that the changed `rulesets` no longer support, and gives their number. It publishes nothing else. */
export function publishRechecked(
  input: PublishInput,
  rulesets: ReadonlySet<string>,
): { publication: Publication; retracted: number } {
  const publisher = new Publisher(input, true, () => false);
  const retracted = publisher.recheck(rulesets);
  return { publication: publisher.finish([]), retracted };
}

const unreviewed: JudgementOf = () => undefined;

const isActive = ({ verdict }: PublishedVerdict): boolean => verdict.mode === 'active';

/** The verdict of a rule whose `applies_to` held on the first spans, and no longer holds now that more have come. */
const withdrawal = (rule: RuleInfo, traceId: string | null): Verdict => ({
  rule,
  traceId,
  grade: 'not_applicable',
  score: null,
  reason: null,
  explanation: 'the rule does not apply to this run after all',
  findings: [],
});

class Publisher {
  readonly #publication: Publication = { alerts: [], evaluations: [], events: [], changedTraces: new Set() };
  readonly #revised = new Set<PublishedVerdict>();
  /** The traces whose own verdicts changed, or in which a finding of conversation scope started or stopped. */
  readonly #affected = new Set<string>();

  constructor(
    private readonly input: PublishInput,
    private readonly closing: boolean,
    private readonly isDue: RevisionContext['isDue'],
  ) {}

  update(verdicts: readonly Verdict[], consulted: boolean): void {
    const { conversation, traces } = this.input;
    const byOwner = groupBy(verdicts, (verdict) => verdict.traceId);
    conversation.verdicts = this.#updated(conversation.verdicts, byOwner.get(null) ?? [], null, consulted);
    for (const trace of traces) {
      trace.verdicts = this.#updated(trace.verdicts, byOwner.get(trace.traceId) ?? [], trace, consulted);
    }
  }

  replace(verdicts: readonly Verdict[]): void {
    const { conversation, traces } = this.input;
    for (const verdict of verdicts) {
      const trace = traces.find(({ traceId }) => traceId === verdict.traceId) ?? null;
      const owner = trace ?? conversation;
      const [published, key] = [byRule(owner.verdicts), ruleKey(verdict.rule.ruleset, verdict.rule.id)];
      const revised = this.#revise(published.get(key), verdict, this.#contextOf(trace, false), false);
      if (revised) owner.verdicts = [...published.set(key, revised).values()];
    }
  }

  recheck(rulesets: ReadonlySet<string>): number {
    const { conversation, traces, graded, deadlines, judgementOf = unreviewed } = this.input;
    let retracted = 0;
    for (const owner of [conversation, ...traces]) {
      const isClosed = 'closed' in owner ? owner.closed : traces.every((trace) => trace.closed);
      owner.verdicts = owner.verdicts.map((published) => {
        const revision = recheck(published, { rulesets, graded, judgementOf, nowMs: deadlines.times.wallMs, isClosed });
        retracted += revision?.stopped.length ?? 0;
        return revision ? this.#record(published, revision, revision.published) : published;
      });
    }
    return retracted;
  }

  finish(closed: readonly TraceState[]): Publication {
    const { conversation, graded, deadlines } = this.input;
    const isGraded = ({ traceId }: TraceState): boolean => graded.traces.has(traceId);
    const traces = this.input.traces.filter(isGraded);
    const shared = conversation.verdicts.filter(isActive);
    // A revised verdict of conversation scope is sent only once, with the trace that most likely caused it.
    const carrier =
      closed.findLast(isGraded) ?? traces.findLast((trace) => trace.closed === this.closing) ?? traces.at(-1);
    const sharedRevised = shared.some((each) => this.#revised.has(each));

    for (const trace of traces) {
      const own = graded.traces.get(trace.traceId);
      if (!own) continue;
      const { subject, parent, steps, usage } = own;
      const before = trace.verdictSpan;
      const outdated = this.#affected.has(trace.traceId) || (sharedRevised && trace === carrier);
      if (outdated && before === 'sent') trace.verdictSpan = 'outdated';
      const spanDue = this.closing && trace.closed && trace.verdictSpan !== 'sent';
      if (spanDue) trace.verdictSpan = 'sent';
      if (spanDue && before === 'unsent') {
        this.#publication.events.push({ type: 'trace', subject, steps, usage });
      }
      if (trace.verdictSpan !== before) this.#publication.changedTraces.add(trace.traceId);
      if (!spanDue && !outdated) continue;

      const isNew = (each: PublishedVerdict): boolean =>
        this.#revised.has(each) && (each.verdict.trace_id !== null || trace === carrier);
      const all = [...shared, ...trace.verdicts.filter(isActive)];
      const sent = spanDue ? all : all.filter(isNew);
      if (sent.length === 0) continue;
      this.#publication.evaluations.push({
        atMs: deadlines.times.wallMs,
        subject,
        parent,
        outcomes: sent.map(summaryOf),
        revised: sent.map((each, position) => (isNew(each) ? position : -1)).filter((position) => position >= 0),
        closed: spanDue,
      });
    }
    return this.#publication;
  }

  /** Revises the verdicts of one trace, or of the conversation. Those of rules that are no longer loaded stay. */
  #updated(
    before: readonly PublishedVerdict[],
    verdicts: readonly Verdict[],
    trace: TraceState | null,
    consulted: boolean,
  ): readonly PublishedVerdict[] {
    const { graded } = this.input;
    const context = this.#contextOf(trace, consulted);
    if (before.length === 0)
      return mapDefined(verdicts, (verdict) => this.#revise(undefined, verdict, context, consulted));
    const ungraded = byRule(before);
    const after: PublishedVerdict[] = [];
    for (const verdict of verdicts) {
      const key = ruleKey(verdict.rule.ruleset, verdict.rule.id);
      const published = this.#revise(ungraded.get(key), verdict, context, consulted);
      ungraded.delete(key);
      if (published) after.push(published);
    }
    const kept = [...ungraded.values()].filter((published) => {
      if (consulted || published.consulted || context.partial) return true;
      const { ruleset, rule: id } = published.verdict;
      const rule = graded.rules.find((each) => each.ruleset === ruleset && each.id === id);
      if (rule) this.#revise(published, withdrawal(rule, trace?.traceId ?? null), { ...context, closing: true }, false);
      return !rule;
    });
    return consulted ? kept.concat(after) : after.concat(kept);
  }

  #contextOf(trace: TraceState | null, consulted: boolean): RevisionContext {
    const { graded, deadlines } = this.input;
    return {
      nowMs: deadlines.times.wallMs,
      closing: consulted || (this.closing && (trace?.closed ?? true)),
      partial: trace ? graded.traces.get(trace.traceId)?.partial === true : graded.partial,
      unmaskedId: trace ? null : graded.unmaskedId,
      isDue: this.isDue,
      settingOf: (finding) => settingOf(finding, graded),
      judgementOf: this.input.judgementOf ?? unreviewed,
    };
  }

  #revise(
    previous: PublishedVerdict | undefined,
    verdict: Verdict,
    context: RevisionContext,
    consulted: boolean,
  ): PublishedVerdict | undefined {
    const revision = revise(previous, verdict, context);
    if (!revision) return previous;
    return this.#record(previous, revision, consulted ? { ...revision.published, consulted } : revision.published);
  }

  #record(previous: PublishedVerdict | undefined, revision: Revision, published: PublishedVerdict): PublishedVerdict {
    const traceId = published.verdict.trace_id;
    recordRevision(this.#publication, previous, revision, this.input.graded, this.input.deadlines.times.wallMs);
    // Without a revision, a finding may still have moved to another step.
    if (traceId !== null && (revision.revised || published.findings.length > 0 || !previous?.counted)) {
      this.#publication.changedTraces.add(traceId);
    }
    if (revision.revised && isActive(published)) {
      this.#revised.add(published);
      if (traceId !== null) this.#affected.add(traceId);
      for (const { view } of revision.started) this.#affected.add(view.trace_id);
      for (const { view } of revision.stopped) this.#affected.add(view.trace_id);
    }
    return published;
  }
}
