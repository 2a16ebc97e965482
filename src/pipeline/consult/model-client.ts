import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { valueAt } from '../../../processors/json/path.js';
import { stringifyJson, tryParseJson } from '../../../processors/json/text.js';
import { PromptTooLongError } from '../../../processors/rules/consulting/prompt-size.js';
import { RuleError } from '../../../processors/rules/define.js';
import type { ModelAnswer, ModelRequest } from '../../../processors/rules/ports.js';
import { getOrCreate } from '../../../processors/util/lists.js';
import type { Clock } from '../../util/clock.js';
import { backoffMs, retryAfterMs } from '../../util/retry.js';
import { answerIn } from './completion.js';
import type { DailyCalls } from './daily-calls.js';
import { fetchText, type TextReply } from './fetch-text.js';

const MINUTE_MS = 60_000;
const MAX_WAIT_MS = 5 * MINUTE_MS;
const MAX_REPLY_BYTES = 2 ** 20;
const BACKOFF = { firstMs: 1000, maxMs: 30_000 };

interface RateLimit {
  /** When the latest `callsPerMinute` calls were sent, oldest first. */
  readonly sentMs: number[];
  /** No call of the account is sent before this time, which comes from the endpoint's `Retry-After`. */
  notBeforeMs: number;
}

const isTransient = ({ status, text }: TextReply): boolean =>
  status === 408 || status >= 500 || (status === 429 && !text.includes('insufficient_quota'));

function refusal({ status, text }: TextReply): Error {
  const body = tryParseJson(text);
  const [message, type, code] = ['message', 'type', 'code'].map((key) => valueAt(body, ['error', key]));
  // The reply to a bad key quotes a part of that key.
  const detail = typeof message === 'string' && status !== 401 ? `: ${message}` : '';
  // These are llama.cpp's and OpenAI's names for it.
  if (type === 'exceed_context_size_error' || code === 'context_length_exceeded') {
    return new PromptTooLongError(`the run does not fit in the context of the judge's model${detail}`);
  }
  return new RuleError('judge_refused', `the judge's endpoint answered ${status}${detail}`);
}

/** Requests chat completions, within each account's rate limit and daily cap. Identical requests share one reply. */
export class ModelClient {
  readonly #replies = new LRUCache<string, ModelAnswer>({
    maxSize: 2 ** 24,
    sizeCalculation: ({ text }) => text.length + 100,
  });
  readonly #inFlight = new Map<string, Promise<ModelAnswer | null>>();
  readonly #rateLimits = new Map<string, RateLimit>();

  constructor(
    private readonly dailyCalls: DailyCalls,
    private readonly clock: Clock,
  ) {}

  async ask<Result>(request: ModelRequest<Result>): Promise<Result | null> {
    const body = stringifyJson(request.body);
    const key = createHash('sha256').update(`${request.endpoint} ${request.sample} ${body}`).digest('base64');
    const send = (): Promise<ModelAnswer | null> =>
      this.#complete(request, body).finally(() => this.#inFlight.delete(key));
    const answer = this.#replies.get(key) ?? (await getOrCreate(this.#inFlight, key, send));
    if (answer === null) return null;
    const result = request.read(answer);
    this.#replies.set(key, answer);
    return result;
  }

  async #complete(request: ModelRequest<unknown>, body: string): Promise<ModelAnswer | null> {
    const rate = getOrCreate(this.#rateLimits, request.account, () => ({ sentMs: [], notBeforeMs: 0 }));
    for (let failures = 0; ; failures++) {
      if (failures > 0 && rate.notBeforeMs <= this.clock.nowMs()) await this.clock.sleep(backoffMs(failures, BACKOFF));
      this.#refuseLongWait(rate);
      // The call is counted before it waits for the rate limit, so that the daily cap also bounds the queue.
      if (!this.dailyCalls.take(request.account, request.callsPerDay, this.clock.nowMs())) return null;
      await this.#waitForRateLimit(rate, request.callsPerMinute);
      const mayRetry = failures < request.retries;
      const reply = await this.#post(request, body).catch((error: RuleError) => {
        if (!mayRetry || error.reason === 'too_large') throw error;
      });
      if (!reply) continue;
      if (reply.status === 200) return answerIn(reply.text);
      if (!isTransient(reply)) throw refusal(reply);
      const nowMs = this.clock.nowMs();
      const delayMs = retryAfterMs(reply.headers.get('retry-after'), nowMs) ?? 0;
      rate.notBeforeMs = Math.max(rate.notBeforeMs, nowMs + delayMs);
      if (!mayRetry) throw refusal(reply);
    }
  }

  #refuseLongWait({ notBeforeMs }: RateLimit): void {
    const waitMs = notBeforeMs - this.clock.nowMs();
    if (waitMs <= MAX_WAIT_MS) return;
    throw new RuleError('judge_refused', `the judge's endpoint asked for no calls for ${Math.ceil(waitMs / 1000)} s`);
  }

  async #waitForRateLimit(rate: RateLimit, callsPerMinute: number): Promise<void> {
    for (;;) {
      this.#refuseLongWait(rate);
      const freeMs = (rate.sentMs.at(-callsPerMinute) ?? Number.NEGATIVE_INFINITY) + MINUTE_MS;
      const waitMs = Math.max(freeMs, rate.notBeforeMs) - this.clock.nowMs();
      if (waitMs <= 0) break;
      await this.clock.sleep(waitMs);
    }
    if (rate.sentMs.push(this.clock.nowMs()) > callsPerMinute) rate.sentMs.shift();
  }

  #post({ endpoint, headers, timeoutMs }: ModelRequest<unknown>, body: string): Promise<TextReply> {
    const url = new URL(endpoint);
    url.pathname = `${url.pathname.replace(/(?:\/chat\/completions)?\/?$/, '')}/chat/completions`;
    const init = { method: 'POST', headers: { ...headers, 'content-type': 'application/json' }, body };
    return fetchText(url.href, init, { timeoutMs, maxBytes: MAX_REPLY_BYTES });
  }
}
