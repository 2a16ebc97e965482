/** Request and reply with the node that grades a partition, for what only that node may do. Both are JSON. */

import { messageOf, Overloaded } from '../../util/errors.js';
import type { Broker } from './broker.js';

type Reply<T> = { readonly value: T } | { readonly error: string };

export class OwnerRequests<Request, Value> {
  constructor(
    private readonly broker: Broker,
    /** A token of the subject, and the word for it in errors. */
    private readonly name: string,
    private readonly timeoutMs: number,
  ) {}

  /** Throws `Overloaded` if the partition has no owner just now, or its owner failed. */
  async ask(partition: number, request: Request): Promise<Value> {
    const reply = await this.broker.connection
      .request(this.broker.subject(this.name, partition), JSON.stringify(request), { timeout: this.timeoutMs })
      .then(
        (message) => message.json<Reply<Value>>(),
        (error: unknown) => ({ error: messageOf(error) }),
      );
    if ('error' in reply)
      throw new Overloaded('unavailable', `the ${this.name} did not finish; ask again: ${reply.error}`);
    return reply.value;
  }

  /** Answers for these partitions until `stop`. A former owner may still be asked, so `answer` must go through the log. */
  serve(partitions: readonly number[], answer: (request: Request) => Promise<Value>, stop: AbortSignal): void {
    for (const partition of stop.aborted ? [] : partitions) {
      const subscription = this.broker.connection.subscribe(this.broker.subject(this.name, partition), {
        callback: (error, message) => {
          if (error) return;
          void (async (): Promise<Reply<Value>> => ({ value: await answer(message.json<Request>()) }))()
            .catch((cause: unknown) => ({ error: messageOf(cause) }))
            .then((reply) => message.respond(JSON.stringify(reply)))
            .catch(() => {});
        },
      });
      stop.addEventListener('abort', () => subscription.unsubscribe());
    }
  }
}
