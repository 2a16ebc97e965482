/** The GenAI conventions up to 1.36: one event for each message, as span events or as log records. */

import { isList, isObject, type Json, type JsonObject, member } from '../json/value.js';
import type { Attributes, Deferred, SpanEvent } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { deferredList, type FlatItem, fieldOf, flatHistory } from './shapes/flattened.js';
import { historyOf, lastReplyOf, RUN_INPUT, replyOf } from './shapes/history.js';
import { parseMessages } from './shapes/messages.js';
import { decoded, firstMember } from './shapes/values.js';

const CHOICE = 'gen_ai.choice';
const ROLES = new Map(['system', 'user', 'assistant', 'tool'].map((role) => [`gen_ai.${role}.message`, role]));
/** Azure puts the whole body in the last of these. */
const FIELDS = ['content', 'message', 'id', 'tool_calls', 'finish_reason', 'gen_ai.event.content'];

function blocksOrText(content: Json | undefined): Json {
  const value = decoded(content);
  return isList(value) && value.every(isObject) ? value : (content ?? null);
}

export function messageOf(role: Json, body: Json | undefined): JsonObject {
  const inner = decoded(member(body, 'message'));
  const isMessage = isObject(inner) && firstMember(inner, 'content', 'tool_calls', 'role') !== undefined;
  const source = isMessage || (isObject(inner) && Object.keys(inner).length === 0) ? inner : body;
  const content = firstMember(source, 'content', 'message');
  return {
    role,
    ...(content !== undefined && { content: blocksOrText(content) }),
    id: member(source, 'id') ?? null,
    tool_calls: decoded(member(source, 'tool_calls') ?? member(body, 'tool_calls')) ?? null,
  };
}

function itemOf({ name, attributes }: SpanEvent): FlatItem {
  const role = ROLES.get(name) ?? 'assistant';
  const item = new Map<string, Deferred>([['role', { sizeBytes: 0, read: () => role }]]);
  for (const key of FIELDS) {
    const stored = attributes.defer(key);
    if (stored) item.set(key, stored);
  }
  return item;
}

function eventMessage(item: FlatItem): Json {
  const body =
    decoded(fieldOf(item, 'gen_ai.event.content')) ??
    Object.fromEntries([...item].map(([key, stored]) => [key, stored.read()]));
  return messageOf(fieldOf(item, 'role'), body);
}

const isMessageEvent = ({ name }: SpanEvent): boolean =>
  name === CHOICE || ROLES.has(name) || name.startsWith('gen_ai.content.');

const attributesOf = (events: readonly SpanEvent[], name: string): Attributes | undefined =>
  events.find((event) => event.name === name)?.attributes;

export const genAiEvents: Dialect = {
  name: 'OTel GenAI events',
  markers: ['gen_ai.operation.name', 'gen_ai.system'],
  read({ events }, known) {
    if ((known.role !== undefined && known.role !== 'model' && known.role !== 'agent') || !events.some(isMessageEvent))
      return undefined;
    const inputs = events.filter(({ name }) => ROLES.has(name)).map(itemOf);
    const output = deferredList(events.filter(({ name }) => name === CHOICE).map(itemOf), eventMessage);
    if (known.role === 'agent')
      return { input: historyOf(deferredList(inputs, eventMessage), RUN_INPUT), output: historyOf(output) };
    const prompt = attributesOf(events, 'gen_ai.content.prompt');
    const completion = attributesOf(events, 'gen_ai.content.completion');
    // Other spans, such as a cycle of an agent's loop, may repeat the history.
    if (known.role === undefined && !completion) return undefined;
    return {
      role: 'model',
      input: flatHistory(inputs, 'role', eventMessage) ?? historyOf(prompt?.defer('gen_ai.prompt')),
      reply: replyOf(output?.read() ?? completion?.get('gen_ai.completion'), true),
    };
  },
  readLog({ eventName, body }) {
    const role = ROLES.get(eventName);
    if (role === 'system') return body && { system: body };
    // An assistant message only replays a choice that was logged before.
    if (eventName !== CHOICE && role !== 'user' && role !== 'tool') return undefined;
    const message = messageOf(role ?? 'assistant', decoded(body?.read()));
    if (role === undefined) return { reply: replyOf(message) };
    const [parsed] = parseMessages(message, 'user');
    return parsed?.role === 'user' ? { userText: parsed.text } : { notes: lastReplyOf(message)?.notes };
  },
};
