/**
 * A JetStream stream of envelopes: a small JSON label, and a body of any size.
 *
 *     label length u32 | label | body
 *
 * An envelope that is too large for one message is cut into chunks. They are published first, under a subject that no
 * consumer follows, and the message that stands for the envelope lists them.
 *
 * JetStream cannot change a message. So to rewrite an envelope is to publish a copy, under `copy.SEQUENCE.TIME`, and
 * then to delete the original.
 *
 * - An envelope keeps the sequence number and the age of its original. `get` finds the copy by that number.
 * - Consumers skip a deleted message silently, and follow no copy. Whoever rewrites must see to those that are behind.
 */

import {
  type ApiError,
  DiscardPolicy,
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamPublishOptions,
  StorageType,
  type StreamInfo,
} from '@nats-io/jetstream';
import { millis, nanos } from '@nats-io/transport-node';
import { type Broker, MAX_MESSAGE_BYTES, REQUEST_TIMEOUT_MS } from './broker.js';

export interface Envelope<Label> {
  readonly label: Label;
  readonly body: Buffer;
}

interface StreamLimits {
  readonly retentionMs: number;
  readonly maxBytes: number;
  readonly replicas: number;
  /** The settings that all nodes must agree on, as text. */
  readonly layout: string;
}

export interface StreamStats {
  readonly first: number;
  readonly last: number;
  /** When the last message was stored; 0 if none has been. */
  readonly lastMs: number;
  readonly messages: number;
  readonly bytes: number;
  /** It is so near its size limit that it may have dropped messages to keep to that. */
  readonly isFull: boolean;
}

interface Message {
  readonly subject: string;
  readonly seq: number;
  readonly time: string;
  readonly data: Buffer;
}

type MessageQuery = { readonly seq: number; readonly next_by_subj?: string } | { readonly last_by_subj: string };

interface Chunked {
  readonly chunks: readonly number[];
}

const CHUNKS_AT_ONCE = 8;
const MAX_DUPLICATE_WINDOW_MS = 120_000;
const FULL_SHARE = 0.9;
const NO_MESSAGE_FOUND = 10_037;
const NO_BODY: Buffer = Buffer.alloc(0);

function wrap(label: unknown, body: Buffer): Buffer {
  const text = Buffer.from(JSON.stringify(label));
  const length = Buffer.allocUnsafe(4);
  length.writeUInt32LE(text.length);
  return Buffer.concat([length, text, body]);
}

function unwrap<Label>(data: Uint8Array): Envelope<Label> {
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
  const bodyAt = 4 + bytes.readUInt32LE(0);
  return { label: JSON.parse(bytes.toString('utf8', 4, bodyAt)), body: bytes.subarray(bodyAt) };
}

function statsOf({ state, config, cluster }: StreamInfo): StreamStats {
  // A server that has lost touch with the others still answers, with what it last knew.
  if (cluster && !cluster.leader && config.num_replicas > 1) throw new Error(`${config.name} has no leader`);
  const isFull = state.bytes + MAX_MESSAGE_BYTES > FULL_SHARE * config.max_bytes;
  return {
    first: state.first_seq,
    last: state.last_seq,
    lastMs: Math.max(0, Date.parse(state.last_ts)),
    messages: state.messages,
    bytes: state.bytes,
    isFull,
  };
}

const hasCode = (error: unknown, code: number): boolean => error instanceof JetStreamApiError && error.code === code;

export class Stream<Label extends object> {
  readonly name: string;
  /** As of the last call of `stats`, it has every message from this time of day on. */
  sinceMs = Date.now();

  constructor(
    readonly broker: Broker,
    private readonly topic: string,
  ) {
    this.name = `${broker.name}_${topic}`;
  }

  subject(...tokens: readonly (string | number)[]): string {
    return this.broker.subject(this.topic, ...tokens);
  }

  /** Creates the stream, or brings its limits up to date. Gives its layout, and its time of creation. */
  async ensure({
    retentionMs,
    maxBytes,
    replicas,
    layout,
  }: StreamLimits): Promise<{ layout: string; created: string }> {
    const { streams } = this.broker.manager;
    const limits = {
      max_age: nanos(retentionMs),
      max_bytes: Math.round(maxBytes),
      duplicate_window: nanos(Math.min(retentionMs, MAX_DUPLICATE_WINDOW_MS)),
    };
    const { config, created } = await streams.info(this.name).catch((error: unknown) => {
      if (!hasCode(error, JetStreamApiCodes.StreamNotFound)) throw error;
      const fixed = { subjects: [this.subject('>')], storage: StorageType.File, discard: DiscardPolicy.Old };
      return streams.add({ name: this.name, description: layout, num_replicas: replicas, ...fixed, ...limits });
    });
    const isStale = config.max_age !== limits.max_age || config.max_bytes !== limits.max_bytes;
    if (config.description === layout && isStale) await streams.update(this.name, limits);
    return { layout: config.description ?? '', created };
  }

  async setLayout(layout: string): Promise<void> {
    await this.broker.manager.streams.update(this.name, { description: layout });
  }

  /** Resolves, with its sequence number, once JetStream has it. */
  async publish(
    subject: string,
    label: Label,
    body = NO_BODY,
    options: Partial<JetStreamPublishOptions> = {},
  ): Promise<number> {
    const { js, maxMessageBytes: chunkBytes } = this.broker;
    let bytes = wrap(label, body);
    if (bytes.length > chunkBytes) {
      const chunks: number[] = [];
      for (let at = 0; at < bytes.length; ) {
        const publishes: Promise<{ seq: number }>[] = [];
        for (; at < bytes.length && publishes.length < CHUNKS_AT_ONCE; at += chunkBytes) {
          publishes.push(js.publish(this.subject('chunks'), bytes.subarray(at, at + chunkBytes)));
        }
        for (const { seq } of await Promise.all(publishes)) chunks.push(seq);
      }
      bytes = wrap({ chunks } satisfies Chunked, NO_BODY);
    }
    return (await js.publish(subject, bytes, options)).seq;
  }

