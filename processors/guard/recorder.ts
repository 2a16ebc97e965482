/** Makes the record of each request: its time, its trace and its attributes. */

import { namespacedId } from '../dialects/conversation-keys.js';
import type { Objection } from '../grading/objections.js';
import { stringifyJson } from '../json/text.js';
import {
  GUARD_PREFIX,
  type GuardDecision,
  RECORD_KEYS as KEYS,
  RECORD_NAMES,
  type RecordedFinding,
  type RecordedMessage,
} from '../model/guard.js';
import type { AssemblySettings } from '../model/settings.js';
import type { GuardedCall, Step, Trajectory } from '../model/trajectory.js';
import { definedIn, type GuardRecord, hexOf, type RecordAttributes, traceIdIn, traceIdOf } from './records.js';
import type { Answer, CallReference, Check, Result } from './requests.js';

/** A value that JSON cannot hold, such as one with a cycle, counts as not captured. */
function encoded(value: unknown): string | undefined {
  try {
    return stringifyJson(value);
  } catch {
    return undefined;
  }
}

const messageOf = (error: unknown): string | undefined =>
  typeof error === 'string' ? error : error instanceof Error ? error.message : encoded(error);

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

/** Gives a request's conversation id as assembly will read it from the record, with the namespace in front. */
export function namespacedIdOf(request: CallReference, { conversationNamespace: keys }: AssemblySettings): string {
  if (keys.length === 0) return request.conversation;
  const context = contextOf(request);
  return namespacedId(
    keys.map((key) => String(context[key] ?? '')),
    request.conversation,
  );
}

export function recordedFinding({ rule, finding }: Objection, steps: readonly Step[]): RecordedFinding {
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

/** Writes a decision on the call `key` into the record of a check. */
export function withDecision(
  record: GuardRecord,
  key: string,
  decision: GuardDecision,
  findings: readonly RecordedFinding[],
): GuardRecord {
  const attributes = { ...record.attributes, [KEYS.call]: key, [KEYS.decision]: decision };
  return {
    ...record,
    attributes: findings.length > 0 ? { ...attributes, [KEYS.findings]: JSON.stringify(findings) } : attributes,
  };
}

/** A recorder serves one request. */
export class Recorder {
  readonly conversationId: string;
  readonly #atUs: number;
  readonly #spanId: string;

  constructor(
    private readonly conversation: Trajectory | undefined,
    private readonly request: CallReference,
    nowUs: number,
    private readonly settings: AssemblySettings,
  ) {
    this.conversationId = conversation?.conversationId ?? namespacedIdOf(request, settings);
    // No two records of a conversation share a time. And a record comes after the spans that the guard has seen, even if
    // the agent's clock is somewhat ahead, or a call would seem to precede the approval that it used up.
    const seenMs = Math.min(conversation?.endMs ?? 0, nowUs / 1000 + settings.clockSkewMs);
    const latestMs = Math.max(conversation?.guard?.latestMs ?? 0, seenMs);
    this.#atUs = Math.max(Math.round(nowUs), Math.round(latestMs * 1000) + 1);
    this.#spanId = hexOf(16, this.conversationId, request.callId, this.#atUs);
  }

  /** Gives the record that would allow the call as a new one. */
  check({ tool, args, messages, trace }: Check): GuardRecord {
    return this.#record('check', traceIdOf(this.conversationId, trace), contextOf(this.request), {
      [KEYS.call]: this.#spanId,
      [KEYS.tool]: tool,
      [KEYS.args]: encoded(args ?? {}),
      [KEYS.decision]: 'allow',
      [KEYS.untraced]: traceIdIn(trace) === undefined || undefined,
      [KEYS.messages]: messages && JSON.stringify(this.#newAmong(messages)),
    });
  }

  result({ result, error }: Result, call: GuardedCall): GuardRecord {
    const hasFailed = error !== undefined && error !== null;
    return this.#recordAfterCheck('result', call, {
      [KEYS.call]: call.key,
      [KEYS.result]: encoded(result),
      [KEYS.failed]: hasFailed || undefined,
      [KEYS.error]: hasFailed ? messageOf(error) : undefined,
    });
  }

  /** An approval of a call that is not held lists its tool and arguments, if they are known, as any other approval does. */
  approval({ decision, approver }: Answer, call: GuardedCall | undefined): GuardRecord {
    const args = call?.args.state === 'present' ? encoded(call.args.value) : undefined;
    const about = call?.state === 'held' ? { [KEYS.call]: call.key } : { [KEYS.tool]: call?.tool, [KEYS.args]: args };
    const near = call ?? this.conversation?.steps.findLast(({ guard }) => guard)?.guard;
    return this.#recordAfterCheck('approval', near, { ...about, [KEYS.decision]: decision, [KEYS.approver]: approver });
  }

  #newAmong(messages: NonNullable<Check['messages']>): RecordedMessage[] {
    return messages.flatMap(({ role, content: text }, position) => {
      const known = this.conversation?.guard?.messages.get(position);
      return known?.role === role && known.text === text ? [] : { position, role, text };
    });
  }

  /** A result or an approval is recorded in the trace of its call's check, with the same service and namespace. */
  #recordAfterCheck(
    kind: 'result' | 'approval',
    call: GuardedCall | undefined,
    own: Parameters<typeof definedIn>[0],
  ): GuardRecord {
    if (!call) return this.#record(kind, traceIdOf(this.conversationId), contextOf(this.request), own);
    const context = definedIn({
      [KEYS.service]: call.service,
      [KEYS.version]: call.version,
      [KEYS.environment]: call.environment,
      ...Object.fromEntries(this.settings.conversationNamespace.map((key, at) => [key, call.namespace?.[at]])),
      [KEYS.conversation]: this.request.conversation,
    });
    return this.#record(kind, call.traceId, context, own);
  }

  #record(
    kind: keyof typeof RECORD_NAMES,
    traceId: string,
    context: RecordAttributes,
    own: Parameters<typeof definedIn>[0],
  ): GuardRecord {
    const attributes = { ...context, [KEYS.callId]: this.request.callId, ...definedIn(own) };
    return { name: RECORD_NAMES[kind], traceId, spanId: this.#spanId, atUs: this.#atUs, attributes };
  }
}
