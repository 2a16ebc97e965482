/** Decides on a check, a result or an approval, given the conversation so far. It has no state: the caller stores the records. */

import { FactsReader } from '../dialects/read.js';
import type { Grader } from '../grading/grader.js';
import type { Judgement } from '../grading/guards.js';
import type { QuotaPort, Shares } from '../grading/objections.js';
import { equal } from '../json/equality.js';
import type { SpanFacts } from '../model/facts.js';
import { GUARD_ACTIONS, type GuardDecision, type RecordedFinding } from '../model/guard.js';
import type { AssemblySettings } from '../model/settings.js';
import type { Content, GuardedCall, Step, Trajectory } from '../model/trajectory.js';
import { advance, STATE_AFTER } from '../trajectory/guard/calls.js';
import { guardedStep } from '../trajectory/guard/steps.js';
import { hypotheticalOf } from './hypothetical.js';
import { reasonFor, reasonForRefusal } from './reason.js';
import { namespacedIdOf, Recorder, recordedFinding, withDecision } from './recorder.js';
import { type GuardRecord, spanOf } from './records.js';
import type { Answer, CallReference, Check, Result } from './requests.js';

export type { Answer, CallReference, Check, QuotaPort, Result, Shares };

/** An entry is what must be kept of a request. */
export interface Entry {
  readonly record: GuardRecord;
  /** This is the key of the call, which no other conversation shares. */
  readonly call: string;
  /** The call adds these to the guarding quotas from now on, in place of what it added before. */
  readonly shares: Shares;
}

export interface Ruling {
  readonly decision: GuardDecision;
  readonly reason: string | null;
  readonly findings: readonly Pick<RecordedFinding, 'ruleset' | 'rule' | 'message'>[];
  /** This is undefined for a repeated check that changes nothing. */
  readonly entry: Entry | undefined;
}

const NO_SHARES: Shares = new Map();

type GuardedStep = Step & { readonly guard: GuardedCall };

/** The latest comes first. */
const callsWithId = (conversation: Trajectory | undefined, callId: string): GuardedStep[] =>
  (conversation?.steps ?? [])
    .filter((step): step is GuardedStep => step.guard?.callId === callId)
    .sort((a, b) => b.guard.checkMs - a.guard.checkMs);

/**
 * Lists the calls that an id may still mean. A result closes the id, so that an earlier call with no result of its own
 * keeps its share, and cannot be made again for free.
 */
function openCalls(conversation: Trajectory | undefined, callId: string): GuardedStep[] {
  const calls = callsWithId(conversation, callId);
  const closed = calls.findIndex(({ guard }) => guard.outcome);
  return closed < 0 ? calls : calls.slice(0, closed);
}

/** Arguments that cannot be read are never the same, since an approval of some must not cover others. */
function areSame(a: Content, b: Content): boolean {
  if (a.state === 'present') return b.state === 'present' && equal(a.value, b.value);
  return a.state === 'truncated' && b.state === 'truncated' && a.text === b.text;
}

const isRepeatOf = (earlier: GuardedCall, { tool, args }: GuardedCall): boolean =>
  earlier.state !== 'ended' && earlier.tool === tool && areSame(earlier.args, args);

const shown = (findings: readonly RecordedFinding[]): Ruling['findings'] =>
  findings.map(({ ruleset, rule, message }) => ({ ruleset, rule, message }));

export class Decider {
  readonly #reader: FactsReader;

  /** `settings` must keep the attributes that the grader's rules name. */
  constructor(
    private readonly grader: Grader,
    private readonly settings: AssemblySettings,
  ) {
    this.#reader = FactsReader.for(settings);
  }

  /** Gives the request's conversation id, with the values of the namespace in front. */
  conversationIdOf(request: CallReference): string {
    return namespacedIdOf(request, this.settings);
  }

