import { AckPolicy, type ConsumerInfo, DeliverPolicy, type JsMsg } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Backlog, Queue, QueueLimit } from '../../contracts/outbox.js';
import { linkedController, Notifier, sleep } from '../../util/async.js';
import { retry } from '../../util/retry.js';
import { pull } from './pull.js';
import type { Envelope, Stream, StreamStats } from './stream.js';

const MAX_HELD_BYTES = 2 ** 23;
const MAX_UNACKNOWLEDGED = 4096;
const RESTART_MS = 250;
const EMPTY: Backlog = { items: 0, bytes: 0, oldestMs: null };

export interface QueueOptions<Label extends object, T> {
  readonly stream: Stream<Label>;
  readonly subject: string;
  readonly name: string;
  /** One item is out at a time, in the whole cluster, which keeps them in order. */
  readonly ordered: boolean;
  readonly leaseMs: number;
  readonly retentionMs: number;
  readonly limit: QueueLimit;
  onDrop(items: number): void;
  /** Gives the envelope that one stands for, or undefined if this queue is to pass over it. */
  resolve?(envelope: Envelope<Label>): Promise<Envelope<Label> | undefined>;
  itemOf(envelope: Envelope<Label>): T;
}

interface Held<T> {
  readonly message: JsMsg;
  readonly item: T;
  readonly bytes: number;
}

interface Measure {
  readonly info: ConsumerInfo;
  readonly whole: StreamStats;
}

/**
 * JetStream does not say what its limits drop. This takes the messages by which the stream's start has overtaken a queue,
 * and the share of the messages ahead of the queue that are its own.
 */
function droppedBetween(before: Measure, now: Measure): number {
  const nextOf = ({ info, whole }: Measure): number => Math.max(whole.first, info.delivered.stream_seq + 1);
  const aheadOf = (measure: Measure): number => Math.max(0, measure.whole.last + 1 - nextOf(measure));
  const share = Math.min(1, (before.info.num_pending + now.info.num_pending) / (aheadOf(before) + aheadOf(now)) || 0);
  const delivered = now.info.delivered.consumer_seq - before.info.delivered.consumer_seq;
  return Math.round(share * Math.max(0, now.whole.first - nextOf(before))) - Math.max(0, delivered);
}

/** An exporter's queue as a durable consumer that all nodes read from. What a node takes and does not finish comes back. */
export class SharedQueue<Label extends object, T> implements Queue<T> {
  readonly #held = new Map<number, Held<T>>();
  #heldBytes = 0;
  readonly #changed = new Notifier();
  #pulling: AbortSignal | undefined;
  #attempt: AbortController | undefined;
  #awakeMs = 0;
  #waiting = EMPTY;
  #excess = 0;
  #measured: Measure | undefined;

  constructor(private readonly options: QueueOptions<Label, T>) {}

  /** A consumer that is new starts at the end of its subject. */
  async ensure(): Promise<void> {
    const { stream, subject, name, ordered, leaseMs, retentionMs } = this.options;
    const { consumers } = stream.broker.manager;
    await consumers.info(stream.name, name).catch(() =>
      consumers.add(stream.name, {
        durable_name: name,
        filter_subject: subject,
        deliver_policy: DeliverPolicy.New,
        ack_policy: AckPolicy.Explicit,
        ack_wait: nanos(leaseMs),
        max_ack_pending: ordered ? 1 : MAX_UNACKNOWLEDGED,
        inactive_threshold: nanos(Math.max(retentionMs, 86_400_000)),
      }),
    );
  }

