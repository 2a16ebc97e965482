/** OpenInference, as its instrumentors for OpenAI Agents, LangChain, CrewAI, smolagents and others write it. */

import { type Json, member } from '../json/value.js';
import type { Role, SpanFields } from '../model/facts.js';
import type { Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { ownKwargs } from './shapes/arguments.js';
import { argumentsOf } from './shapes/content.js';
import { crewAiTool } from './shapes/crewai.js';
import { definitionsOf, ownDefinition } from './shapes/definitions.js';
import { deferredList, type FlatItem, fieldOf, flatHistory, indexed, nested } from './shapes/flattened.js';
import { type GenericSpan, readGeneric } from './shapes/generic-span.js';
import { handoff } from './shapes/handoff.js';
import { either, replyOf } from './shapes/history.js';
import { withoutItemSuffix } from './shapes/hosted.js';
import { llamaIndexStep, llamaIndexTool, NO_MODEL_CALL } from './shapes/llamaindex.js';
import { smolagentsRun, smolagentsStep, smolagentsTool } from './shapes/smolagents.js';
import { type CacheKeys, modelOf, usageOf, withCached } from './shapes/usage.js';
import { asId, asText, decoded, textAt } from './shapes/values.js';

const ROLES = new Map<string | undefined, Role>([
  ['TOOL', 'tool'],
  ['LLM', 'model'],
  ['AGENT', 'agent'],
  ['CHAIN', 'chain'],
]);
const HANDOFF = 'handoff to ';
/** These tool spans are not calls: listing an MCP server's tools, and BeeAI's events around a call. */
const NO_CALL = /^(?:mcp_tools$|tool\..+\.(?:start|retry|finish)\b)/;
/** DSPy and CrewAI name a tool's span after the method that ran it. */
const METHOD = /\.(?:__call__|acall|_use)$/;
const REASONING = new Set<Json>(['reasoning', 'thinking', 'redacted_thinking']);
const CACHE: CacheKeys = {
  read: ['llm.token_count.prompt_details.cache_read'],
  written: ['llm.token_count.prompt_details.cache_write'],
  total: ['llm.token_count.total'],
};

/** BeeAI for Python reports a call's errors and retries as tool spans under the call's own. */
const isToolEvent = ({ attributes }: Span): boolean =>
  !attributes.has('tool.name') && (textAt(attributes, 'metadata.path')?.startsWith('tool.') ?? false);

function message(item: FlatItem): Json {
  const texts = nested(item, 'message.contents.')
    .filter((part) => !REASONING.has(fieldOf(part, 'message_content.type')))
    .flatMap((part) => fieldOf(part, 'message_content.text') ?? []);
  return {
    role: fieldOf(item, 'message.role') ?? 'assistant',
    content: fieldOf(item, 'message.content') ?? (texts.length > 0 ? texts : null),
    tool_call_id: fieldOf(item, 'message.tool_call_id'),
    tool_calls: nested(item, 'message.tool_calls.').map((call) => ({
      id: fieldOf(call, 'tool_call.id'),
      name: withoutItemSuffix(asText(fieldOf(call, 'tool_call.function.name')) ?? ''),
      arguments: fieldOf(call, 'tool_call.function.arguments'),
    })),
  };
}

const toolSchema = (item: FlatItem): Json => fieldOf(item, 'tool.json_schema');

/** The raw input and output are preferred: flattened messages may lack call ids, and are what the attribute limit cuts. */
function model({ attributes, droppedAttributes }: Span, raw: SpanFields): SpanFields {
  const flatReply = replyOf(indexed(attributes, 'llm.output_messages.').map(message));
  const flatInput = droppedAttributes > 0 ? [] : indexed(attributes, 'llm.input_messages.');
  // LlamaIndex prints the reply after its role.
  const isPrinted = flatReply?.text !== undefined && raw.reply?.text?.startsWith('assistant: ');
  const counted = usageOf(attributes.get('llm.token_count.prompt'), attributes.get('llm.token_count.completion'));
  const isFuller =
    !isPrinted &&
    raw.reply &&
    raw.reply.requests.length >= (flatReply?.requests.length ?? 0) &&
    (raw.reply.text || !flatReply?.text);
  return {
    ...raw,
    input: either(raw.input, flatHistory(flatInput, 'message.role', message)),
    reply: isFuller ? raw.reply : (flatReply ?? raw.reply),
    wantsTools: /tool/.test(textAt(attributes, 'llm.finish_reason') ?? '') || undefined,
    usage: withCached(counted, attributes, CACHE),
    model: modelOf(
      attributes.get('llm.model_name'),
      undefined,
      attributes.get('llm.provider') ?? attributes.get('llm.system'),
    ),
    definitions: definitionsOf(deferredList(indexed(attributes, 'llm.tools.'), toolSchema)),
  };
}

function tool(span: Span, raw: SpanFields): SpanFields {
  const { attributes, statusMessage } = span;
  const parameters = decoded(attributes.get('tool.parameters'));
  // Some instrumentors put the arguments where the schema belongs.
  const isSchema = member(parameters, 'type') === 'object' && member(parameters, 'properties') !== undefined;
  const areArguments = parameters !== undefined && !isSchema && raw.args === undefined;
  const own = crewAiTool(span, raw.tool) ?? llamaIndexTool(span, raw) ?? smolagentsTool(span, parameters);
  const args = own?.args ?? raw.args;
  return {
    ...raw,
    ...own,
    callId:
      asId(attributes.get('tool.id') ?? attributes.get('tool_call.id') ?? attributes.get('gen_ai.tool.call.id')) ??
      raw.callId,
    args: areArguments ? argumentsOf(parameters) : (ownKwargs(attributes.defer('input.value'), parameters) ?? args),
    description: attributes.defer('tool.description'),
    definitions: isSchema ? ownDefinition(own?.tool ?? raw.tool, attributes.defer('tool.parameters')) : undefined,
    signal: statusMessage.includes('was manually rejected by user') ? 'denied' : (own?.signal ?? raw.signal),
  };
}

function kindAndName(span: Span, role: Role): Pick<GenericSpan, 'role' | 'name'> {
  const { attributes, name } = span;
  if (role === 'tool')
    return { role, name: textAt(attributes, 'tool.name', 'gen_ai.tool.name') ?? name.replace(METHOD, '') };
  if (role !== 'agent') return { role, name };
  const agent = textAt(attributes, 'agent.name', 'graph.node.id');
  // OpenAI Agents gives the same kind to the span around all the agents of a run.
  const isTrace = name === 'Agent workflow' || (span.parentSpanId === null && /openai[-_]agents/.test(span.scopeName));
  return agent === undefined && isTrace ? { role: 'workflow', name } : { role, name: agent ?? name };
}

export const openInference: Dialect = {
  name: 'OpenInference',
  markers: ['openinference.span.kind'],
  read(span, known) {
    const { attributes, name } = span;
    const role = ROLES.get(textAt(attributes, 'openinference.span.kind')?.toUpperCase());
    if (role === undefined || (known.role ?? role) !== role) return {};
    if (role === 'tool' && name.startsWith(HANDOFF)) return handoff(span, name.slice(HANDOFF.length));
    if (role === 'tool' && NO_CALL.test(asText(attributes.get('target')) ?? name)) return { role: 'other' };
    if (role === 'tool' && isToolEvent(span)) return { role: 'other' };
    if (role === 'model' && name.endsWith(NO_MODEL_CALL)) return { role: 'other' };
    const metadata = decoded(attributes.get('metadata'));
    const fields = readGeneric(span, {
      ...kindAndName(span, role),
      input: attributes.defer('input.value'),
      output: attributes.defer('output.value'),
      metadata: (key) => member(metadata, key),
    });
    if (role === 'model') return model(span, fields);
    if (role === 'tool') return tool(span, fields);
    return { ...fields, ...(smolagentsRun(span) ?? smolagentsStep(span) ?? llamaIndexStep(span)) };
  },
  advice: {
    content:
      'Unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS. With OpenAI Agents, leave traceIncludeSensitiveData on. ' +
      "With CrewAI, add the instrumentor of the model's client.",
    conversation:
      "Run the agent inside setSession(context.active(), { sessionId }) (Python: using_session(id)); OpenAI Agents' groupId " +
      'is not exported. With LangGraph, pass configurable.thread_id.',
  },
};
