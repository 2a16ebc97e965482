import { stableId } from '../../../processors/views/verdict-view.js';
import type { ExporterState, Feeds, Outbox, Queue, QueueLimit } from '../../contracts/outbox.js';
import { linkedController } from '../../util/async.js';
import type { Ownership } from './ownership.js';
import { SharedQueue } from './shared-queue.js';
import type { Streams } from './streams.js';

/** The exporters' queues and state, in NATS, for whichever node is delivering. */
export class SharedOutbox implements Outbox {
  readonly queues: Pick<SharedQueue<object, unknown>, 'ensure' | 'measure'>[] = [];

  constructor(
    private readonly streams: Streams,
    private readonly ownership: Ownership,
    private readonly times: { readonly leaseMs: number; readonly retentionMs: number },
  ) {}

  queue<Name extends keyof Feeds>(
    exporter: string,
    feed: Name,
    limit: QueueLimit,
    onDrop: (items: number) => void,
  ): Queue<Feeds[Name]> {
    const { spans, state } = this.streams;
    const common = { ...this.times, name: `${feed}-${stableId(exporter)}`, ordered: feed === 'alerts', limit, onDrop };
    const queue =
      feed === 'received'
        ? new SharedQueue({
            ...common,
            stream: spans,
            subject: spans.subject('*', 'new'),
            async resolve(envelope) {
              const { resend } = envelope.label;
              if (!resend) return envelope;
              return resend.queues.includes(common.name) ? spans.get(resend.sequence) : undefined;
            },
            itemOf: ({ label, body }) => ({ signal: label.signal, body }) as Feeds[Name],
          })
        : new SharedQueue({
            ...common,
            stream: state,
            subject: state.subject(feed),
            itemOf: ({ body }): Feeds[Name] => JSON.parse(body.toString()),
          });
    this.queues.push(queue);
    return queue;
  }

  stateOf(exporter: string): ExporterState {
    const { notes } = this.streams;
    // A bucket allows few characters in its keys, so it gets a hash, and the real key is stored with the value.
    const keyOf = (key: string): string => `${stableId(exporter)}.${stableId(key)}`;
    return {
      async entries() {
        const keys: string[] = [];
        for await (const key of await notes.keys(`${stableId(exporter)}.*`)) keys.push(key);
        const entries = await Promise.all(keys.map((key) => notes.get(key)));
        return new Map(
          entries.flatMap((entry) => (entry?.operation === 'PUT' ? [entry.json<[string, string]>()] : [])),
        );
      },
      set: async (key, value) => void (await notes.put(keyOf(key), JSON.stringify([key, value]))),
      delete: (key) => notes.purge(keyOf(key)),
    };
  }

  async whileLeader(run: (stop: AbortSignal) => Promise<void>, stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      const { leaderLease } = this.ownership;
      if (!leaderLease) {
        await this.ownership.nextChange(stop);
        continue;
      }
      const term = linkedController(stop, leaderLease.signal);
      await run(term.signal);
      term.abort();
    }
  }
}
