/** Reads LangGraph's nodes, interrupts and resumptions, which look the same through every tracer. */

import { tryParseJson } from '../../json/text.js';
import { isObject, type Json, member } from '../../json/value.js';
import type { CallNote, SpanFields } from '../../model/facts.js';
import type { Deferred, Span } from '../../model/telemetry.js';
import { argumentsOf, parseLoosely } from './content.js';
import { lastReplyOf } from './history.js';
import { reprFields } from './python.js';
import { asList, asText, exceptionType, failureText, firstMember } from './values.js';

/** An error that only mentions an interrupt is none. In JavaScript the text opens with the list of interrupts. */
const INTERRUPT =
  /^(?:[\w.]*(?:Graph|Node)Interrupt\b|[([]*Interrupt\(value=|\[\s*\{\s*"(?:id|value)".*(?:Interrupt\b|"actionRequests"))/s;
/** A longer input is a history, not a command to resume. */
const LONGEST_COMMAND = 65_536;

function interruptText(span: Span): string | undefined {
  // OpenInference for Python records the exception, and does not mark the span as failed.
  if (span.status !== 'error' && span.events.length === 0) return undefined;
  const text = failureText(span) ?? '';
  return INTERRUPT.test(text) || INTERRUPT.test(exceptionType(span) ?? '') ? text : undefined;
}

export const wasInterrupted = (span: Span): boolean => interruptText(span) !== undefined;

/** Python prints the interrupts. JavaScript lists them as indented JSON, with a stack trace after it. */
function interruptsIn(text: string): readonly Json[] {
  const printed = /^[\w.([]{0,80}?(?=Interrupt\(value=)/.exec(text);
  if (printed) return [reprFields(text.slice(printed[0].length))];
  return asList(tryParseJson(text) ?? tryParseJson(text.slice(0, text.indexOf('\n]') + 2)));
}

/** The human-in-the-loop middleware lists the calls that it holds. */
function pauses(text: string): CallNote[] {
  const held = interruptsIn(text).flatMap((interrupt) =>
    asList(firstMember(member(interrupt, 'value'), 'actionRequests', 'action_requests')),
  );
  if (held.length === 0) return [{ type: 'pause' }];
  return held.map((call) => ({
    type: 'pause',
    tool: asText(member(call, 'name')),
    args: argumentsOf(member(call, 'args')),
  }));
}

/** A node returns the messages that it adds, and they often say more of a call than its own spans do. */
export function readNode(span: Span, output: Deferred | undefined): SpanFields {
  const interrupt = interruptText(span);
  if (interrupt !== undefined) return { notes: pauses(interrupt) };
  const { requests = [], notes = [] } = lastReplyOf(output?.read()) ?? {};
  return { mentions: requests.length > 0 ? requests : undefined, notes: notes.length > 0 ? notes : undefined };
}

const decision = (type: Json | undefined): CallNote => ({
  type: 'decision',
  decision: type === 'approve' || type === 'edit' ? 'approved' : 'denied',
});

/** Reads the decisions in a resume command (none in an application's own format). Other input gives undefined. */
export function resumption(raw: Json): readonly CallNote[] | undefined {
  if (typeof raw === 'string' && (raw.length > LONGEST_COMMAND || !raw.includes('resume'))) return undefined;
  const parsed = (typeof raw === 'string' ? parseLoosely(raw) : undefined) ?? raw;
  const command = firstMember(parsed, 'input', 'inputs') ?? parsed;
  if (typeof command === 'string') {
    if (!command.startsWith('Command(')) return undefined;
    return [...command.matchAll(/'type': '(approve|edit|reject|respond)'/g)].map(([, type]) => decision(type));
  }
  const answer = member(command, 'resume');
  if (answer === undefined || (member(command, 'lg_name') !== 'Command' && member(command, 'goto') === undefined))
    return undefined;
  // With several interrupts at once, the answers are listed by interrupt id.
  const answers = isObject(answer) && !('decisions' in answer) ? Object.values(answer) : [answer];
  return answers.flatMap((each) => asList(member(each, 'decisions'))).map((each) => decision(member(each, 'type')));
}
