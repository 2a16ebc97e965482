import { z } from 'zod';
import { tryParseJson } from '../../../processors/json/text.js';
import type { RuleInfo } from '../../../processors/model/verdict.js';
import type { Alert } from '../../../processors/publishing/notices.js';
import type { TrajectoryView } from '../../../processors/views/types.js';
import { messageOf, UserError } from '../../util/errors.js';
import {
  type FindingsPage,
  findingsPage,
  type ReviewReply,
  type ReviewRequest,
  reviewReply,
} from './finding-schemas.js';
import { serverEvents } from './read-events.js';
import * as views from './view-schemas.js';

const TOKEN_VARIABLES = { read: 'TRAILCHECK_READ_TOKEN', review: 'TRAILCHECK_REVIEW_TOKEN' } as const;
/** A request fails after this long without data, which is three of the event stream's heartbeats. */
const IDLE_TIMEOUT_MS = 45_000;
const PAGE_SIZE = 200;

const rulesSchema = z.object({ rules: z.array(z.object({ ruleset: z.string(), rule: z.string(), mode: views.mode })) });
const pageSchema = z.object({ trajectories: z.array(z.object({ trace_ids: z.array(z.string()) })), next: views.text });
const refusalSchema = z.object({ message: z.string() });

type Role = keyof typeof TOKEN_VARIABLES;

function tokenOf(role: Role): string | undefined {
  const token = process.env[TOKEN_VARIABLES[role]]?.trim();
  if (/[^!-~]/.test(token ?? '')) throw new UserError(`${TOKEN_VARIABLES[role]} holds a character that no token has`);
  return token || undefined;
}

function adviceOn(cause: unknown): string {
  const { code, name } = (cause ?? {}) as Partial<NodeJS.ErrnoException>;
  if (code === 'ECONNREFUSED') return '; is `trailcheck serve` running, and on this port?';
  return name === 'HTTPParserError' ? "; is this the service's gRPC port, and not its HTTP port?" : '';
}

/** The service is down or overloaded, so trying again may help. */
export class Unreachable extends UserError {}

/** Talks to a running service through its API. Redirects are not followed, so the token goes to `url` alone. */
export class ServiceClient {
  readonly base: URL;
  /** The review token can also read. */
  readonly #tokens = { read: tokenOf('read') ?? tokenOf('review'), review: tokenOf('review') };

