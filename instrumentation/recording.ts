import { type Context, type Span, SpanStatusCode } from '@opentelemetry/api';
import { captured, unquoted } from './capture.js';
import type { Chunks } from './chunks.js';
import { isObject, safely } from './shared.js';

/** How a run or a tool call ended. A lazy result that nobody asked for is `unread`. */
export type Completion =
  | { readonly kind: 'value'; readonly value: unknown }
  | { readonly kind: 'error'; readonly error: unknown }
  | { readonly kind: 'stream'; readonly chunks: Chunks; readonly finished: boolean }
  | { readonly kind: 'unread' };

/** A run or a tool call in progress. */
export interface SpanRecording {
  readonly name: string;
  readonly field: 'result' | 'output';
  /** The context that its function runs in. */
  readonly context: Context;
  /** While a lazy result is being read, it adds a function here, which the enclosing run calls when it ends. */
  readonly waiting: Set<() => void> | undefined;
  /** Takes each chunk of a stream as it is, and then the completion's `chunks` are empty. */
  readonly onChunk?: (chunk: unknown) => void;
  /** This is called once, and never throws. */
  end(completion: Completion, endMs?: number): void;
}

export function recordError(span: Span, error: unknown, name: string): void {
  const { type, text } = safely(() => describe(error, name)) ?? { type: '_OTHER' };
  span.setAttribute('error.type', type);
  span.setStatus({ code: SpanStatusCode.ERROR, message: text });
}

/** Leaves out the stack, whose paths and values no mask would see. */
function describe(error: unknown, name: string): { type: string; text?: string } {
  const details = isObject(error) ? error : {};
  const content = captured(typeof details.message === 'string' ? details.message : error, 'error', name);
  return {
    type: typeof details.name === 'string' ? details.name.slice(0, 100) : '_OTHER',
    // An error text is never read as JSON, so a truncated one drops the opening bracket that marks it.
    text: content && unquoted(content).replace(/^\["(.*?)"?…$/s, '$1…'),
  };
}
