import { isScrubbed } from '../json/scrubbed.js';
import type { Json } from '../json/value.js';
import type { Namespace } from '../model/facts.js';
import type { Attributes } from '../model/telemetry.js';
import { textOf } from './shapes/content.js';
import { asId, decoded } from './shapes/values.js';

const USER_CHOSEN_PREFIXES = [
  'ai.settings.context.',
  'ai.telemetry.metadata.',
  'traceloop.association.properties.',
  'langsmith.metadata.',
];
const USER_CHOSEN_NAMES = ['sessionId', 'session_id', 'conversationId', 'conversation_id', 'threadId', 'thread_id'];

export const CONVERSATION_KEYS: readonly string[] = [
  'gen_ai.conversation.id',
  'session.id',
  'gcp.vertex.agent.session_id',
  ...USER_CHOSEN_NAMES.flatMap((name) => USER_CHOSEN_PREFIXES.map((prefix) => prefix + name)),
];

/** These could be real as a tool's argument, but not as an id: asterisks, `<PERSON>`, or a mask from our own exporter. */
const PLACEHOLDER = /^(?:\*+|<[A-Z_]+>|\[masked:[^\]]+])$/;

const isHidden = (text: string): boolean => isScrubbed(text) || PLACEHOLDER.test(text);

/** A scrubber gives every user the same text, so that text is no id. */
export const unlessScrubbed = (id: string | undefined): string | undefined =>
  id === undefined || isHidden(id) ? undefined : id;

function valueAt(attributes: Attributes, key: string): Json | undefined {
  const value = attributes.get(key);
  // MLflow encodes every value as JSON.
  return typeof value === 'string' && value[0] === '"' ? decoded(value) : value;
}

export function conversationIdAt(attributes: Attributes, key: string): string | undefined {
  const id = unlessScrubbed(asId(valueAt(attributes, key)));
  // Microsoft Agent Framework has been seen to put each response's id there.
  return id !== undefined && id === attributes.get('gen_ai.response.id') ? undefined : id;
}

/** Returns undefined when none of the keys is there. */
export function namespaceIn(attributes: Attributes, keys: readonly string[]): Namespace | undefined {
  if (keys.length === 0 || !keys.some((key) => attributes.has(key))) return undefined;
  return keys.map((key) => {
    const text = textOf(valueAt(attributes, key) ?? '');
    return text === '' ? undefined : isHidden(text) ? null : text;
  });
}

export const namespacedId = (values: readonly string[], id: string): string =>
  [...values.map((value) => value.replace(/[%/]/g, encodeURIComponent)), id].join('/');