  constructor(url: string) {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new UserError("expected the service's URL, such as http://127.0.0.1:4318");
    }
    this.base = new URL(url.replace(/\/?$/, '/'));
    if (this.base.username || this.base.password)
      throw new UserError(`give the token in ${TOKEN_VARIABLES.read}, not in the URL`);
  }

  async rules(): Promise<Pick<RuleInfo, 'ruleset' | 'id' | 'mode'>[]> {
    const { rules } = (await this.#json('rules', rulesSchema)) ?? this.#notTrailcheck();
    return rules.map(({ ruleset, rule, mode }) => ({ ruleset, id: rule, mode }));
  }

  /** Newest runs come first. One that is erased or expires meanwhile is left out. */
  async *trajectories(limit: number): AsyncGenerator<TrajectoryView> {
    const query = new URLSearchParams();
    for (let left = limit; left > 0; ) {
      query.set('limit', `${Math.min(left, PAGE_SIZE)}`);
      const { trajectories, next } = (await this.#json(`trajectories?${query}`, pageSchema)) ?? this.#notTrailcheck();
      for (const { trace_ids: traceIds } of trajectories) {
        const view = await this.#json(`trajectories/${encodeURIComponent(traceIds[0] ?? '')}`, views.trajectory);
        if (view) yield view;
      }
      if (next === null) return;
      left -= trajectories.length;
      query.set('cursor', next);
    }
  }

  /** Gives up to `limit` findings, however many requests that takes. `filters` are those of the route. */
  async findings(filters: URLSearchParams, limit: number): Promise<FindingsPage> {
    const query = new URLSearchParams(filters);
    const findings: FindingsPage['findings'] = [];
    for (;;) {
      query.set('limit', `${Math.min(limit - findings.length, PAGE_SIZE)}`);
      const page = (await this.#json(`findings?${query}`, findingsPage)) ?? this.#notTrailcheck();
      findings.push(...page.findings);
      if (page.next === null || findings.length >= limit) return { ...page, findings };
      query.set('cursor', page.next);
    }
  }

  async review(request: ReviewRequest): Promise<ReviewReply> {
    return (await this.#json('findings/review', reviewReply, request)) ?? this.#notTrailcheck();
  }

  /** Yields each alert, from when `onOpen` is called until the connection ends. */
  async *alerts(onOpen: () => void): AsyncGenerator<Alert> {
    const body = (await this.#open('events', 'text/event-stream')) ?? this.#notTrailcheck();
    onOpen();
    for await (const { event, data } of serverEvents(body)) if (event === 'alert') yield this.#parse(data, views.alert);
  }

  async #json<T>(path: string, schema: z.ZodType<T>, review?: ReviewRequest): Promise<T | undefined> {
    const body = await this.#open(path, 'application/json', review);
    let text = '';
    for await (const chunk of body ?? []) text += chunk;
    return body && this.#parse(text, schema);
  }

  /** With a `review`, the request is a POST. Returns undefined if what the path names does not exist. */
  async #open(path: string, type: string, review?: ReviewRequest): Promise<AsyncIterable<string> | undefined> {
    const aborter = new AbortController();
    const idleTimer = setTimeout(() => aborter.abort(new Error('it has stopped answering')), IDLE_TIMEOUT_MS).unref();
    const lost = (error: unknown): never => {
      const cause = (error as Error).cause ?? error;
      throw new Unreachable(`cannot reach ${this.base}: ${messageOf(cause)}${adviceOn(cause)}`);
    };
    const role: Role = review ? 'review' : 'read';
    const token = this.#tokens[role];
    const response = await fetch(new URL(`api/v1/${path}`, this.base), {
      ...(review && { method: 'POST', body: JSON.stringify(review) }),
      headers: {
        accept: type,
        ...(review && { 'content-type': 'application/json' }),
        ...(token && { authorization: `Bearer ${token}` }),
      },
      redirect: 'manual',
      signal: aborter.signal,
    }).catch(lost);
    const { status, body, headers: replied } = response;
    if (status === 200 && body && replied.get('content-type')?.startsWith(type)) {
      return (async function* (): AsyncGenerator<string> {
        try {
          for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
            idleTimer.refresh();
            yield chunk;
          }
        } catch (error) {
          lost(error);
        } finally {
          clearTimeout(idleTimer);
        }
      })();
    }
    const isExplained = status >= 400 && replied.get('content-type')?.startsWith('application/json');
    const cause = isExplained && refusalSchema.safeParse(await response.json().catch(() => null)).data?.message;
    aborter.abort();
    if (status === 404 && !(review && cause)) return undefined;
    // Setting a variable cannot help if the service has no review token at all.
    if (cause && (status === 400 || status === 404 || (status === 403 && review))) throw new UserError(cause);
    if (status === 401 || status === 403) {
      const fault = token ? 'refused the token' : 'needs a token';
      throw new UserError(`${this.base} ${fault}: set ${TOKEN_VARIABLES[role]} to its ${role} token`);
    }
    if (status === 200) this.#notTrailcheck();
    const message = `${this.base} answered with status ${status}${cause ? `: ${cause}` : ''}`;
    throw status === 429 || status >= 500 ? new Unreachable(message) : new UserError(message);
  }

  #parse<T>(text: string, schema: z.ZodType<T>): T {
    return schema.safeParse(tryParseJson(text)).data ?? this.#notTrailcheck();
  }

  #notTrailcheck(): never {
    throw new UserError(`${this.base} does not answer as this version of trailcheck does: give the service's base URL`);
  }
}