  /** The envelope that a message stands for. Undefined if a chunk of it has expired or been erased. */
  async unpack(data: Uint8Array): Promise<Envelope<Label> | undefined> {
    const envelope = unwrap<Label | Chunked>(data);
    if (!('chunks' in envelope.label)) return envelope as Envelope<Label>;
    const chunks: Uint8Array[] = [];
    for (const seq of envelope.label.chunks) {
      const chunk = await this.#message({ seq });
      if (!chunk) return undefined;
      chunks.push(chunk.data);
    }
    return unwrap(Buffer.concat(chunks));
  }

  async get(seq: number): Promise<Envelope<Label> | undefined> {
    return (await this.#envelope({ seq })) ?? this.#envelope({ last_by_subj: this.subject('copy', seq, '*') });
  }

  /**
   * Replaces an envelope with what `edit` makes of it, or deletes it if that is undefined. `beforeDelete` is called once
   * there is a copy, if the original is still there. Throws if another node rewrites it meanwhile; it may be repeated.
   */
  async rewrite(
    seq: number,
    edit: (envelope: Envelope<Label>) => Envelope<Label> | undefined,
    beforeDelete?: (subject: string, label: Label) => Promise<unknown>,
  ): Promise<void> {
    const original = await this.#message({ seq });
    const copy = await this.#message({ last_by_subj: this.subject('copy', seq, '*') });
    const current = copy ?? original;
    if (!current) return;
    const envelope = await this.unpack(current.data);
    const edited = envelope && edit(envelope);
    const subject = copy?.subject ?? this.subject('copy', seq, Date.parse(current.time));
    const expect = { lastSubjectSequence: copy?.seq ?? 0 };
    const keptFrom = edited ? await this.publish(subject, edited.label, edited.body, { expect }) : current.seq + 1;
    if (original && edited) await beforeDelete?.(original.subject, edited.label);
    if (original) await this.#delete(original);
    if (copy) await this.#deleteBefore(keptFrom, subject);
  }

  /** Deletes every envelope under a subject. */
  deleteAll(subject: string): Promise<void> {
    return this.#deleteBefore(Number.POSITIVE_INFINITY, subject);
  }

  /** Gives each exporter's queue, with the sequence number up to which it has finished everything. */
  async durableConsumers(): Promise<{ name: string; doneUpTo: number }[]> {
    const durable: { name: string; doneUpTo: number }[] = [];
    for await (const { config, name, ack_floor, delivered, num_ack_pending } of this.broker.manager.consumers.list(
      this.name,
    )) {
      if (config.durable_name)
        durable.push({ name, doneUpTo: (num_ack_pending > 0 ? ack_floor : delivered).stream_seq });
    }
    return durable;
  }

  async stats(): Promise<StreamStats> {
    const info = await this.broker.manager.streams.info(this.name);
    const stats = statsOf(info);
    if (stats.first <= 1) this.sinceMs = Date.parse(info.created);
    else this.sinceMs = stats.messages > 0 ? Date.parse(info.state.first_ts) : Date.now();
    return stats;
  }

  /** Like `stats`, but `first` counts a rewritten envelope as in its old place. With `deletes`, expired ones are deleted. */
  async followLimits(deletes: boolean): Promise<StreamStats> {
    const info = await this.broker.manager.streams.info(this.name, { subjects_filter: this.subject('copy', '>') });
    const stats = statsOf(info);
    const { first, isFull } = stats;
    const oldestMs = Date.now() - millis(info.config.max_age);
    let before = first;
    for (const subject of Object.keys(info.state.subjects ?? {})) {
      const [seq = 0, storedMs = 0] = subject.split('.').slice(-2).map(Number);
      if (seq >= first) continue;
      if (!isFull && storedMs > oldestMs) before = Math.min(before, seq);
      else if (deletes) await this.deleteAll(subject);
    }
    return { ...stats, first: before };
  }

  async #deleteBefore(seq: number, subject: string): Promise<void> {
    const oldest = (): Promise<Message | undefined> => this.#message({ seq: 1, next_by_subj: subject });
    for (let message = await oldest(); message && message.seq < seq; message = await oldest())
      await this.#delete(message);
  }

  /** The servers overwrite it in the stream. Their replication logs keep it until they are compacted. */
  async #delete(message: Message): Promise<void> {
    const { label } = unwrap<Label | Chunked>(message.data);
    for (const seq of [...('chunks' in label ? label.chunks : []), message.seq]) {
      await this.broker.manager.streams.deleteMessage(this.name, seq, true).catch(async (error: unknown) => {
        if (await this.#message({ seq })) throw error;
      });
    }
  }

  async #envelope(query: MessageQuery): Promise<Envelope<Label> | undefined> {
    const message = await this.#message(query);
    return message && this.unpack(message.data);
  }

  /** The client has a call for this, but decodes the base64 of its reply in JavaScript, a byte at a time. */
  async #message(query: MessageQuery): Promise<Message | undefined> {
    const subject = `$JS.API.STREAM.MSG.GET.${this.name}`;
    const reply = await this.broker.connection.request(subject, JSON.stringify(query), { timeout: REQUEST_TIMEOUT_MS });
    const { message, error } = reply.json<{ message: Omit<Message, 'data'> & { data: string }; error?: ApiError }>();
    if (error?.err_code === NO_MESSAGE_FOUND) return undefined;
    if (error) throw new JetStreamApiError(error);
    return { ...message, data: Buffer.from(message.data, 'base64') };
  }
}
