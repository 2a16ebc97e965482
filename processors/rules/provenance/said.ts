/** Answers whether the user, or a system message, had said a value before a call. */

import type { Content, Occurrence, Step } from '../../model/trajectory.js';
import { type Lazy, peek } from '../../util/lazy.js';
import { getOrCreate } from '../../util/lists.js';
import type { Evidence } from '../define.js';
import { type Truth, type Unknown, unreadable } from '../observations.js';
import { unknownOrder } from '../order/moments.js';
import { gaveUpOn, INCOMPLETE, type Lookup } from './mentions.js';
import { ANYWHERE, SCRUBBED } from './places.js';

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
    if (call.guard?.knowsMessages) return undefined;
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
export function contentOfText<Key extends string>(holder: Readonly<Record<Key, string | null>>, key: Key): Content {
  const text: Lazy<string | null> = peek(holder, key) ?? null;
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
  messages.filter(({ role }) => role === 'user').map((message) => [message, contentOfText(message, 'text')]);

export const systemMessagesOf = ({ trajectory, traceId }: Evidence): Spoken[] =>
  trajectory.traces
    .filter((trace) => traceId === null || trace.traceId === traceId)
    .flatMap(({ systemMessages = [] }) => systemMessages.map((message): Spoken => [message, message.content()]));

/** Tells whether a value had been said before a call. */
export type Said = (key: string, call: Step) => Truth;

/** `messagesOf` lists messages in order. They are not read until the first question. */
export function saidBy(
  messagesOf: (evidence: Evidence) => readonly Spoken[],
  lookup: Lookup,
  evidence: Evidence,
  { ignoresMarkers = false } = {},
): Said {
  let firstMentions: Map<string, Occurrence> | undefined;
  return (key, call) => {
    if (!firstMentions) {
      firstMentions = new Map();
      for (const [when, content] of messagesOf(evidence).toReversed()) {
        for (const each of ANYWHERE.in(content, lookup).keys()) firstMentions.set(each, when);
      }
    }
    const message = firstMentions.get(key);
    const precedence = message && evidence.order(message, call);
    if (precedence === 'unknown') return unknownOrder("the user's message", call);
    if (precedence === 'before') return true;
    const scrubbed = ignoresMarkers ? undefined : firstMentions.get(SCRUBBED);
    if (scrubbed && evidence.order(scrubbed, call) !== 'not_before')
      return unreadable('redacted', 'all of an earlier message');
    return firstMentions.has(INCOMPLETE) && gaveUpOn('a message');
  };
}

/** What a system message does not show counts as unsaid. One may have a marker only to tell the model to write it. */
export const saidBySystem = (lookup: Lookup, evidence: Evidence): Said =>
  saidBy(systemMessagesOf, lookup, evidence, { ignoresMarkers: true });

/** Whether any speaker had said any of `keys`. A speaker is asked only if those before it had not. */
export function anySaid(speakers: readonly Said[], keys: readonly string[], call: Step): Truth {
  let truth: Truth = false;
  for (const said of speakers) {
    for (const key of keys) {
      const each = said(key, call);
      if (each === true) return true;
      truth ||= each;
    }
  }
  return truth;
}