  async peek(
    limit: { readonly items: number; readonly bytes: number },
    stop: AbortSignal,
  ): ReturnType<Queue<T>['peek']> {
    if (this.#pulling !== stop) void this.#consume(stop);
    while (!stop.aborted) {
      this.#keepAlive(false);
      this.#dropExcess();
      const batch: Held<T>[] = [];
      let bytes = 0;
      for (const held of this.#held.values()) {
        bytes += held.bytes;
        if (batch.length > 0 && (bytes > limit.bytes || batch.length >= limit.items)) break;
        batch.push(held);
      }
      if (batch.length > 0) return { items: batch.map(({ item }) => item), done: async () => this.#finish(batch) };
      await this.#changed.wait(stop);
    }
    return undefined;
  }

  /** The leader reports the whole cluster's backlog and the other nodes none, so that their metrics add up. */
  backlog(): Backlog {
    return this.#waiting;
  }

  /** `streams` has each stream's figures, by its name. */
  async measure(isLeader: boolean, streams: ReadonlyMap<string, StreamStats>): Promise<void> {
    const { stream, name, limit } = this.options;
    const whole = streams.get(stream.name) as StreamStats;
    const info = await stream.broker.manager.consumers.info(stream.name, name);
    const dropped = droppedBetween(this.#measured ?? { info, whole: { ...whole, first: 0 } }, { info, whole });
    this.#measured = { info, whole };
    if (isLeader && dropped > 0) this.options.onDrop(dropped);
    const items = info.num_pending + info.num_ack_pending;
    // JetStream counts a consumer's items, and not their bytes.
    const itemBytes = whole.messages ? whole.bytes / whole.messages : 1;
    this.#excess = isLeader
      ? items - Math.max(1, 'items' in limit ? limit.items : Math.floor(limit.bytes / itemBytes))
      : 0;
    const [oldest] = this.#held.values();
    const oldestMs = items > 0 ? (oldest?.message.time.getTime() ?? this.#waiting.oldestMs ?? Date.now()) : null;
    this.#waiting = isLeader ? { items, bytes: Math.round(items * itemBytes), oldestMs } : EMPTY;
  }

  async #consume(stop: AbortSignal): Promise<void> {
    const { stream, name, leaseMs, itemOf, resolve } = this.options;
    this.#pulling = stop;
    this.#awakeMs = performance.now();
    const timer = setInterval(() => this.#keepAlive(true), leaseMs / 5);
    do {
      const attempt = linkedController(stop);
      this.#attempt = attempt;
      const { signal } = attempt;
      try {
        for await (const message of pull(await stream.broker.js.consumers.get(stream.name, name), signal)) {
          const envelope = await retry(async () => {
            const unpacked = await stream.unpack(message.data);
            return unpacked && resolve ? resolve(unpacked) : unpacked;
          }, signal);
          this.#keepAlive(false);
          if (signal.aborted) break;
          if (envelope) this.#hold({ message, item: itemOf(envelope), bytes: envelope.body.length });
          else message.term();
          while (this.#heldBytes > MAX_HELD_BYTES && !signal.aborted) await this.#changed.wait(signal);
        }
      } catch {
        // NATS is away. What was out comes back by itself.
      }
      attempt.abort();
    } while (await sleep(RESTART_MS, stop));
    clearInterval(timer);
    this.#forget();
  }

  /**
   * Tells JetStream that this node is still working on the items that it holds. After a pause, another node may have
   * sent them, and later ones too. This node then drops all that it holds or is fetching.
   */
  #keepAlive(shouldSend: boolean): void {
    const pausedMs = performance.now() - this.#awakeMs;
    if (pausedMs > this.options.leaseMs * 0.8 || !this.options.stream.broker.isConnected) this.#forget();
    else if (!shouldSend) return;
    this.#awakeMs = performance.now();
    for (const { message } of this.#held.values()) message.working();
  }

  #forget(): void {
    this.#attempt?.abort();
    this.#held.clear();
    this.#heldBytes = 0;
    this.#changed.notify();
  }

  #hold(held: Held<T>): void {
    this.#heldBytes += held.bytes - (this.#held.get(held.message.seq)?.bytes ?? 0);
    this.#held.set(held.message.seq, held);
    this.#dropExcess();
    this.#changed.notify();
  }

  #dropExcess(): void {
    if (this.#excess <= 0) return;
    const oldest = [...this.#held.values()].slice(0, this.#excess);
    this.#excess -= oldest.length;
    this.#finish(oldest);
    if (oldest.length > 0) this.options.onDrop(oldest.length);
  }

  #finish(batch: readonly Held<T>[]): void {
    for (const { message } of batch) {
      this.#heldBytes -= this.#held.get(message.seq)?.bytes ?? 0;
      this.#held.delete(message.seq);
      message.ack();
    }
    this.#changed.notify();
  }
}
