import { randomUUID } from 'node:crypto';
import { AckPolicy, DeliverPolicy, type JsMsg } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import { linkedController, sleep } from '../../util/async.js';
import { retry } from '../../util/retry.js';
import { pull } from './pull.js';
import type { Envelope, Stream } from './stream.js';

const STALLED_MS = 5000;
const ABANDONED_AFTER_MS = 30_000;
const RESTART_MS = 250;

/**
 * Reads the envelopes under some subjects, each once and in order. It keeps its own offset and acknowledges nothing: after
 * any trouble it asks for a new consumer, which starts where the last one stopped.
 */
export class OrderedConsumer<Label extends object> {
  #consumer: string | undefined;
  #taken = 0;
  #attempt: AbortController | undefined;
  #isTaking = false;

  constructor(
    private readonly stream: Stream<Label>,
    private readonly subjects: readonly string[],
    /** The sequence number of the last envelope taken. */
    private sequence: number,
    /** Covers all the subjects, for a server that takes one filter only. What else it lets through is skipped here. */
    private readonly wideFilter = subjects[0],
  ) {}

  /** Runs until `stop`. Rejects only if `take` does. */
  async run(
    take: (envelope: Envelope<Label>, sequence: number, subject: string) => Promise<void>,
    stop: AbortSignal,
  ): Promise<void> {
    void this.#watchForStalls(stop);
    do {
      for await (const message of this.#messages(stop)) {
        if (stop.aborted || message.info.deliverySequence !== this.#taken + 1) break;
        this.#isTaking = true;
        const isWanted = message.seq > this.sequence && this.subjects.includes(message.subject);
        const envelope = isWanted && (await retry(() => this.stream.unpack(message.data), stop).catch(() => undefined));
        if (stop.aborted) break;
        if (envelope) await take(envelope, message.seq, message.subject);
        this.sequence = Math.max(this.sequence, message.seq);
        this.#taken++;
        this.#isTaking = false;
      }
    } while (await sleep(RESTART_MS, stop));
  }

  /** Waits until all that the consumer's server held at the call has been taken. False if that cannot be told. */
  async catchUp(stop: AbortSignal): Promise<boolean> {
    const consumer = this.#consumer;
    const { consumers } = this.stream.broker.manager;
    const info = consumer && (await consumers.info(this.stream.name, consumer).catch(() => undefined));
    let [taken, takenMs] = [this.#taken, Date.now()];
    // A new consumer counts its messages from 1 again, so the target holds only for this one.
    while (info && consumer === this.#consumer) {
      if (this.#taken >= info.delivered.consumer_seq + info.num_pending) return true;
      if (this.#taken > taken || this.#isTaking) [taken, takenMs] = [this.#taken, Date.now()];
      // The last messages may have been lost on the way, with no later one to show the gap.
      if (Date.now() - takenMs > STALLED_MS) this.#attempt?.abort();
      if (!(await sleep(20, stop))) break;
    }
    return false;
  }

  async #watchForStalls(stop: AbortSignal): Promise<void> {
    for (let seen = -1; await sleep(STALLED_MS, stop); seen = this.sequence) {
      if (seen === this.sequence) await this.catchUp(stop);
    }
  }

  async *#messages(stop: AbortSignal): AsyncGenerator<JsMsg> {
    const { js, manager, takesSeveralFilters } = this.stream.broker;
    const name = randomUUID();
    const attempt = linkedController(stop);
    try {
      const info = await manager.consumers.add(this.stream.name, {
        name,
        ...(takesSeveralFilters ? { filter_subjects: [...this.subjects] } : { filter_subject: this.wideFilter }),
        deliver_policy: DeliverPolicy.StartSequence,
        opt_start_seq: Math.max(this.sequence, 0) + 1,
        ack_policy: AckPolicy.None,
        inactive_threshold: nanos(ABANDONED_AFTER_MS),
        mem_storage: true,
        num_replicas: 1,
      });
      [this.#consumer, this.#taken, this.#attempt] = [name, 0, attempt];
      yield* pull(js.consumers.getConsumerFromInfo(info), attempt.signal);
    } catch {
      // The server is away, or has forgotten the consumer. Either way a new one is the remedy.
    } finally {
      this.#consumer = undefined;
      attempt.abort();
      manager.consumers.delete(this.stream.name, name).catch(() => {});
    }
  }
}
