/** Answers the guard's three requests from a conversation so far. It keeps nothing: all it learns is in its records. */

import { namespacedId } from '../dialects/conversation-keys.js';
import { FactsReader } from '../dialects/read.js';
import type { Grader } from '../grading/grader.js';
import type { Judgement } from '../grading/guards.js';
import type { Objection, QuotaPort, Shares } from '../grading/objections.js';
import { equal } from '../json/equality.js';
import type { SpanFacts } from '../model/facts.js';
import {
  GUARD_ACTIONS,
  GUARD_PREFIX,
  type GuardDecision,
  RECORD_KEYS as KEYS,
  RECORD_NAMES,
  type RecordedFinding,
  type RecordedMessage,
} from '../model/guard.js';
import type { AssemblySettings } from '../model/settings.js';
import type { Content, GuardedCall, Step, Trajectory } from '../model/trajectory.js';
import { advance } from '../trajectory/guard/calls.js';
import { guardedStep } from '../trajectory/guard/steps.js';
import { present } from './presenting.js';
import { reasonFor, reasonForRefusal } from './reason.js';
import { definedIn, encoded, type GuardRecord, hexOf, type RecordAttributes, spanOf, traceIdOf } from './records.js';

export type { QuotaPort, Shares };

/** Only a check needs the optional fields. A result or an approval may repeat them, to name its namespace. */
export interface CallReference {
  readonly conversation: string;
  readonly callId: string;
  readonly service?: string | undefined;
  readonly agent?: string | undefined;
  readonly version?: string | undefined;
  readonly environment?: string | undefined;
  readonly attributes?: RecordAttributes | undefined;
}

export interface Check extends CallReference {
  readonly tool: string;
  readonly args: unknown;
  readonly messages?: readonly { readonly role: 'user' | 'system'; readonly content: string }[] | undefined;
  readonly trace?: string | undefined;
}

export interface Result extends CallReference {
  readonly result?: unknown;
  readonly error?: unknown;
}

export interface Answer extends CallReference {
  readonly decision: 'approved' | 'denied';
  readonly approver?: string | undefined;
}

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
  /** A repeat that changes nothing has none. */
  readonly entry: Entry | undefined;
}

const NO_SHARES: Shares = new Map();

type GuardedStep = Step & { readonly guard: GuardedCall };

const latestCall = (
  conversation: Trajectory | undefined,
  callId: string,
  fits: (call: GuardedCall) => boolean = () => true,
): GuardedStep | undefined =>
  conversation?.steps.findLast((step): step is GuardedStep => step.guard?.callId === callId && fits(step.guard));

/** Arguments that cannot be read are never the same, since an approval of some must not cover others. */
function areSame(a: Content, b: Content | undefined): boolean {
  if (a.state === 'present') return b?.state === 'present' && equal(a.value, b.value);
  return a.state === 'truncated' && b?.state === 'truncated' && a.text === b.text;
}

/** A conversation's records are in the order of their times, so no two may share one. */
const timeOf = (conversation: Trajectory | undefined, nowUs: number): number =>
  Math.max(Math.round(nowUs), Math.round((conversation?.guard?.latestMs ?? 0) * 1000) + 1);

function newMessages(
  conversation: Trajectory | undefined,
  messages: NonNullable<Check['messages']>,
): RecordedMessage[] {
  return messages.flatMap(({ role, content: text }, position) => {
    const known = conversation?.guard?.messages.get(position);
    return known?.role === role && known.text === text ? [] : { position, role, text };
  });
}

function contextOf({
  conversation,
  service,
  agent,
  version,
  environment,
  attributes = {},
}: CallReference): RecordAttributes {
  return {
    ...Object.fromEntries(Object.entries(attributes).filter(([key]) => !key.startsWith(GUARD_PREFIX))),
    ...definedIn({
      [KEYS.conversation]: conversation,
      [KEYS.service]: service,
      [KEYS.agent]: agent,
      [KEYS.version]: version,
      [KEYS.environment]: environment,
    }),
  };
}

function recordedFinding({ rule, finding }: Objection, steps: readonly Step[]): RecordedFinding {
  const { message, path, source, labels } = finding;
  const sourceId = source && steps[source.step]?.identities[0];
  return {
    ruleset: rule.ruleset,
    rule: rule.id,
    message,
    type: rule.type,
    severity: rule.severity,
    scope: rule.scope,
    path: path ?? undefined,
    source: source && sourceId ? { step: sourceId, quote: source.quote } : undefined,
    rule_labels: Object.keys(rule.labels).length > 0 ? rule.labels : undefined,
    labels,
  };
}

