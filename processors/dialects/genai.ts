/** The OpenTelemetry GenAI conventions, with content in attributes or in an event that holds the same attributes. */

import { type Json, member } from '../json/value.js';
import type { Role, SpanFields } from '../model/facts.js';
import type { Attributes, Deferred, Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { toolInput } from './shapes/arguments.js';
import { argumentsOf, textOf } from './shapes/content.js';
import { definitionsOf } from './shapes/definitions.js';
import { handoff } from './shapes/handoff.js';
import { historyOf, lastReplyOf, RUN_INPUT, RUN_OUTPUT, replyOf } from './shapes/history.js';
import { storedResult } from './shapes/results.js';
import { type CacheKeys, modelOf, usageOf, withCached } from './shapes/usage.js';
import { asId, asList, decoded, nameAfter, textAt } from './shapes/values.js';

const DETAILS = 'gen_ai.client.inference.operation.details';
const INPUT = 'gen_ai.input.messages';
const OUTPUT = 'gen_ai.output.messages';
const SYSTEM = 'gen_ai.system_instructions';
const TOOLS = 'gen_ai.tool.definitions';

const ROLES = new Map<string | undefined, Role>([
  ['execute_tool', 'tool'],
  ['chat', 'model'],
  ['generate_content', 'model'],
  ['text_completion', 'model'],
  ['invoke_agent', 'agent'],
  ['invoke_workflow', 'workflow'],
  ['create_agent', 'other'],
  // These are the names that any-agent and Gemini CLI use.
  ['call_llm', 'model'],
  ['llm_call', 'model'],
  ['agent_call', 'agent'],
]);
/** An operation that only decides about a call may name its tool too. */
const ABOUT_A_CALL = /approv|confirm|permission|guard|policy|valid|select|list|defin|regist/i;
const CACHE: CacheKeys = {
  read: [
    ...['gen_ai.usage.cache_read.input_tokens', 'gen_ai.usage.cache_read_input_tokens'],
    // These are the names that Pydantic AI and Sentry use.
    ...['gen_ai.usage.details.cache_read_tokens', 'gen_ai.usage.input_tokens.cached'],
  ],
  written: [
    ...['gen_ai.usage.cache_creation.input_tokens', 'gen_ai.usage.cache_creation_input_tokens'],
    ...['gen_ai.usage.cache_write.input_tokens', 'gen_ai.usage.cache_write_input_tokens'],
    ...['gen_ai.usage.details.cache_write_tokens', 'gen_ai.usage.input_tokens.cache_write'],
  ],
  total: ['gen_ai.usage.total_tokens', 'llm.usage.total_tokens'],
};
/** any-agent, Koog, Sentry and others keep a tool's content under keys of their own. */
const OTHER_ARGUMENTS = ['gen_ai.tool.args', 'gen_ai.tool.arguments', 'gen_ai.tool.input', 'input.value'];
const OTHER_RESULTS = ['gen_ai.output', 'gen_ai.tool.result', 'gen_ai.tool.output', 'output.value'];
const HANDOFF = 'gen_ai.handoff.to_agent';

const inEvents = ({ events }: Span, key: string): Deferred | undefined =>
  events.findLast((event) => event.name === DETAILS && event.attributes.has(key))?.attributes.defer(key);

export const stored = (span: Span, key: string): Deferred | undefined =>
  span.attributes.defer(key) ?? (span.events.length > 0 ? inEvents(span, key) : undefined);

const replyIn = (span: Span, key: string): SpanFields['reply'] => lastReplyOf(stored(span, key)?.read());

const firstStored = (attributes: Attributes, keys: readonly string[]): Deferred | undefined =>
  attributes.defer(keys.find((key) => attributes.has(key)) ?? '');

function usage(attributes: Attributes): SpanFields['usage'] {
  const counted =
    usageOf(attributes.get('gen_ai.usage.input_tokens'), attributes.get('gen_ai.usage.output_tokens')) ??
    usageOf(attributes.get('gen_ai.usage.prompt_tokens'), attributes.get('gen_ai.usage.completion_tokens'));
  return withCached(counted, attributes, CACHE);
}

const modelIn = (attributes: Attributes): SpanFields['model'] =>
  modelOf(
    attributes.get('gen_ai.response.model'),
    attributes.get('gen_ai.request.model'),
    attributes.get('gen_ai.provider.name') ?? attributes.get('gen_ai.system'),
  );

/** When an agent has no name, the AI SDK puts the model's name in the span name. */
function agentInName(span: Span): string | undefined {
  const name = nameAfter('invoke_agent', span.name);
  return name === span.attributes.get('gen_ai.request.model') ? undefined : name;
}

function argumentsOn(span: Span, tool: string | undefined): SpanFields['args'] {
  const args = span.attributes.get('gen_ai.tool.call.arguments');
  if (args !== undefined) return argumentsOf(args);
  const other = firstStored(span.attributes, OTHER_ARGUMENTS);
  return other ? toolInput(other.read(), tool).args : replyIn(span, INPUT)?.requests[0]?.args;
}

function tool(span: Span, known: SpanFields, agent: string | undefined): SpanFields {
  const { attributes } = span;
  const name =
    textAt(attributes, 'gen_ai.tool.name') ?? (known.label ? undefined : nameAfter('execute_tool', span.name));
  const result = known.outcome
    ? undefined
    : storedResult(attributes.defer('gen_ai.tool.call.result') ?? firstStored(attributes, OTHER_RESULTS));
  const answer = known.outcome || result ? undefined : replyIn(span, OUTPUT)?.notes[0];
  return {
    role: 'tool',
    agent,
    tool: name ?? result?.tool,
    callId: asId(attributes.get('gen_ai.tool.call.id') ?? attributes.get('gen_ai.tool.call_id')) ?? result?.callId,
    args: known.args ?? argumentsOn(span, name),
    definitions: definitionsOf(attributes.defer(TOOLS)),
    description: attributes.defer('gen_ai.tool.description'),
    outcome: result?.outcome ?? (answer?.type === 'result' ? answer.outcome : undefined),
  };
}

/** any-agent records a reply as its text, or as a list of its calls. */
function anyAgentReply(output: Json | undefined): SpanFields['reply'] {
  if (output === undefined) return undefined;
  const calls = asList(decoded(output)).flatMap((call) => {
    const name = member(call, 'tool.name');
    return name === undefined ? [] : { name, arguments: member(call, 'tool.args') ?? null };
  });
  return replyOf({ role: 'assistant', ...(calls.length > 0 ? { tool_calls: calls } : { content: textOf(output) }) });
}

function model(span: Span, known: SpanFields, agent: string | undefined): SpanFields {
  const { attributes } = span;
  const reply =
    known.reply ?? replyOf(stored(span, OUTPUT)?.read(), true) ?? anyAgentReply(attributes.get('gen_ai.output'));
  const reasons = reply?.requests.length ? undefined : attributes.get('gen_ai.response.finish_reasons');
  return {
    role: 'model',
    agent,
    input: historyOf(stored(span, INPUT)),
    system: stored(span, SYSTEM),
    reply,
    wantsTools: (reasons !== undefined && /tool|function_call/i.test(textOf(reasons))) || undefined,
    usage: usage(attributes),
    model: known.model ?? modelIn(attributes),
    definitions: definitionsOf(stored(span, TOOLS)),
  };
}

const run = (span: Span, role: Role, agent?: string): SpanFields => ({
  role,
  agent,
  agentVersion: asId(span.attributes.get('gen_ai.agent.version')),
  input: historyOf(stored(span, INPUT), RUN_INPUT),
  system: stored(span, SYSTEM),
  output: historyOf(stored(span, OUTPUT), RUN_OUTPUT),
  usage: usage(span.attributes),
  model: modelIn(span.attributes),
  definitions: definitionsOf(stored(span, TOOLS)),
});

/** The list of operations is open, so a span with none that we know is judged by what it records. */
function impliedRole({ attributes }: Span, operation = ''): Role | undefined {
  if (attributes.has('gen_ai.tool.name')) return ABOUT_A_CALL.test(operation) ? undefined : 'tool';
  if (/embed|retriev|rank/.test(operation)) return undefined;
  return attributes.has(OUTPUT) && attributes.has('gen_ai.request.model') ? 'model' : undefined;
}

/** Sentry names the agents of a handoff only in the name of its span. */
const successorOf = ({ attributes, name }: Span, operation: string | undefined): string | undefined =>
  textAt(attributes, HANDOFF) ?? (operation === 'handoff' ? /^handoff from .+? to (.+)/.exec(name)?.[1] : undefined);

export const genAi: Dialect = {
  name: 'OTel GenAI',
  markers: [
    'gen_ai.operation.name',
    'gen_ai.tool.call.arguments',
    'gen_ai.tool.call.result',
    'gen_ai.tool.name',
    'gen_ai.agent.name',
    'gen_ai.usage.input_tokens',
    'gen_ai.usage.prompt_tokens',
    OUTPUT,
    HANDOFF,
  ],
  read(span, known) {
    const operation = textAt(span.attributes, 'gen_ai.operation.name');
    const role = known.role ?? ROLES.get(operation) ?? impliedRole(span, operation);
    const successor = role === undefined ? successorOf(span, operation) : undefined;
    if (successor !== undefined) return handoff(span, successor);
    const agent = textAt(span.attributes, 'gen_ai.agent.name');
    if (role === 'tool') return tool(span, known, agent);
    if (role === 'model') return model(span, known, agent);
    if (role === 'agent') return run(span, role, agent ?? agentInName(span));
    return role === 'workflow' ? run(span, role) : { role };
  },
  readLog({ eventName, attributes }) {
    if (eventName !== DETAILS) return undefined;
    return {
      input: historyOf(attributes.defer(INPUT)),
      system: attributes.defer(SYSTEM),
      reply: replyOf(attributes.get(OUTPUT)),
      definitions: definitionsOf(attributes.defer(TOOLS)),
    };
  },
  advice: {
    content:
      "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true and export logs as well as traces. OpenTelemetry's " +
      'newer Python instrumentations ignore true: give them SPAN_ONLY, and ' +
      'OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental. With the AI SDK, ' +
      'leave recordInputs and recordOutputs on. With Microsoft Agent Framework, set ENABLE_SENSITIVE_DATA=true.',
    truncated:
      'Unset or raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT in the agent, and any cap in its instrumentation.',
    conversation:
      'Set gen_ai.conversation.id on any one span of each trace, or list your own key in assembly.conversation_keys.',
    context: "Open one span around each run, with trailcheck's run() or tracer.startActiveSpan().",
  },
};
