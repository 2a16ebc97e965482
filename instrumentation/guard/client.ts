/**
 * The guard of a running service.
 *
 * A conversation's results reach the service before its next check does. One that cannot be delivered is kept and sent
 * again then, and until it gets through, that conversation's checks fail as the result did.
 */

import { REDACTED } from '../json-writer.js';
import { Connection, nowMs, RequestFailure } from './connection.js';
import type { Guard, GuardApproval, GuardCheck, GuardDecision, GuardResult, GuardSource } from './types.js';
import { messageOf, written } from './values.js';
import { warn as warnProcess } from './warn.js';

export interface RemoteGuardOptions {
  /** The service's base URL. */
  readonly url: string;
  /** Its ingest token. */
  readonly token?: string | undefined;
  /** The decision while the service is unreachable, overloaded or slow. A request that it rejects is always `deny`. */
  readonly onError?: 'deny' | 'allow' | undefined;
  /** How long a check may take. */
  readonly timeoutMs?: number | undefined;
  /** The agent's service, for requests that name none. */
  readonly service?: string | undefined;
}

const DEFAULT_TIMEOUT_MS = 5000;
const MAX_TIMEOUT_MS = 2 ** 31 - 1;
/** Past this, the oldest results are given up. Their calls stay open, so no rule takes them to have succeeded. */
const MAX_UNDELIVERED_LENGTH = 33_554_432;

interface Undelivered {
  readonly body: string;
  readonly withoutContent: string;
}

/** The results of one conversation that the service does not have yet, oldest first. */
interface Outbox {
  readonly results: Set<Undelivered>;
  /** The latest delivery. It never rejects. */
  delivery: Promise<unknown>;
}

/** `warn` is told of each check that failed and each result that was lost, since only the model reads a refusal. */
export function remoteGuard(options: RemoteGuardOptions, warn: (message: string) => void = warnProcess): Guard {
  const { url, token, service, onError = 'deny', timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  if (onError !== 'deny' && onError !== 'allow') throw new TypeError("the guard's onError must be 'deny' or 'allow'");
  if (!(timeoutMs > 0 && timeoutMs <= MAX_TIMEOUT_MS)) {
    throw new RangeError(`the guard's timeoutMs must be a number of milliseconds above 0, not ${timeoutMs}`);
  }
  const connection = new Connection(url, token);
  const outboxes = new Map<string, Outbox>();
  let undeliveredLength = 0;
  const wireOf = (call: GuardSource, callId: string): object => ({
    ...call,
    service: call.service ?? service,
    call_id: callId,
  });

  function remove(outbox: Outbox, result: Undelivered): void {
    if (outbox.results.delete(result)) undeliveredLength -= result.body.length;
  }

  function makeRoom(): void {
    for (const [conversation, outbox] of outboxes) {
      if (undeliveredLength <= MAX_UNDELIVERED_LENGTH) return;
      for (const result of outbox.results) remove(outbox, result);
      outboxes.delete(conversation);
      warn('results that the guard could not be told were given up, to bound memory');
    }
  }

  /** Throws only in an outage. */
  async function sendResult({ body, withoutContent }: Undelivered, deadlineMs: number): Promise<void> {
    try {
      await connection.post('result', body, deadlineMs);
    } catch (error) {
      if (isOutage(error)) throw error;
      warn(`the guard was not told a call's result: ${messageOf(error)}`);
      // The content may be what the service rejects, and it can still learn how the call ended.
      if (body !== withoutContent) await sendResult({ body: withoutContent, withoutContent }, deadlineMs);
    }
  }

  /** Deliveries take turns. Earlier ones have earlier deadlines, so none waits past its own. */
  async function deliver(conversation: string, deadlineMs: number): Promise<void> {
    const outbox = outboxes.get(conversation);
    if (!outbox) return;
    const delivery = outbox.delivery.then(async () => {
      for (const result of outbox.results) {
        await sendResult(result, deadlineMs);
        remove(outbox, result);
      }
      if (outboxes.get(conversation) === outbox) outboxes.delete(conversation);
    });
    outbox.delivery = delivery.catch(() => {});
    await delivery;
  }

  async function ask(route: string, conversation: string, body: string): Promise<unknown> {
    const deadlineMs = nowMs() + timeoutMs;
    await deliver(conversation, deadlineMs);
    return connection.post(route, body, deadlineMs);
  }

  return {
    async check({ callId, args, ...call }: GuardCheck): Promise<GuardDecision> {
      try {
        const reply = await ask('check', call.conversation, bodyOf(wireOf(call, callId), 'args', args));
        return decisionIn(reply);
      } catch (error) {
        if (onError === 'allow' && isOutage(error)) {
          warn(`calls are running unchecked: ${messageOf(error)}`);
          return { decision: 'allow', reason: null, findings: [] };
        }
        warn(
          `calls are refused, because the guard at ${new URL(url).origin} could not check them: ${messageOf(error)}`,
        );
        const reason = `This call was not run, because the guard could not check it: ${messageOf(error)}.`;
        return { decision: 'deny', reason, findings: [] };
      }
    },

    async result({ callId, result, error, ...call }: GuardResult): Promise<void> {
      const { conversation } = call;
      const [key, value] = error == null ? ['result', result] : ['error', messageOf(error)];
      const reference = wireOf(call, callId);
      const body = bodyOf(reference, key, value);
      makeRoom();
      const outbox = outboxes.get(conversation) ?? { results: new Set(), delivery: Promise.resolve() };
      outboxes.set(conversation, outbox);
      outbox.results.add({ body, withoutContent: bodyOf(reference, key, REDACTED) });
      undeliveredLength += body.length;
      await deliver(conversation, nowMs() + timeoutMs).catch((failure) =>
        warn(`the guard has not been told a call's result: ${messageOf(failure)}`),
      );
    },

    async approval({ callId, ...answer }: GuardApproval): Promise<void> {
      try {
        await ask('approval', answer.conversation, JSON.stringify(wireOf(answer, callId)));
      } catch (error) {
        throw new Error(`the guard did not record the approval: ${messageOf(error)}`);
      }
    },
  };
}

/** A value that JSON cannot hold whole is sent as hidden, so that a rule which reads it cannot pass on a part of it. */
function bodyOf(fields: object, key: string, value: unknown): string {
  const writer = written(value);
  return `${JSON.stringify(fields).slice(0, -1)},"${key}":${writer.whole ? writer.text : `"${REDACTED}"`}}`;
}

function decisionIn(reply: unknown): GuardDecision {
  const { decision, reason, findings } = (reply ?? {}) as Partial<GuardDecision>;
  const isExplained = (decision === 'ask' || decision === 'deny') && typeof reason === 'string';
  if (Array.isArray(findings) && decision === 'allow') return { decision, reason: null, findings };
  if (Array.isArray(findings) && isExplained) return { decision, reason, findings };
  throw new Error("the answer is not a decision, so the url may not be a trailcheck service's");
}

const isOutage = (error: unknown): boolean => error instanceof RequestFailure && error.isOutage;
