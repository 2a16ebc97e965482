/** Posts JSON to the guard's routes. A hook starts a process for each call, so this loads as little as it can. */

import type { Agent, IncomingMessage } from 'node:http';

const MAX_REPLY_LENGTH = 4_194_304;
/** A larger request may itself be why the service hung up or was slow. */
const ORDINARY_REQUEST_LENGTH = 1_048_576;
/** These say that the service, or a proxy in front of it, can take no request now. A 500 may be this request's doing. */
const UNAVAILABLE_STATUSES = [429, 502, 503, 504];

export class RequestFailure extends Error {
  constructor(
    message: string,
    /** The service is down, overloaded or slow, whatever it is asked. Asking again later may work. */
    readonly isOutage: boolean,
  ) {
    super(message);
  }
}

class StaleSocket extends Error {}

/** Redirects are not followed, so the token goes to `url` alone. Idle sockets do not keep the process alive. */
export class Connection {
  readonly #base: URL;
  readonly #token: string | undefined;
  readonly #request: typeof import('node:http').request;
  readonly #agent: Agent;

  constructor(url: string, token: string | undefined) {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new TypeError("the guard's url must be the service's, such as http://127.0.0.1:4318");
    }
    this.#base = new URL(url.replace(/\/?$/, '/'));
    if (this.#base.username || this.#base.password) throw new TypeError("give the guard's token apart from its url");
    this.#token = token?.trim() || undefined;
    if (/[^!-~]/.test(this.#token ?? '')) throw new TypeError("the guard's token holds a character that no token has");
    // An `import` of node:http would read all of its exports, and on newer versions of Node that loads `fetch` too.
    const { request, Agent } =
      this.#base.protocol === 'https:' ? process.getBuiltinModule('node:https') : process.getBuiltinModule('node:http');
    this.#request = request;
    this.#agent = new Agent({ keepAlive: true });
  }

  /** Gives the reply's JSON, if it has any. `deadlineMs` is on the clock of `nowMs`. */
  async post(route: string, body: string, deadlineMs: number): Promise<unknown> {
    const { status, text } = await this.#send(route, body, deadlineMs);
    const reply = parse(text);
    if (status >= 200 && status < 300) return reply;
    const message = `the service answered with status ${status}${this.#explanation(status, reply)}`;
    throw new RequestFailure(message, UNAVAILABLE_STATUSES.includes(status));
  }

  #explanation(status: number, reply: unknown): string {
    if (status === 401) return this.#token ? ': it refused the token' : ': it needs its ingest token';
    if (status < 400) return ': redirects are not followed';
    const message = (reply as { message?: unknown } | null | undefined)?.message;
    if (typeof message !== 'string') return '';
    return `: ${(this.#token ? message.replaceAll(this.#token, '[token]') : message).slice(0, 300)}`;
  }

  async #send(route: string, body: string, deadlineMs: number): Promise<Reply> {
    for (;;) {
      try {
        return await this.#sendOnce(route, body, deadlineMs);
      } catch (error) {
        // The service may close an idle socket just as it is used. It counts a repeated request once.
        if (!(error instanceof StaleSocket)) throw error;
      }
    }
  }

  #sendOnce(route: string, body: string, deadlineMs: number): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const request = this.#request(new URL(`api/v1/guard/${route}`, this.#base), {
        method: 'POST',
        agent: this.#agent,
        headers: { 'content-type': 'application/json', ...(this.#token && { authorization: `Bearer ${this.#token}` }) },
      });
      let isConnected = false;
      request.once('socket', (socket) => {
        isConnected = request.reusedSocket;
        if (!isConnected)
          socket.once('connect', () => {
            isConnected = true;
          });
      });
      const stop = (error: Error): void => {
        clearTimeout(timer);
        reject(error);
        request.destroy();
      };
      const fail = (message: string): void =>
        stop(new RequestFailure(message, !isConnected || body.length <= ORDINARY_REQUEST_LENGTH));
      const timer = setTimeout(() => fail('the service did not answer in time'), Math.max(deadlineMs - nowMs(), 1));
      request.on('error', ({ code, message }: NodeJS.ErrnoException) => {
        if (request.reusedSocket && (code === 'ECONNRESET' || code === 'EPIPE')) stop(new StaleSocket());
        else fail(`the service cannot be reached (${code ?? message})`);
      });
      request.on('response', (response: IncomingMessage) => {
        let text = '';
        response.setEncoding('utf8').on('data', (chunk: string) => {
          text += chunk;
          if (text.length > MAX_REPLY_LENGTH) stop(new RequestFailure("the service's answer is too long", false));
        });
        response.on('error', () => fail("the service's answer was cut off"));
        response.on('end', () => {
          clearTimeout(timer);
          resolve({ status: response.statusCode ?? 0, text });
          // A service may refuse a request before it has read it all.
          if (!request.writableFinished) request.destroy();
        });
      });
      request.end(body);
    });
  }
}

interface Reply {
  readonly status: number;
  readonly text: string;
}

/** A monotonic clock that, unlike `performance`, needs no module loaded. */
export const nowMs = (): number => process.uptime() * 1000;

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
