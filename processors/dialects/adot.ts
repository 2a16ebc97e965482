/**
 * The AWS Distro for OpenTelemetry, which Bedrock AgentCore uses, takes the content off each span and sends it in one log
 * record. Each attribute or event that it took is a "message" there, and its key is lost.
 */

import { isObject, type Json, member } from '../json/value.js';
import type { SpanFields } from '../model/facts.js';
import type { Deferred } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { messageOf } from './genai-events.js';
import { unwrapInput, unwrapOutput } from './openllmetry.js';
import { failedOrRefused } from './shapes/failure.js';
import { readCall } from './shapes/generic-span.js';
import { historyOf, RUN_INPUT, RUN_OUTPUT, replyOf } from './shapes/history.js';
import { type AssistantMessage, parseMessages } from './shapes/messages.js';
import { withoutBlocks } from './shapes/results.js';
import { asList, decoded, mapDeferred } from './shapes/values.js';

type Side = 'input' | 'output';

const roleOf = (entry: Json): Json => member(entry, 'role') ?? null;
const contentOf = (entry: Json): Json => member(entry, 'content') ?? null;

const allEntries = (body: Json, side: Side): readonly Json[] => asList(member(member(decoded(body), side), 'messages'));
const isSystem = (entry: Json): boolean => roleOf(entry) === 'system';

const entriesOf = (body: Json, side: Side): Json[] => allEntries(body, side).filter((entry) => !isSystem(entry));

/** An attribute's content is its value. An event's content is an object of its attributes. */
const asMessage = (entry: Json): Json =>
  isObject(contentOf(entry)) ? messageOf(roleOf(entry), contentOf(entry)) : entry;

/** Prefers an attribute that holds all the messages. A lone attribute of a run may hold any value. */
function messagesIn(entries: readonly Json[], unwrap: (raw: Json) => Json, isRun: boolean): Json {
  const values = entries.map(contentOf).flatMap((content) => (typeof content === 'string' ? [unwrap(content)] : []));
  const whole = values.find((value) => parseMessages(value, 'user').length > 0);
  return whole ?? (isRun && entries.length === 1 ? values[0] : undefined) ?? entries.map(asMessage);
}

/** Strands' replayed assistant message is filed under the output too. Only its choice has a `message`. */
function repliesIn(body: Json): Json[] {
  const entries = entriesOf(body, 'output');
  return entries.filter((entry) => !isObject(contentOf(entry)) || member(contentOf(entry), 'message') !== undefined);
}

/** The newer GenAI conventions give a tool span one message with its call, and one with its result. */
function assistantMessage(content: Json): AssistantMessage | undefined {
  const hasParts = member(asList(decoded(content))[0], 'parts') !== undefined;
  return hasParts ? parseMessages(content, 'assistant').find((each) => each.role === 'assistant') : undefined;
}

function argumentsIn(body: Json): Json | undefined {
  const content = contentOf(entriesOf(body, 'input')[0] ?? null);
  return isObject(content) ? content.content : (assistantMessage(content)?.calls[0]?.args ?? unwrapInput(content));
}

function resultIn(body: Json): Json | undefined {
  const content = contentOf(entriesOf(body, 'output')[0] ?? null);
  if (isObject(content)) return withoutBlocks(decoded(content.message));
  return assistantMessage(content)?.notes.find((note) => note.type === 'result')?.value ?? unwrapOutput(content);
}

class MovedContent {
  #last: { readonly span: SpanFields; readonly fields: SpanFields } | undefined;

  constructor(private readonly body: Deferred) {}

  fieldsFor(span: SpanFields): SpanFields {
    if (this.#last?.span !== span) this.#last = { span, fields: this.#read(span) };
    return this.#last.fields;
  }

  #read(span: SpanFields): SpanFields {
    if (span.role === 'tool') return this.#tool(span);
    const isRun = span.role !== 'model';
    const input = this.#side('input', (body) => messagesIn(entriesOf(body, 'input'), unwrapInput, isRun));
    const output = this.#side('output', (body) => messagesIn(repliesIn(body), unwrapOutput, isRun));
    const system = span.system ?? this.#side('input', (body) => allEntries(body, 'input').filter(isSystem));
    if (isRun)
      return {
        input: historyOf(input, RUN_INPUT) ?? span.input,
        system,
        output: historyOf(output, RUN_OUTPUT) ?? span.output,
      };
    // Flattened messages leave their calls on the span, and lose only their text.
    const reply = replyOf(output?.read());
    const keepsCalls = span.reply && (reply?.requests.length ?? 0) < span.reply.requests.length;
    return {
      input: historyOf(input) ?? span.input,
      system,
      reply: keepsCalls ? { ...span.reply, text: reply?.text } : (reply ?? span.reply),
    };
  }

  #tool(span: SpanFields): SpanFields {
    const [input, output] = [this.#side('input', argumentsIn), this.#side('output', resultIn)];
    const call = readCall({ name: span.tool, input, output });
    const outcome = span.outcome ?? call.outcome;
    return {
      tool: call.tool,
      callId: span.callId ?? call.callId,
      args: span.args ?? call.args,
      outcome,
      signal: span.signal && failedOrRefused({ signal: span.signal, outcome }),
    };
  }

  #side(side: Side, read: (body: Json) => Json | undefined): Deferred | undefined {
    return entriesOf(this.body.read(), side).length > 0 ? mapDeferred(this.body, read) : undefined;
  }
}

export const adot: Dialect = {
  name: 'AWS Distro for OpenTelemetry',
  markers: [],
  read: () => undefined,
  readLog({ eventName, body }) {
    // The record is named after the scope of its span, which can be any.
    const value = eventName === '' ? undefined : body?.read();
    if (!body || value === undefined) return undefined;
    const hasContent = entriesOf(value, 'input').length + entriesOf(value, 'output').length > 0;
    return hasContent ? { moved: new MovedContent(body) } : undefined;
  },
};
