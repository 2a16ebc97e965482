/** Answers whether the user, or a system message, had said a value before a call. */

import type { Content, Occurrence, Step } from '../../model/trajectory.js';
import { peek } from '../../util/lazy.js';
import { getOrCreate } from '../../util/lists.js';
import type { Evidence } from '../define.js';
import { type Truth, type Unknown, unreadable } from '../observations.js';
import { unknownOrder } from '../order/moments.js';
import { gaveUpOn, INCOMPLETE, type Lookup, type MentionIndex, type Note } from './mentions.js';

const NO_MESSAGE = unreadable('not_captured', "the user's message");

/** Returns a search for a message of the user's from before a call that was not captured. */
export function unreadMessages(evidence: Evidence): (call: Step) => Unknown | undefined {
  const messages = evidence.messages.filter(({ role }) => role === 'user');
  const unread = messages.find((message) => peek(message, 'text') === null);
  const withMessage = new Set(messages.map(({ traceId }) => traceId));
  // Each trace is a request, so a trace with no user message has lost it. Only one that resumes a call needs none.
  if (messages.length > 0) for (const { paused, traceId } of evidence.steps) if (paused) withMessage.add(traceId);
  const unasked = evidence.steps.find(({ traceId }) => !withMessage.has(traceId));
  return (call) => {
    const lacking =
      (unread && evidence.order(unread, call) !== 'not_before' && unread) ||
      (unasked && unasked.index <= call.index && unasked);
    if (!lacking) return undefined;
    // Some frameworks record the message only on the agent's span, which comes last.
    return evidence.hasEnded(lacking.traceId) ? NO_MESSAGE : { ...NO_MESSAGE, reason: 'no_end' };
  };
}

export type Spoken = readonly [when: Occurrence, content: Content];

const storedTexts = new WeakMap<object, Content>();

/** A text that is left in storage gets one content, so that the index remembers what it has found there. */
export function contentOfText(message: { readonly text: string | null }): Content {
  const text = peek(message, 'text') ?? null;
  if (typeof text !== 'function') return { state: 'present', value: text };
  return getOrCreate(storedTexts, text, () => ({
    state: 'present',
    storedBytes: text()?.length ?? 0,
    get value() {
      return text();
    },
  }));
}

export const userMessagesOf = ({ messages }: Evidence): Spoken[] =>
  messages.filter(({ role }) => role === 'user').map((message) => [message, contentOfText(message)]);

export const systemMessagesOf = ({ trajectory, traceId }: Evidence): Spoken[] =>
  trajectory.traces
    .filter((trace) => traceId === null || trace.traceId === traceId)
    .flatMap(({ systemMessages = [] }) => systemMessages.map((message): Spoken => [message, message.content()]));

/** Each of `speakers` lists messages in order. It is read only if those before it did not say the value. */
export function saidBy(
  speakers: readonly ((evidence: Evidence) => readonly Spoken[])[],
  index: MentionIndex<Note>,
  lookup: Lookup,
  evidence: Evidence,
): (key: string, call: Step) => Truth {
  const firstMentions: Map<string, Occurrence>[] = [];
  function firstMentionsIn(messages: readonly Spoken[]): Map<string, Occurrence> {
    const first = new Map<string, Occurrence>();
    for (const [when, content] of messages.toReversed()) {
      for (const key of index.in(content, lookup).keys()) first.set(key, when);
    }
    return first;
  }
  return (key, call) => {
    let said: Truth = false;
    for (const [at, messagesOf] of speakers.entries()) {
      firstMentions[at] ??= firstMentionsIn(messagesOf(evidence));
      const message = firstMentions[at].get(key);
      const precedence = message && evidence.order(message, call);
      if (precedence === 'before') return true;
      if (firstMentions[at].has(INCOMPLETE)) said = gaveUpOn('a message');
      if (precedence === 'unknown') said = unknownOrder("the user's message", call);
    }
    return said;
  };
}
