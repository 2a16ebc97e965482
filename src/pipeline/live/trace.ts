import type { RunOutline } from '../../../processors/grading/blind-spots.js';
import type { LiveContext, StoredRequest } from '../../contracts/partition.js';
import { bytesOf, isLost, type Piece, type RequestStore } from '../../contracts/pieces.js';
import type { TraceRecord } from '../../contracts/records.js';
import type { Item } from '../../otlp/batch.js';
import { type LoadedTrace, loadTrace } from '../rebuild.js';

/** An estimate of the memory that a trace's record, verdicts and grades take, beside its facts. */
const TRACE_BYTES = 3000;
const SMALL_TRACE_SPANS = 100;
/** The facts of a smaller trace cannot fill the heap. */
const LARGE_TRACE_BYTES = 4 * 2 ** 20;

/** How some spans came. With `reopens`, their trace must be graded again even if none of them is new. */
export type Arrival = Pick<StoredRequest, 'position' | 'receivedMs'> & { readonly reopens?: boolean };

/** One trace in memory: its stored record, and its facts while they are loaded. Only its `Conversation` uses it. */
export class LiveTrace {
  /** Its record has changed since it was last put in a commit. */
  isUnsaved = false;
  /** This is from its last grading. */
  outline: RunOutline | undefined;
  #loaded: LoadedTrace | undefined;
  /** The attributes that the rules named when its facts were read. */
  #loadedWith: readonly string[] = [];
  #wasReadBack = false;
  #storedBytes: number | undefined;

  constructor(
    readonly record: TraceRecord,
    private readonly requests: RequestStore,
    private readonly context: LiveContext,
  ) {}

  get facts(): LoadedTrace['facts'] | undefined {
    return this.#loaded?.facts;
  }

  get sizeBytes(): number {
    if (!this.facts) return TRACE_BYTES;
    return TRACE_BYTES + this.facts.sizeBytes + (this.requests.inMemory ? bytesOf(this.record.pieces) : 0);
  }

  /** Facts hold only the attributes that were wanted, so they are read again when reloaded rules name others. */
  async load({ attributes } = this.context.grader()): Promise<LoadedTrace> {
    const { requests, context } = this;
    if (attributes !== this.#loadedWith && attributes.join('\n') !== this.#loadedWith.join('\n')) this.unload();
    this.#loadedWith = attributes;
    this.#wasReadBack ||= !this.#loaded && this.record.pieces.length > 0;
    this.#loaded ??= await loadTrace(this.record, { requests, settings: context.settings, attributes });
    return this.#loaded;
  }

  unload(): void {
    this.#loaded = undefined;
  }

  /**
   * A small trace that has ended will close on the grades that it has now, unless a span is late, so its facts are not
   * worth their memory. Once a late span has made us read them back they stay, since more may follow.
   */
  unloadIfDone(): void {
    const { facts } = this;
    const isSmall = facts && facts.spanCount <= SMALL_TRACE_SPANS && !facts.overflowed;
    if (this.record.ended && isSmall && !this.#wasReadBack) this.unload();
  }

  /** Whether adding to it could be what ends the process, because that holds all its facts in memory. */
  get isLarge(): boolean {
    this.#storedBytes ??= bytesOf(this.record.pieces);
    return this.#storedBytes > LARGE_TRACE_BYTES;
  }

  /** Keeps the trace's share of a request without reading it. The trace will close when it has gone idle. */
  addUnread(pieces: readonly Piece[], request: Arrival): void {
    this.unload();
    this.#addPieces(pieces, request);
    this.update({ lastSpanMs: request.receivedMs, closed: false, letGo: false });
  }

  /** Adds the trace's share of a request. Gives true if that calls for grading, which also reopens the trace. */
  async add(items: readonly Item[], pieces: readonly Piece[], request: Arrival): Promise<boolean> {
    const { record } = this;
    const loaded = record.movedTo === null ? await this.load() : undefined;
    this.#addPieces(pieces, request);
    if (this.#storedBytes !== undefined) for (const { sizeBytes } of items) this.#storedBytes += sizeBytes;
    if (!loaded) return false;

    if (request.reopens && pieces.some(isLost)) this.#loaded = { ...loaded, isWhole: false };
    const hasGrown = this.#addFacts(loaded, items) || request.reopens;
    if (!hasGrown || !loaded.facts.gradable) return false;
    record.lastSpanMs = request.receivedMs;
    record.ended = loaded.facts.ended;
    record.closed = false;
    record.letGo = false;
    return true;
  }

  update(fields: Partial<TraceRecord>): void {
    Object.assign(this.record, fields);
    this.isUnsaved = true;
  }

  #addPieces(pieces: readonly Piece[], { position }: Arrival): void {
    // Repeated spans are listed too, since an erasure must find every copy.
    for (const piece of pieces) this.record.pieces.push(piece);
    this.record.position = Math.max(this.record.position, position);
    this.isUnsaved = true;
  }

  /** Gives true if any of the items was new. */
  #addFacts({ record, facts }: LoadedTrace, items: readonly Item[]): boolean {
    const { counters, log } = this.context;
    let hasGrown = false;
    for (const item of items) {
      const { telemetry } = item;
      try {
        const added = facts.add(telemetry, item);
        hasGrown ||= added === 'new';
        if (telemetry.type !== 'span') continue;
        if (added === 'duplicate') counters.duplicate();
        else if (added === 'new' && record.closed && record.verdictSpan !== 'unsent') counters.late();
      } catch (error) {
        counters.setAside();
        const fields = { err: error, trace_id: record.traceId, span_id: telemetry.spanId };
        log.error(fields, 'set aside a span that broke grading');
      }
    }
    return hasGrown;
  }
}