const shown = (findings: readonly RecordedFinding[]): Ruling['findings'] =>
  findings.map(({ ruleset, rule, message }) => ({ ruleset, rule, message }));

const messageOf = (error: unknown): string | undefined =>
  typeof error === 'string' ? error : error instanceof Error ? error.message : encoded(error);

const withAttributes = (record: GuardRecord, attributes: RecordAttributes): GuardRecord => ({
  ...record,
  attributes: { ...record.attributes, ...attributes },
});

export class Decider {
  readonly #reader: FactsReader;

  /** `settings` must keep the attributes that the grader's rules name. */
  constructor(
    private readonly grader: Grader,
    private readonly settings: AssemblySettings,
  ) {
    this.#reader = FactsReader.for(settings);
  }

  /** Gives the id under which assembly files the check's records, which has the namespace in front. */
  conversationIdOf(check: CallReference): string {
    const keys = this.settings.conversationNamespace;
    if (keys.length === 0) return check.conversation;
    const context = contextOf(check);
    return namespacedId(
      keys.map((key) => String(context[key] ?? '')),
      check.conversation,
    );
  }

  /** Lists the attributes of `conversation_namespace` for which the check has no value. */
  missingNamespaceOf(check: Check): string[] {
    const context = contextOf(check);
    return this.settings.conversationNamespace.filter((key) => (context[key] ?? '') === '');
  }

  /** `nowUs` must be later than at any check before, in any conversation, so that a quota's calls keep their order. */
  check(conversation: Trajectory | undefined, check: Check, nowUs: number, quotas: QuotaPort): Ruling {
    const id = conversation?.conversationId ?? this.conversationIdOf(check);
    const messages = check.messages && newMessages(conversation, check.messages);
    const allowing = this.#checkRecord(id, check, messages, timeOf(conversation, nowUs));
    const facts = this.#read(allowing);
    const repeated = latestCall(
      conversation,
      check.callId,
      ({ state, tool, args }) => state !== 'ended' && tool === check.tool && areSame(args, facts.args),
    )?.guard;
    if (repeated?.answer?.decision === 'denied') {
      const reason = reasonForRefusal(repeated.findings.map(({ rule }) => rule));
      return { decision: 'deny', reason, findings: shown(repeated.findings), entry: undefined };
    }

    // An approval lasts until the call has run, or has been refused by another rule.
    const answer = repeated?.state === 'blocked' ? undefined : repeated?.answer;
    const fresh = advance(undefined, facts, allowing.traceId) as GuardedCall;
    const call = { ...fresh, key: repeated?.key ?? fresh.key, answer };
    // A call that is running has its share of each quota already.
    const { objections, shares, steps } = this.#judge(
      conversation,
      id,
      call,
      facts,
      repeated?.state === 'running' ? undefined : quotas,
    );
    const standing = answer ? objections.filter(({ rule }) => rule.guard !== 'ask') : objections;
    const decision = GUARD_ACTIONS.find((action) => standing.some(({ rule }) => rule.guard === action)) ?? 'allow';
    const findings = standing.map((objection) => recordedFinding(objection, steps));
    const reason = decision === 'allow' ? null : reasonFor(decision, standing);

