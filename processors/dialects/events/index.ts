/**
 * Decides which trace holds a coding agent's telemetry. Its log records often name no trace, and Gemini CLI starts one for
 * every model call, so these are filed under an id made from their session's. The id depends on nothing but the one
 * item, so every node of a cluster, every restart and `grade` file it alike.
 */

import { createHash } from 'node:crypto';
import type { LogRecord, Span, Telemetry } from '../../model/telemetry.js';
import { conversationIdAt } from '../conversation-keys.js';
import { claudeCodeEvents } from './claude-code.js';
import { codexEvents } from './codex.js';
import { geminiCliEvents } from './gemini-cli.js';
import { type EventSource, eventNameOf } from './source.js';

const SOURCES: readonly EventSource[] = [claudeCodeEvents, codexEvents, geminiCliEvents];

export const hashedId = (digits: number, ...parts: readonly (string | number | undefined)[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, digits);

export function sourceOf(record: LogRecord): EventSource | undefined {
  const event = eventNameOf(record);
  return SOURCES.find((source) => source.wrote(event, record));
}

export function sessionOf({ sessionKey }: EventSource, { attributes, resource }: Telemetry): string | undefined {
  return conversationIdAt(attributes, sessionKey) ?? conversationIdAt(resource, sessionKey);
}

/** Gives the empty text for a record that belongs in no trace. Records that are not read are filed too, to be erased with their run. */
export function traceIdOfRecord(record: LogRecord): string {
  const source = sourceOf(record);
  if (!source || (source.hasWholeTraces && record.traceId)) return record.traceId;
  const session = sessionOf(source, record);
  const prompt = source.promptKey && conversationIdAt(record.attributes, source.promptKey);
  if (session !== undefined || prompt !== undefined) return hashedId(32, source.name, session, prompt);
  if (record.traceId) return record.traceId;
  // With nothing to group it by, a call is still graded, as a run of its own.
  const event = source.read(eventNameOf(record), record.attributes);
  return event?.fields.role === 'tool' ? hashedId(32, source.name, event.fields.callId ?? record.timeMs) : '';
}

/** Returns a function that gives the trace id of each span of one scope, or undefined if they all stay where they are. */
export function spanFilerFor(scopeName: string, service: string): ((span: Span) => string) | undefined {
  const source = SOURCES.find(({ spans }) => spans && (spans.sender.test(scopeName) || spans.sender.test(service)));
  if (!source) return undefined;
  return (span) => {
    const session = conversationIdAt(span.attributes, 'gen_ai.conversation.id') ?? sessionOf(source, span);
    const joins = session !== undefined && source.spans?.joins(span);
    return joins ? hashedId(32, source.name, session, undefined) : span.traceId;
  };
}
