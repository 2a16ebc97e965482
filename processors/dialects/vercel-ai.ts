/** The Vercel AI SDK up to version 6, and version 7's legacy telemetry. Version 7 otherwise speaks the GenAI conventions. */

import type { Json } from '../json/value.js';
import type { SpanFields } from '../model/facts.js';
import type { Attributes } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { recordedArguments } from './shapes/content.js';
import { definitionsOf } from './shapes/definitions.js';
import { historyOf, RUN_INPUT, RUN_OUTPUT, replyOf } from './shapes/history.js';
import { storedResult } from './shapes/results.js';
import { type CacheKeys, modelOf, usageOf, withCached } from './shapes/usage.js';
import { asId, decoded, mapDeferred, textAt } from './shapes/values.js';

const CACHE: CacheKeys = {
  read: ['ai.usage.cachedInputTokens', 'ai.usage.inputTokenDetails.cacheReadTokens'],
  written: ['ai.usage.inputTokenDetails.cacheWriteTokens'],
  total: ['ai.usage.totalTokens'],
};

function usage(attributes: Attributes): SpanFields['usage'] {
  const counted =
    usageOf(attributes.get('ai.usage.inputTokens'), attributes.get('ai.usage.outputTokens')) ??
    usageOf(attributes.get('ai.usage.promptTokens'), attributes.get('ai.usage.completionTokens'));
  return withCached(counted, attributes, CACHE);
}

const modelIn = (attributes: Attributes): SpanFields['model'] =>
  modelOf(attributes.get('ai.response.model'), attributes.get('ai.model.id'), attributes.get('ai.model.provider'));

const stoppedForTools = (attributes: Attributes): boolean =>
  attributes.get('ai.response.finishReason') === 'tool-calls';

const tool = (attributes: Attributes): SpanFields => ({
  role: 'tool',
  tool: textAt(attributes, 'ai.toolCall.name'),
  callId: asId(attributes.get('ai.toolCall.id')),
  args: recordedArguments(attributes.get('ai.toolCall.args') ?? attributes.get('ai.toolCall.input')),
  outcome: storedResult(attributes.defer('ai.toolCall.result') ?? attributes.defer('ai.toolCall.output'))?.outcome,
});

const model = (attributes: Attributes): SpanFields => ({
  role: 'model',
  input: historyOf(attributes.defer('ai.prompt.messages')),
  reply: replyOf({
    role: 'assistant',
    content: textAt(attributes, 'ai.response.text', 'ai.response.object') ?? null,
    toolCalls: decoded(attributes.get('ai.response.toolCalls')) ?? null,
  }),
  wantsTools: stoppedForTools(attributes) || undefined,
  usage: usage(attributes),
  model: modelIn(attributes),
  definitions: definitionsOf(attributes.defer('ai.prompt.tools')),
});

function run(attributes: Attributes): SpanFields {
  const answer = attributes.defer('ai.response.text') ?? attributes.defer('ai.response.object');
  return {
    role: 'agent',
    input: historyOf(attributes.defer('ai.prompt'), RUN_INPUT),
    output: stoppedForTools(attributes) ? undefined : historyOf(mapDeferred(answer, asAnswer), RUN_OUTPUT),
    usage: usage(attributes),
    model: modelIn(attributes),
  };
}

const asAnswer = (content: Json): Json => ({ role: 'assistant', content });

export const vercelAi: Dialect = {
  name: 'Vercel AI SDK',
  markers: ['ai.operationId', 'ai.toolCall.name'],
  spanPrefix: 'step ',
  read({ attributes }) {
    const operation = textAt(attributes, 'ai.operationId') ?? '';
    const agent = textAt(attributes, 'ai.telemetry.functionId');
    if (attributes.has('ai.toolCall.name')) return { agent, ...tool(attributes) };
    if (/\.do(?:Generate|Stream)$/.test(operation)) return { agent, ...model(attributes) };
    if (/^ai\.(?:generate|stream)(?:Text|Object)$/.test(operation)) return { agent, ...run(attributes) };
    return operation !== '' || attributes.get('gen_ai.operation.name') === 'agent_step' ? { role: 'other' } : undefined;
  },
  advice: {
    content: 'Leave recordInputs and recordOutputs on in the telemetry settings of the call.',
    conversation:
      'Version 7: pass runtimeContext: { sessionId } and telemetry: { includeRuntimeContext: { sessionId: true } }, and ' +
      'register new OpenTelemetry({ runtimeContext: true }). Version 6: experimental_telemetry: { metadata: { sessionId } }.',
  },
};
