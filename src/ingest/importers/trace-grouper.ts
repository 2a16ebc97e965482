import type { AssemblySettings } from '../../../processors/model/settings.js';
import type { Trajectory } from '../../../processors/model/trajectory.js';
import { assemble } from '../../../processors/trajectory/assemble.js';
import { TraceFacts } from '../../../processors/trajectory/trace-facts.js';
import { type Batch, type ByteSource, type Extent, type Location, SIGNALS } from '../../otlp/batch.js';
import { rereadItem } from '../../otlp/decode.js';
import { grouped, Sorter } from './sorter.js';
import { Spool } from './spool.js';

/** Tests lower these limits to force data onto disk. */
export interface MemoryLimits {
  readonly spoolBytes?: number;
  readonly sortBytes?: number;
  readonly factsBytes?: number;
}

export interface SomeTraces {
  count: number;
  /** The id of one of them, for a message to name. */
  first?: string;
}

function tally(traces: SomeTraces, traceId: string): void {
  traces.count++;
  traces.first ??= traceId;
}

/** How many traces cannot be graded in full, by the reason. */
export interface TraceCounts {
  /** They have no tool, model, agent or approval span. */
  ungradable: number;
  /** They are ungradable, and yet have spans that look like model calls. */
  unreadModel: number;
  /** They have fewer spans than their outline lists. */
  readonly incomplete: SomeTraces;
  /** They have nothing but an outline, which lists no spans. */
  readonly onlyOutlined: SomeTraces;
}

/** This marks a trace's expected number of spans. It sorts before any location. */
const EXPECTED = '#';
const FACTS_BYTES = 32 * 2 ** 20;
const FACTS_OVERHEAD_BYTES = 2048;

/**
 * Turns any number of spans and log records, in any order, into trajectories, with one conversation in memory at a
 * time. Requests go to a spool, and lines with the location of each item are sorted three times:
 * by trace, to learn each trace's conversation; by conversation, to learn when each starts; and by that time.
 *
 * A line is `key<TAB>value`. A trace is `id location location…`, and a conversation is its traces joined by `;`.
 */
export class TraceGrouper {
  readonly #spool: Spool;
  readonly #byTrace: Sorter;
  readonly #byConversation: Sorter;
  readonly #byStart: Sorter;
  /** Caches facts up to the memory limit, so that those traces are not read twice. */
  readonly #cache = new Map<string, TraceFacts>();
  #freeBytes: number;
  #items = 0;
  #itemsGrouped = 0;
  #conversations = 0;
  #conversationsTaken = 0;
  /** These are final once `group` is done. */
  readonly counts: TraceCounts = {
    ungradable: 0,
    unreadModel: 0,
    incomplete: { count: 0 },
    onlyOutlined: { count: 0 },
  };

  constructor(
    private readonly settings: AssemblySettings,
    limits: MemoryLimits = {},
  ) {
    this.#spool = new Spool(limits.spoolBytes);
    this.#byTrace = new Sorter(limits.sortBytes);
    this.#byConversation = new Sorter(limits.sortBytes);
    this.#byStart = new Sorter(limits.sortBytes);
    this.#freeBytes = limits.factsBytes ?? FACTS_BYTES;
  }

  add({ signal, body, items }: Batch): void {
    if (items.length === 0) return;
    const request = [SIGNALS.indexOf(signal), this.#spool.append(body)];
    for (const { traceId, location } of items) {
      const extents = [location.resource, location.scope, location.item].map((at) => `${at.offset},${at.length}`);
      this.#byTrace.add([traceId, [...request, ...extents].join()].join('\t'));
    }
    this.#items += items.length;
  }

  /** Records that a trace should have this many spans, beside the one that stands for its outline. */
  expect(traceId: string, spans: number): void {
    this.#byTrace.add(`${traceId}\t${EXPECTED}${spans}`);
  }

  get isEmpty(): boolean {
    return this.#items === 0;
  }

  /** Finds the conversations, yielding the share done as it goes. Call it after the last `add`. */
  *group(): Generator<number> {
    for (const [slice, locations] of grouped(this.#byTrace.drain())) {
      const outlines = locations.splice(0, locations.findLastIndex((each) => each[0] === EXPECTED) + 1);
      // The id is copied, because a substring in the cache would keep its whole block of lines in memory.
      const traceId = Buffer.from(slice).toString();
      const facts = this.#factsOf(traceId, locations);
      this.#itemsGrouped += locations.length;
      yield this.#itemsGrouped / this.#items;
      if (outlines.some((each) => Number(each.slice(1)) >= facts.spanCount)) tally(this.counts.incomplete, traceId);
      else if (outlines.length > 0 && facts.spanCount === 1) tally(this.counts.onlyOutlined, traceId);
      if (!facts.gradable) {
        this.counts.ungradable++;
        if (facts.hasUnread('model')) this.counts.unreadModel++;
        continue;
      }
      this.#freeBytes -= facts.sizeBytes + FACTS_OVERHEAD_BYTES;
      if (this.#freeBytes > 0) this.#cache.set(traceId, facts);
      // Quoting keeps tabs and line feeds out of the key, and a conversation apart from a trace with the same id.
      const key = facts.conversationId === null ? traceId : JSON.stringify(facts.conversationId);
      this.#byConversation.add([key, `${sortable(facts.startMs)}@${traceId} ${locations.join(' ')}`].join('\t'));
    }
    for (const [, traces] of grouped(this.#byConversation.drain())) {
      this.#byStart.add(traces.join(';'));
      this.#conversations++;
    }
  }

  /** Yields the trajectories by start time, each with the share done. Call it after `group`. */
  *trajectories(): Generator<[Trajectory, number]> {
    for (const conversation of this.#byStart.drain()) {
      const traces = conversation.split(';').map((trace) => {
        const [traceId = '', ...locations] = trace.slice(trace.indexOf('@') + 1).split(' ');
        const facts = this.#cache.get(traceId) ?? this.#factsOf(traceId, locations);
        this.#cache.delete(traceId);
        return { facts, idle: true };
      });
      yield [assemble(traces, this.settings), ++this.#conversationsTaken / this.#conversations];
    }
  }

  #factsOf(traceId: string, locations: readonly string[]): TraceFacts {
    const facts = new TraceFacts(traceId, this.settings);
    for (const location of locations) {
      const [signal = 0, start = 0, ...numbers] = location.split(',').map(Number);
      const extent = (at: number): Extent => ({ offset: numbers[at] ?? 0, length: numbers[at + 1] ?? 0 });
      const extents: Location = { resource: extent(0), scope: extent(2), item: extent(4) };
      const source: ByteSource = { read: (offset, length) => this.#spool.read(start + offset, length) };
      facts.add(rereadItem(SIGNALS[signal] ?? 'traces', extents, source));
    }
    return facts;
  }
}

/** Formats a time so that text order is time order. OTLP's times are unsigned and below 10^14 ms. */
const sortable = (ms: number | null): string => (ms ?? 0).toFixed(4).padStart(19, '0');
