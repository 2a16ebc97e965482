/** Reads an agent's hook event. */

import { parseJson } from '../../../../processors/json/text.js';
import { isObject, type Json, type JsonObject, member } from '../../../../processors/json/value.js';
import { messageOf, UserError } from '../../../util/errors.js';
import type { Agent, Call, EventKind } from './agents.js';

interface CommonFields {
  readonly session: string;
  readonly folder: string;
  readonly request: string | undefined;
  readonly fields: JsonObject;
}

export interface PromptEvent extends CommonFields {
  readonly kind: 'prompt';
  readonly prompt: string;
}

export interface ToolEvent extends CommonFields {
  readonly kind: 'call' | 'result';
  readonly call: Call;
  readonly callId: string | undefined;
}

/** To refuse one of these would tell the agent to go on working, for ever. */
const STOP_EVENTS = ['Stop', 'SubagentStop', 'TeammateIdle', 'AfterAgent'];

/** Throws `UserError`, as the others here do. */
export function parseEvent(text: string): JsonObject {
  let value: Json;
  try {
    value = parseJson(text);
  } catch (error) {
    // The parser's own message quotes the input, which may hold a secret.
    const where = /at position \d+/.exec(messageOf(error))?.[0];
    throw new UserError(text.trim() ? `the event is not JSON${where ? ` ${where}` : ''}` : 'standard input is empty');
  }
  if (!isObject(value)) throw new UserError('the event is not a JSON object');
  return value;
}

function textAt(fields: JsonObject, key: string): string {
  const value = member(fields, key);
  if (typeof value !== 'string' || value === '') throw new UserError(`the event has no text in "${key}"`);
  return value;
}

/** Gives undefined for an event that is to be ignored. */
export function kindOf(fields: JsonObject, { events, title }: Agent): EventKind | undefined {
  const name = textAt(fields, 'hook_event_name');
  if (Object.hasOwn(events, name) || STOP_EVENTS.includes(name)) return events[name];
  const known = Object.keys(events).join(', ');
  throw new UserError(`${JSON.stringify(name.slice(0, 50))} is not among ${title}'s events ${known}; check --agent`);
}

export function eventOf(fields: JsonObject, kind: EventKind, agent: Agent): PromptEvent | ToolEvent {
  const request = member(fields, agent.requestKey ?? '');
  const common = {
    session: textAt(fields, 'session_id'),
    folder: textAt(fields, 'cwd'),
    request: typeof request === 'string' && request !== '' ? request : undefined,
    fields,
  };
  // A prompt may be an image alone.
  if (kind === 'prompt') return { ...common, kind, prompt: fields.prompt === '' ? '' : textAt(fields, 'prompt') };
  const call = { tool: textAt(fields, 'tool_name'), args: fields.tool_input ?? null };
  if (call.args === null) throw new UserError('the event has no "tool_input"');
  return { ...common, kind, call, callId: agent.hasCallIds ? textAt(fields, 'tool_use_id') : undefined };
}