    const isUnchanged = repeated?.state === ({ allow: 'running', ask: 'held', deny: 'blocked' } as const)[decision];
    if (isUnchanged && !messages?.length) return { decision, reason, findings: shown(findings), entry: undefined };
    const key = repeated && (isUnchanged || repeated.state === 'held') ? repeated.key : fresh.key;
    const outcome = { [KEYS.call]: key, [KEYS.decision]: decision };
    const record = withAttributes(
      allowing,
      findings.length > 0 ? { ...outcome, [KEYS.findings]: JSON.stringify(findings) } : outcome,
    );
    // A repeat is recorded only for its messages, and must not touch the share of its call.
    const entry = {
      record,
      call: isUnchanged ? fresh.key : key,
      shares: decision === 'allow' && !isUnchanged ? shares : NO_SHARES,
    };
    return { decision, reason, findings: shown(findings), entry };
  }

  /** Gives undefined if no call with that id is waiting for its result. */
  result(
    conversation: Trajectory | undefined,
    { error, result, ...reference }: Result,
    nowUs: number,
  ): Entry | undefined {
    const isOpen = ({ state, outcome }: GuardedCall): boolean => state !== 'blocked' && !outcome;
    const step =
      latestCall(conversation, reference.callId, ({ state }) => state === 'running') ??
      latestCall(conversation, reference.callId);
    if (!conversation || !step || !isOpen(step.guard)) return undefined;
    const hasFailed = error !== undefined && error !== null;
    const record = this.#laterRecord('result', conversation, reference, step.guard, nowUs, {
      [KEYS.call]: step.guard.key,
      [KEYS.result]: encoded(result),
      [KEYS.failed]: hasFailed || undefined,
      [KEYS.error]: hasFailed ? messageOf(error) : undefined,
    });
    if (this.grader.guards.quotasOf(step.tool).length === 0) return { record, call: step.guard.key, shares: NO_SHARES };
    const ended = guardedStep(advance(step.guard, this.#read(record), record.traceId) as GuardedCall, step.index, step);
    const shares = this.grader.guards.sharesOf(
      { ...conversation, steps: conversation.steps.with(step.index, ended) },
      ended,
    );
    return { record, call: step.guard.key, shares };
  }

  /** Gives undefined for an answer that was given before, or that comes after the call has been let through. */
  approval(
    conversation: Trajectory | undefined,
    { decision, approver, ...reference }: Answer,
    nowUs: number,
  ): Entry | undefined {
    const call = latestCall(conversation, reference.callId)?.guard;
    const isHeld = call?.state === 'held';
    // With no `ask` to answer, it is an approval like any other. `requires_approval` may be waiting for one.
    const latest = isHeld ? call.answer : conversation?.approvals.findLast(({ callId }) => callId === reference.callId);
    if (latest?.decision === decision || (call && !isHeld && (call.answer || call.state !== 'blocked')))
      return undefined;
    const about = isHeld
      ? { [KEYS.call]: call.key }
      : { [KEYS.tool]: call?.tool, [KEYS.args]: call?.args.state === 'present' ? encoded(call.args.value) : undefined };
    const record = this.#laterRecord('approval', conversation, reference, call, nowUs, {
      ...about,
      [KEYS.decision]: decision,
      [KEYS.approver]: approver,
    });
    return { record, call: isHeld ? call.key : record.spanId, shares: NO_SHARES };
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
    const { trajectory, asked } = present(conversation, id, call, facts, this.settings);
    return { ...guards.judge(trajectory, asked, quotas), steps: trajectory.steps };
  }

  #read(record: GuardRecord): SpanFacts {
    return this.#reader.span(spanOf(record));
  }

  /** Gives the record that would allow the call as a new one. */
  #checkRecord(id: string, check: Check, messages: readonly RecordedMessage[] | undefined, atUs: number): GuardRecord {
    const spanId = hexOf(16, id, check.callId, atUs);
    const own = definedIn({
      [KEYS.call]: spanId,
      [KEYS.callId]: check.callId,
      [KEYS.tool]: check.tool,
      [KEYS.args]: encoded(check.args ?? {}),
      [KEYS.decision]: 'allow',
      [KEYS.messages]: messages && JSON.stringify(messages),
    });
    const attributes = { ...contextOf(check), ...own };
    return { name: RECORD_NAMES.check, traceId: traceIdOf(id, check.trace), spanId, atUs, attributes };
  }

  /** A result or an approval goes where the check went, and says as much of where it came from. */
  #laterRecord(
    kind: 'result' | 'approval',
    conversation: Trajectory | undefined,
    reference: CallReference,
    call: GuardedCall | undefined,
    nowUs: number,
    own: Parameters<typeof definedIn>[0],
  ): GuardRecord {
    const id = conversation?.conversationId ?? this.conversationIdOf(reference);
    const atUs = timeOf(conversation, nowUs);
    const near = call ?? conversation?.steps.findLast(({ guard }) => guard)?.guard;
    const attributes = definedIn({
      [KEYS.service]: near?.service,
      [KEYS.version]: near?.version,
      [KEYS.environment]: near?.environment,
      ...Object.fromEntries(this.settings.conversationNamespace.map((key, at) => [key, near?.namespace?.[at]])),
      [KEYS.conversation]: reference.conversation,
      [KEYS.callId]: reference.callId,
      ...own,
    });
    const spanId = hexOf(16, id, reference.callId, atUs);
    return {
      name: RECORD_NAMES[kind],
      traceId: near?.traceId ?? traceIdOf(id),
      spanId,
      atUs,
      attributes: near ? attributes : { ...contextOf(reference), ...attributes },
    };
  }
}
