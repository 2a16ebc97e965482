/** Finds out how an allowed call ended, for the guard. */

import { context } from '@opentelemetry/api';
import type { GuardResult } from '../guard/types.js';
import { MAX_VALUE_LENGTH } from '../guard/values.js';
import { JsonWriter, REDACTED } from '../json-writer.js';
import { followStream, isStream } from '../lazy-results.js';
import type { SpanRecording } from '../recording.js';
import { isObject } from '../shared.js';

export type Outcome = Pick<GuardResult, 'result' | 'error'>;

/** How a layer's calls end. */
export interface Ending {
  /** Says what a returned value means. A call that has only paused has no outcome, and its next check is a repeat. */
  readonly outcomeOf?: (returned: unknown) => Outcome | undefined;
  readonly isPause?: (thrown: unknown) => boolean;
  /** The framework shows the model only the last chunk of a stream. */
  readonly isLastChunkResult?: boolean;
}

/** Runs `fn`, and holds its result back until that is reported. A stream is returned as it is, and reported at its end. */
export function reporting(
  fn: () => unknown,
  { outcomeOf = (result): Outcome => ({ result }), isPause, isLastChunkResult }: Ending,
  report: (outcome: Outcome | undefined) => Promise<void>,
): unknown {
  const reportError = (error: unknown): Promise<void> =>
    report(isPause?.(error) ? undefined : { error: error ?? String(error) });
  const onError = async (error: unknown): Promise<never> => {
    await reportError(error);
    throw error;
  };
  const onValue = (value: unknown): unknown => {
    if (!isObject(value) || !isStream(value)) return report(outcomeOf(value ?? null)).then(() => value);
    const chunks = new StreamedResult(isLastChunkResult);
    const recording: SpanRecording = {
      name: '',
      field: 'result',
      context: active,
      waiting: undefined,
      onChunk: (chunk) => chunks.add(chunk),
      end(completion): void {
        if (completion.kind === 'error') reportError(completion.error);
        else
          report(completion.kind === 'stream' && completion.finished ? outcomeOf(chunks.value) : { result: REDACTED });
      },
    };
    followStream(recording, value);
    return value;
  };
  const active = context.active();
  try {
    const returned = fn();
    const isThenable = isObject(returned) && typeof returned.then === 'function';
    return isThenable ? Promise.resolve(returned).then(onValue, onError) : onValue(returned);
  } catch (error) {
    return onError(error);
  }
}

/** As on a span, text is joined, and anything else makes a list. Chunks are copied, since a stream may reuse them. */
class StreamedResult {
  #chunks: unknown[] = [];
  #room = MAX_VALUE_LENGTH;

  constructor(private readonly isLastOnly = false) {}

  add(chunk: unknown): void {
    if (this.isLastOnly) this.#chunks = [chunk];
    else if (this.#room >= 0) {
      const { text, whole } = new JsonWriter(this.#room).write(chunk);
      this.#room = whole ? this.#room - text.length : -1;
      if (whole) this.#chunks.push(JSON.parse(text));
    }
  }

  get value(): unknown {
    if (this.isLastOnly) return this.#chunks[0] ?? null;
    if (this.#room < 0) return REDACTED;
    const isText = this.#chunks.length > 0 && this.#chunks.every((chunk) => typeof chunk === 'string');
    return isText ? this.#chunks.join('') : this.#chunks;
  }
}
