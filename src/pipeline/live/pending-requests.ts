/**
 * The requests whose spans are not all in their conversations yet. Each is cut into chunks, which queue by service.
 *
 * So one request can overtake another, but never within a trace. A trace records the position of the last request that
 * added to it, and would take an earlier one for a replay. A chunk therefore brings along what its traces still have
 * waiting in earlier chunks, whichever service's those are.
 */

import { append, groupBy } from '../../../processors/util/lists.js';
import type { StoredRequest } from '../../contracts/partition.js';
import type { Item } from '../../otlp/batch.js';
import type { Clock } from '../../util/clock.js';
import { Fifo } from '../../util/fifo.js';
import { FairQueue } from './fair-queue.js';

/** Enough to share one query of the store, and few enough not to keep the receivers waiting. */
const SPANS_PER_CHUNK = 256;

/** The guard's records queue under this name, as a service of their own, so that no backlog of spans holds them up. */
export const GUARD_LANE = '\0guard';

/** All that some traces have in one request, by trace id. */
type Shares = Map<string, Item[]>;

export interface Chunk {
  readonly service: string;
  readonly shares: Shares;
  readonly owner: WaitingRequest;
}

interface WaitingRequest {
  readonly request: StoredRequest;
  readonly unrouted: Set<Chunk>;
  /** Call once for each chunk. The last call is passed on to the request. */
  readonly onChunkProcessed: () => void;
  readonly onRouted: () => void;
}

/** A trace that has spans of several services in the request goes with the first. There is always at least one chunk. */
function chunksOf({ batch: { items }, isGuardRecord }: StoredRequest): [service: string, shares: Shares][] {
  const chunks: [string, Shares][] = [];
  const filling = new Map<string, { readonly shares: Shares; spans: number }>();
  for (const [traceId, own] of groupBy(items, (item) => item.traceId)) {
    const service = isGuardRecord ? GUARD_LANE : (own[0] as Item).service;
    let chunk = filling.get(service);
    if (!chunk || chunk.spans >= SPANS_PER_CHUNK) {
      chunk = { shares: new Map(), spans: 0 };
      filling.set(service, chunk);
      chunks.push([service, chunk.shares]);
    }
    chunk.shares.set(traceId, own);
    chunk.spans += own.length;
  }
  return chunks.length > 0 ? chunks : [['', new Map()]];
}

export class PendingRequests {
  readonly queue: FairQueue<Chunk>;
  /** The position of the last request that was added. */
  lastPosition = -1;
  /** In order of position. The first has a chunk left, and later ones may have none. */
  readonly #requests = new Fifo<WaitingRequest>();
  /** The chunks in which each trace has spans waiting, oldest first. */
  readonly #byTrace = new Map<string, Chunk[]>();

  /** `onAdvance` is told each position up to which every request has been routed. */
  constructor(
    clock: Pick<Clock, 'nowMs'>,
    private readonly onAdvance: (position: number) => void,
  ) {
    this.queue = new FairQueue(clock);
  }

  /** Every span that was received before this time has been routed. */
  get watermarkMs(): number {
    return this.#requests.first?.request.receivedMs ?? Number.POSITIVE_INFINITY;
  }

  /** Resolves once all of the request has been routed. */
  add(request: StoredRequest): Promise<void> {
    this.lastPosition = request.position;
    const chunks = chunksOf(request);
    let unprocessed = chunks.length;
    const onChunkProcessed = (): void => {
      if (--unprocessed === 0) request.onProcessed();
    };
    return new Promise((onRouted) => {
      const owner = { request, unrouted: new Set<Chunk>(), onChunkProcessed, onRouted };
      this.#requests.push(owner);
      for (const [service, shares] of chunks) {
        const chunk = { service, shares, owner };
        owner.unrouted.add(chunk);
        this.queue.add(service, chunk);
        for (const traceId of shares.keys()) append(this.#byTrace, traceId, chunk);
      }
    });
  }

  /** The chunks that wait from the requests before `position`, oldest first. */
  before(position: number): Chunk[] {
    return [...this.#requests].flatMap(({ request, unrouted }) => (request.position < position ? [...unrouted] : []));
  }

  /** The chunks that wait under `service` from the requests up to `position`, oldest first. */
  *ofService(service: string, position: number): Generator<Chunk> {
    for (const chunk of this.queue.itemsOf(service)) {
      if (chunk.owner.request.position > position) return;
      if (chunk.owner.unrouted.has(chunk)) yield chunk;
    }
  }

  /** The same for those that hold spans of one trace. */
  ofTrace(traceId: string, position: number): Chunk[] {
    return this.#byTrace.get(traceId)?.filter(({ owner }) => owner.request.position <= position) ?? [];
  }

  /** Passes the chunk's spans to `route`, after the earlier spans of its traces. Gives false if that was done before. */
  async take(chunk: Chunk, route: (part: Chunk) => Promise<void>): Promise<boolean> {
    const { owner } = chunk;
    if (!owner.unrouted.has(chunk)) return false;
    for (const traceId of chunk.shares.keys()) {
      const waiting = this.#byTrace.get(traceId) as Chunk[];
      for (let earlier = waiting.shift(); earlier && earlier !== chunk; earlier = waiting.shift()) {
        await route({ ...earlier, shares: new Map([[traceId, earlier.shares.get(traceId) as Item[]]]) });
        earlier.shares.delete(traceId);
      }
      if (waiting.length === 0) this.#byTrace.delete(traceId);
    }
    await route(chunk);
    owner.unrouted.delete(chunk);
    if (owner.unrouted.size === 0) owner.onRouted();
    for (let first = this.#requests.first; first?.unrouted.size === 0; first = this.#requests.first) {
      this.#requests.shift();
      this.onAdvance(first.request.position);
    }
    return true;
  }

  /** Lets go of those who wait for a request to be routed, since none will be. */
  abandon(): void {
    for (const { onRouted } of this.#requests) onRouted();
  }
}
