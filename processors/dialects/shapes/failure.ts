/** Reads how a tool span failed. Frameworks also mark as errors the calls that were refused, and some that succeeded. */

import type { SpanFields } from '../../model/facts.js';
import type { Span } from '../../model/telemetry.js';
import { isRefusalOnFailure } from './fixed-texts.js';
import { wasInterrupted } from './langgraph.js';
import { refusalTextOf } from './results.js';
import { exceptionType, failureText, textAt } from './values.js';

/** LangGraph hands off by throwing. OpenAI Agents marks the handoff that it made when it ignored others. */
const HANDED_OFF = /^(?:(?:langgraph\.errors\.)?ParentCommand(?:[(:]|$)|Multiple handoffs requested)/;

export const isHandedOff = (errorText: string | undefined): boolean => HANDED_OFF.test(errorText ?? '');

/** Makes a failure a refusal, if its result opens like one. */
export const failedOrRefused = ({ signal = 'error', outcome }: SpanFields): SpanFields['signal'] =>
  signal === 'error' && outcome && isRefusalOnFailure(refusalTextOf(outcome)) ? 'denied' : signal;

/** OpenAI Agents opens a call's span before it checks whether the call needs approval. */
const SPANS_HELD_CALLS = /openai[-_]agents/;

/** `known` is what the dialects found on a tool span. The fields that are returned replace theirs. */
export function failureOf(span: Span, known: SpanFields): SpanFields | undefined {
  const { attributes, status, statusMessage } = span;
  if (status !== 'error' && !attributes.has('error.type')) {
    if (!known.signal)
      return !known.outcome && known.tool && SPANS_HELD_CALLS.test(span.scopeName)
        ? { mayNotHaveRun: true }
        : undefined;
    // An MCP server asks the user from inside the call, so nothing but its own code makes it stop at a no.
    if (known.side && known.decision === 'denied') return { mayHaveIgnoredRefusal: true };
  }
  const type = textAt(attributes, 'error.type');
  if (!known.signal && [statusMessage, type, exceptionType(span)].some(isHandedOff)) return undefined;
  return {
    signal: !known.signal && wasInterrupted(span) ? 'paused' : failedOrRefused(known),
    errorText: known.errorText ?? failureText(span) ?? (known.outcome ? undefined : type),
  };
}
