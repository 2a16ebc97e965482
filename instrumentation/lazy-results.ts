/**
 * Records results that do their work only when read: streams, and thenables such as query builders.
 *
 * Reading one ourselves would start that work, or take it from the caller, and a wrapper would not be the same object.
 * So its methods are overridden in place, once, and report to the recordings that follow it at the time.
 */

import { context } from '@opentelemetry/api';
import { Chunks } from './chunks.js';
import type { Completion, SpanRecording } from './recording.js';
import { isObject, override, safely, shared } from './shared.js';

type Target = Record<PropertyKey, unknown>;
type Method = (...args: unknown[]) => unknown;
type OnValue = (value: unknown) => void;

export const UNREAD_AFTER_MS = 60_000;

/** For each result that still waits for its reader, a function that stops waiting and ends its span. */
export const waitingInProcess = shared('waiting', () => new Set<() => void>());
const followersOf = shared('followers', () => new WeakMap<object, Set<Follower>>());

/** Keeps a recording open for a reader who may never come back. */
class Follower {
  #chunks: Chunks | undefined;
  #readsInFlight = 0;
  #lastActiveMs = Date.now();
  readonly #timer: NodeJS.Timeout;

  constructor(
    readonly recording: SpanRecording,
    private readonly peers: Set<Follower>,
    readonly onValue?: OnValue,
  ) {
    this.#timer = setTimeout(this.#giveUp, UNREAD_AFTER_MS).unref();
    peers.add(this);
    waitingInProcess.add(this.#giveUp);
    recording.waiting?.add(this.#giveUp);
  }

  readStarted(): void {
    this.#readsInFlight++;
  }

  readEnded(): void {
    this.#readsInFlight--;
    this.#lastActiveMs = Date.now();
    this.#timer.refresh();
  }

  add(chunk: unknown): void {
    const { onChunk } = this.recording;
    safely(() => (onChunk ? onChunk(chunk) : this.#stream().add(chunk)));
  }

  endStream(finished: boolean, endMs?: number): void {
    this.end({ kind: 'stream', chunks: this.#stream(), finished }, endMs);
  }

  end(completion: Completion, endMs?: number): void {
    if (this.leave()) this.recording.end(completion, endMs);
  }

  /** Stops following the result. Returns false if it had stopped already. */
  leave(): boolean {
    clearTimeout(this.#timer);
    waitingInProcess.delete(this.#giveUp);
    this.recording.waiting?.delete(this.#giveUp);
    return this.peers.delete(this);
  }

  #stream(): Chunks {
    this.#chunks ??= new Chunks(this.recording.field, this.recording.name);
    return this.#chunks;
  }

  readonly #giveUp = (): void => {
    if (this.#readsInFlight > 0) return;
    if (this.#chunks) this.endStream(false, this.#lastActiveMs);
    else this.end({ kind: 'unread' }, this.#lastActiveMs);
  };
}

export const isStream = (value: Target): boolean =>
  typeof value[Symbol.asyncIterator] === 'function' || value[Symbol.toStringTag] === 'Generator';

export function followStream(recording: SpanRecording, stream: Target): void {
  addFollower(recording, stream, typeof stream.next === 'function' ? watchIterator : watchIterable);
}

/** `onValue` takes the recording over once the thenable has a value. */
export function followThenable(recording: SpanRecording, thenable: Target, onValue: OnValue): void {
  addFollower(recording, thenable, watchThenable, onValue);
}

/** `watch` patches each result once. If the object cannot be changed, the recording ends as unread. */
function addFollower(recording: SpanRecording, result: Target, watch: typeof watchThenable, onValue?: OnValue): void {
  const known = followersOf.get(result);
  const followers = known ?? new Set<Follower>();
  if (known || watch(result, followers)) {
    followersOf.set(result, followers);
    new Follower(recording, followers, onValue);
  } else recording.end({ kind: 'unread' });
}

/** Runs `fn` in the context of the innermost recording, which is the one that made the result. */
function read<T>(readers: readonly Follower[], fn: () => T): T {
  for (const reader of readers) reader.readStarted();
  try {
    return context.with(readers[0]?.recording.context ?? context.active(), fn);
  } catch (error) {
    return fail(readers, error);
  }
}

function fail(readers: readonly Follower[], error: unknown): never {
  for (const reader of readers) reader.end({ kind: 'error', error });
  throw error;
}

function watchThenable(thenable: Target, followers: Set<Follower>): boolean {
  const then = thenable.then as Method;
  return override(thenable, 'then', function (this: unknown, onValue?: Method, onError?: Method): unknown {
    const readers = [...followers];
    const fulfilled = (value: unknown): unknown => {
      for (const reader of readers) if (reader.leave()) reader.onValue?.(value);
      return typeof onValue === 'function' ? onValue(value) : value;
    };
    const rejected = (error: unknown): unknown => {
      for (const reader of readers) reader.end({ kind: 'error', error });
      if (typeof onError === 'function') return onError(error);
      throw error;
    };
    const caller = context.active();
    return read(readers, () => then.call(this, context.bind(caller, fulfilled), context.bind(caller, rejected)));
  });
}

function watchIterable(iterable: Target, followers: Set<Follower>): boolean {
  const open = iterable[Symbol.asyncIterator] as Method;
  return override(iterable, Symbol.asyncIterator, function (this: unknown, ...args: unknown[]): unknown {
    const iterator = open.apply(this, args);
    if (followers.size > 0 && isObject(iterator)) safely(() => watchIterator(iterator, followers));
    return iterator;
  });
}

function watchIterator(iterator: Target, followers: Set<Follower>): boolean {
  return ['next', 'return', 'throw'].every((name) => {
    const method = iterator[name];
    if (typeof method !== 'function') return true;
    return override(iterator, name, function (this: unknown, ...args: unknown[]): unknown {
      const readers = [...followers];
      const record = (step: unknown): unknown => {
        for (const reader of readers) safely(() => recordIteration(reader, step as IteratorResult<unknown>, name));
        return step;
      };
      const step = read(readers, () => method.apply(this, args));
      const isAsync = isObject(step) && typeof step.then === 'function';
      return isAsync ? Promise.resolve(step).then(record, (error) => fail(readers, error)) : record(step);
    });
  });
}

function recordIteration(reader: Follower, { done, value }: IteratorResult<unknown>, method: string): void {
  reader.readEnded();
  const stoppedEarly = method === 'return';
  if (!done || (value !== undefined && !stoppedEarly)) reader.add(value);
  if (done) reader.endStream(!stoppedEarly);
}
