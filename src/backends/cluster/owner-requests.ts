/**
 * Request and reply with the node that grades a partition, for what only that node may do. Both are JSON. A request is cut
 * into messages that fit NATS's payload limit, each after a line with the request's id and size. The last asks for the reply.
 */

import { randomUUID } from 'node:crypto';
import type { Msg } from '@nats-io/transport-node';
import { LRUCache } from 'lru-cache';
import { parseJson, stringifyJson } from '../../../processors/json/text.js';
import { messageOf, Overloaded, UserError } from '../../util/errors.js';
import type { Broker } from './broker.js';

/** A sender that dies leaves its request unfinished. */
const MAX_UNFINISHED = 256;

type Reply<T> = { readonly value: T } | { readonly error: string; readonly isUserError?: boolean };

export class OwnerRequests<Request, Value> {
  readonly #unfinished = new LRUCache<string, Buffer[]>({ max: MAX_UNFINISHED });

  constructor(
    private readonly broker: Broker,
    /** A token of the subject, and the word for it in errors. */
    private readonly name: string,
    private readonly timeoutMs: number,
  ) {}

  /** Throws the owner's `UserError`. Throws `Overloaded` if the partition has no owner just now, or its owner failed. */
  async ask(partition: number, request: Request): Promise<Value> {
    const reply = await this.#send(this.broker.subject(this.name, partition), Buffer.from(stringifyJson(request))).then(
      (message) => message.json<Reply<Value>>(),
      (error: unknown): Reply<Value> => ({ error: messageOf(error) }),
    );
    if ('value' in reply) return reply.value;
    if (reply.isUserError) throw new UserError(reply.error);
    throw new Overloaded('unavailable', `the ${this.name} did not finish; ask again: ${reply.error}`);
  }

  /** Answers for these partitions until `stop`. A former owner may still be asked, so `answer` must go through the log. */
  serve(partitions: readonly number[], answer: (request: Request) => Promise<Value>, stop: AbortSignal): void {
    for (const partition of stop.aborted ? [] : partitions) {
      const subscription = this.broker.connection.subscribe(this.broker.subject(this.name, partition), {
        callback: (error, message) => {
          if (!error) this.#receive(message, answer).catch(() => {});
        },
      });
      stop.addEventListener('abort', () => subscription.unsubscribe());
    }
  }

  async #send(subject: string, bytes: Buffer): Promise<Msg> {
    const { connection, isConnected, maxMessageBytes } = this.broker;
    // The client would keep it, and send it long after its caller has given up.
    if (!isConnected) throw new Error('NATS is unreachable');
    const head = Buffer.from(`${randomUUID()} ${bytes.length}\n`);
    for (let at = 0; ; at += maxMessageBytes) {
      const message = Buffer.concat([head, bytes.subarray(at, at + maxMessageBytes)]);
      if (at + maxMessageBytes >= bytes.length)
        return connection.request(subject, message, { timeout: this.timeoutMs });
      connection.publish(subject, message);
    }
  }

  async #receive(message: Msg, answer: (request: Request) => Promise<Value>): Promise<void> {
    const data = Buffer.from(message.data);
    const head = data.toString('latin1', 0, data.indexOf('\n'));
    const parts = [...(this.#unfinished.get(head) ?? []), data.subarray(head.length + 1)];
    this.#unfinished.set(head, message.reply ? undefined : parts);
    if (!message.reply) return;
    let reply: Reply<Value>;
    try {
      const bytes = Buffer.concat(parts);
      if (!head.endsWith(` ${bytes.length}`)) throw new Error('a part of the request was lost');
      reply = { value: await answer(parseJson(bytes.toString()) as Request) };
    } catch (error) {
      reply = { error: messageOf(error), isUserError: error instanceof UserError };
    }
    message.respond(JSON.stringify(reply));
  }
}