  /** `nowUs` must be later than at any check before, in any conversation, so that a quota's calls keep their order. */
  check(conversation: Trajectory | undefined, check: Check, nowUs: number, quotas: QuotaPort): Ruling {
    const recorder = new Recorder(conversation, check, nowUs, this.settings);
    const allowRecord = recorder.check(check);
    const facts = this.#read(allowRecord);
    const asNew = advance(undefined, facts, allowRecord.traceId) as GuardedCall;
    const repeated = openCalls(conversation, check.callId).find(({ guard }) => isRepeatOf(guard, asNew))?.guard;
    if (repeated?.answer?.decision === 'denied') {
      const reason = reasonForRefusal(repeated.findings.map(({ rule }) => rule));
      return { decision: 'deny', reason, findings: shown(repeated.findings), entry: undefined };
    }

    // An approval lasts until the call has run, or has been refused by another rule.
    const answer = repeated?.state === 'blocked' ? undefined : repeated?.answer;
    const call = { ...asNew, key: repeated?.key ?? asNew.key, answer };
    // A call that is running has its share of each quota already.
    const port = repeated?.state === 'running' ? undefined : quotas;
    const { objections, shares, steps } = this.#judge(conversation, recorder.conversationId, call, facts, port);
    const remaining = answer ? objections.filter(({ rule }) => rule.guard !== 'ask') : objections;
    const decision = GUARD_ACTIONS.find((action) => remaining.some(({ rule }) => rule.guard === action)) ?? 'allow';
    const findings = remaining.map((objection) => recordedFinding(objection, steps));
    const reply = {
      decision,
      reason: decision === 'allow' ? null : reasonFor(decision, remaining),
      findings: shown(findings),
    } as const;

    if (repeated?.state === STATE_AFTER[decision]) {
      // Such a repeat is recorded only for its new messages, and must not touch the shares of its call.
      const hasNewMessages = facts.guard?.kind === 'check' && Boolean(facts.guard.messages?.length);
      const record = withDecision(allowRecord, repeated.key, decision, findings);
      return { ...reply, entry: hasNewMessages ? { record, call: asNew.key, shares: NO_SHARES } : undefined };
    }
    // A new decision replaces that of a held call. In any other state the earlier call stays, and this is a new step.
    const key = repeated?.state === 'held' ? repeated.key : asNew.key;
    const record = withDecision(allowRecord, key, decision, findings);
    return { ...reply, entry: { record, call: key, shares: decision === 'allow' ? shares : NO_SHARES } };
  }

  /** Gives undefined if no call with that id is waiting for its result. */
  result(conversation: Trajectory | undefined, result: Result, nowUs: number): Entry | undefined {
    const open = openCalls(conversation, result.callId).filter(({ guard }) => guard.state !== 'blocked');
    const step = open.find(({ guard }) => guard.state !== 'held') ?? open[0];
    if (!conversation || !step) return undefined;
    const record = new Recorder(conversation, result, nowUs, this.settings).result(result, step.guard);
    const { guards } = this.grader;
    if (guards.quotasOf(step.tool).length === 0) return { record, call: step.guard.key, shares: NO_SHARES };
    const ended = guardedStep(advance(step.guard, this.#read(record), record.traceId) as GuardedCall, step.index, step);
    const shares = guards.sharesOf({ ...conversation, steps: conversation.steps.with(step.index, ended) }, ended);
    return { record, call: step.guard.key, shares };
  }

  /** Gives undefined for an answer that was given before, or that comes after the call has been let through. */
  approval(conversation: Trajectory | undefined, answer: Answer, nowUs: number): Entry | undefined {
    const held = openCalls(conversation, answer.callId).find(({ guard }) => guard.state === 'held')?.guard;
    const call = held ?? callsWithId(conversation, answer.callId)[0]?.guard;
    // With no `ask` to answer, it is an approval like any other. `requires_approval` may be waiting for one.
    const latest = held ? held.answer : conversation?.approvals.findLast(({ callId }) => callId === answer.callId);
    const isTooLate = call && !held && (call.answer || call.state !== 'blocked');
    if (isTooLate || latest?.decision === answer.decision) return undefined;
    const record = new Recorder(conversation, answer, nowUs, this.settings).approval(answer, call);
    return { record, call: held?.key ?? record.spanId, shares: NO_SHARES };
  }

  #judge(
    conversation: Trajectory | undefined,
    id: string,
    call: GuardedCall,
    facts: SpanFacts,
    quotas: QuotaPort | undefined,
  ): Judgement & Pick<Trajectory, 'steps'> {
    const { guards } = this.grader;
    if (!guards.judgesTool(call.tool)) return { objections: [], shares: NO_SHARES, steps: [] };
    const { trajectory, asked } = hypotheticalOf(conversation, id, call, facts, this.settings);
    return { ...guards.judge(trajectory, asked, quotas), steps: trajectory.steps };
  }

  #read(record: GuardRecord): SpanFacts {
    return this.#reader.span(spanOf(record));
  }
}
