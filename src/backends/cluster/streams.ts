/**
 * What a cluster keeps in NATS, each under `cluster.name`:
 *
 * | subject                   | an envelope is                                                       |
 * |---------------------------|----------------------------------------------------------------------|
 * | spans.PARTITION.new       | one partition's share of a request                                   |
 * | spans.PARTITION.relayed   | from format 1 only: a copy of one trace's spans                      |
 * | spans.all.barrier         | nothing: it lets every partition's position reach the stream's end   |
 * | spans.guard.records.KEY   | a record of the guard, in the conversation with that key             |
 * | state.log                 | a claim on partitions, a commit's changes or its seal, or a review   |
 * | state.alerts, evaluations | a notice for the exporters                                           |
 */

import { randomBytes } from 'node:crypto';
import { type KV, Kvm } from '@nats-io/kv';
import type { ClusterConfig } from '../../loading/config/cluster.js';
import type { Signal } from '../../otlp/batch.js';
import { messageOf, UserError } from '../../util/errors.js';
import { retry } from '../../util/retry.js';
import type { StorageLimits } from '../storage/expiry.js';
import type { Broker } from './broker.js';
import { type RelayedHandover, upgradeStreams } from './format-1.js';
import type { LogLabel } from './log.js';
import { Stream } from './stream.js';

/** The format of the subjects and envelopes. A new one needs a way to read the earlier ones. */
const FORMAT = 2;
const SPANS_SHARE = 0.75;
const KEY_BYTES = 16;
/** A NATS cluster that has just started takes a while to elect its leaders. */
const SETUP_TIMEOUT_MS = 20_000;

export interface SpansLabel {
  readonly signal: Signal;
  readonly handover?: RelayedHandover;
  /** This is a barrier that a guard's check waits for. */
  readonly isUrgent?: true;
  /** This has no body. It stands for an envelope that an erasure rewrote before these exporters' queues had got to it. */
  readonly resend?: { readonly sequence: number; readonly queues: readonly string[] };
}

export interface Streams {
  readonly spans: Stream<SpansLabel>;
  readonly state: Stream<LogLabel>;
  /** Its keys expire after one lease. */
  readonly leases: KV;
  readonly notes: KV;
  /** Differs once the streams have been deleted and made again, which starts their sequence numbers over. */
  readonly identity: string;
  /** The cluster's secret, with which the groups of quotas are hashed. */
  readonly key: string;
}

export const spansStream = (broker: Broker): Stream<SpansLabel> => new Stream(broker, 'spans');
export const barrierSubject = (spans: Stream<SpansLabel>): string => spans.subject('all', 'barrier');
export const recordsSubject = (spans: Stream<SpansLabel>, key: string): string =>
  spans.subject('guard', 'records', key);

/** Creates whatever is missing. Throws `UserError`. */
export async function ensureStreams(broker: Broker, config: ClusterConfig, storage: StorageLimits): Promise<Streams> {
  const replicas = config.replicas ?? (broker.connection.info?.cluster ? 3 : 1);
  const layoutIn = (format: number): string =>
    `format ${format}, ${config.partitions} partitions, lease ${config.leaseMs}ms`;
  const layout = layoutIn(FORMAT);
  const limits = (share: number): Parameters<Stream<object>['ensure']>[0] => ({
    retentionMs: storage.retentionMs,
    maxBytes: storage.maxBytes * share,
    replicas,
    layout,
  });
  const ensure = async (): Promise<Streams | UserError> => {
    const [spans, state] = [spansStream(broker), new Stream<LogLabel>(broker, 'state')];
    const found = await spans.ensure(limits(SPANS_SHARE));
    const format = Number(/^format (\d+)/.exec(found.layout)?.[1]);
    if (format > FORMAT) {
      return new UserError(
        `cluster: ${spans.name} has format ${format}, and this trailcheck reads up to format ${FORMAT}; upgrade trailcheck`,
      );
    }
    if (found.layout === layoutIn(1)) {
      await state.ensure({ ...limits(1 - SPANS_SHARE), layout: found.layout });
      const refusal = await upgradeStreams(spans, state, layout);
      return refusal ?? ensure();
    }
    if (found.layout !== layout) {
      return new UserError(
        `cluster: ${spans.name} has "${found.layout}", and this node "${layoutIn(format || FORMAT)}"; match it, or set another cluster.name`,
      );
    }
    await state.ensure(limits(1 - SPANS_SHARE));
    const buckets = new Kvm(broker.js);
    // Reads go to the leader: a replica could answer with a lease that has since changed hands.
    const bucket = { replicas, history: 1, allow_direct: false };
    const leases = await buckets.create(`${config.name}_leases`, { ...bucket, ttl: config.leaseMs });
    const notes = await buckets.create(`${config.name}_notes`, bucket);
    const agreed = (name: string, proposal: string): Promise<string | undefined> =>
      notes.create(name, proposal).then(
        () => proposal,
        async () => (await notes.get(name))?.string(),
      );
    const identity = await agreed('identity', found.created);
    const key = await agreed('key', randomBytes(KEY_BYTES).toString('hex'));
    if (!identity || !key) throw new Error('the notes bucket does not answer');
    return { spans, state, leases, notes, identity, key };
  };

  if (!broker.connection.info?.jetstream) throw new UserError('cluster: the NATS server has JetStream turned off');
  const streams = await retry(ensure, AbortSignal.timeout(SETUP_TIMEOUT_MS)).catch((error: unknown) => {
    const advice = /insufficient|no suitable peers/.test(messageOf(error))
      ? '; each server needs room for storage.max_size, and there must be cluster.replicas of them'
      : '';
    return new UserError(`cluster: cannot set up the streams: ${messageOf(error)}${advice}`);
  });
  if (streams instanceof UserError) throw streams;
  return streams;
}
