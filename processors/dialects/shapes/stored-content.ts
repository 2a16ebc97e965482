import { LRUCache } from 'lru-cache';
import type { Json } from '../../json/value.js';
import type { Deferred } from '../../model/telemetry.js';

/** This counts the bytes as they are stored. Parsed, they take about four times as much. */
const RECENT_BYTES = 8 * 2 ** 20;
/** A larger value counts as this much. So one such value fits, and the next few small ones do not push it out. */
const MAX_CHARGED_BYTES = 6 * 2 ** 20;

/**
 * The values that were read last, in the whole process. Its keys are numbers, so that it keeps no request in memory.
 * It changes no result: a value that has left it is read again.
 */
const recent = new LRUCache<number, { readonly value: Json }>({ maxSize: RECENT_BYTES });
let nextKey = 0;

/** Content whose value stays in storage, so that a run may be larger than memory. Do not keep what `value` gives. */
export class StoredContent {
  readonly state = 'present';
  readonly #key = nextKey++;
  readonly #parse: (raw: Json) => Json;

  constructor(
    private readonly stored: Deferred,
    parse: (raw: Json) => Json,
  ) {
    this.#parse = parse;
  }

  get storedBytes(): number {
    return this.stored.sizeBytes;
  }

  get value(): Json {
    const entry = recent.get(this.#key);
    return entry ? entry.value : this.remember(this.#parse(this.stored.read()));
  }

  /** Keeps the value among those that were read last. */
  remember(value: Json): Json {
    recent.set(this.#key, { value }, { size: Math.min(this.storedBytes, MAX_CHARGED_BYTES) });
    return value;
  }
}
