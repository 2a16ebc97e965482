/** Claude Code and the Claude Agent SDK. A call's arguments, failure and permission are each in a place of their own. */

import { stringifyJson } from '../json/text.js';
import type { Json, JsonObject } from '../json/value.js';
import type { Decision, SpanFields } from '../model/facts.js';
import type { Attributes, Span } from '../model/telemetry.js';
import type { Content } from '../model/trajectory.js';
import type { Dialect } from './dialect.js';
import { historyOf, RUN_INPUT, replyOf } from './shapes/history.js';
import { storedResult } from './shapes/results.js';
import { modelOf, usageOf, withCacheCounts } from './shapes/usage.js';
import { asCount, asId, hasFailed, mapDeferred, textAt } from './shapes/values.js';

export const CLAUDE_CODE_PREFIX = 'claude_code.';
/** Maps the few arguments that are on the span to their names in the tool's own input. */
const SPAN_ARGUMENTS = {
  file_path: 'file_path',
  skill_name: 'skill',
  subagent_type: 'subagent_type',
};

/** This ends a value that was longer than the limit on content. */
const OVER_LIMIT = /\[truncated[^[\]]{0,80}]$/i;

const asUserMessage = (content: Json): Json => ({ role: 'user', content });

/** Settings and hooks also accept calls, but only a person's acceptance is an approval. */
export function decisionOf(attributes: Attributes): Decision | undefined {
  const decision = textAt(attributes, 'decision', 'decision_type');
  if (decision === 'reject') return 'denied';
  const isByUser = decision === 'accept' && textAt(attributes, 'source', 'decision_source')?.startsWith('user');
  return isByUser ? 'approved' : undefined;
}

/** Gives the arguments of a shell call, from its `full_command`. */
export function commandOf(command: string, others: JsonObject = {}): Content {
  const value = { ...others, command };
  return OVER_LIMIT.test(command) ? { state: 'truncated', text: stringifyJson(value) } : { state: 'present', value };
}

function argumentsOn(attributes: Attributes): Content | undefined {
  const command = textAt(attributes, 'full_command');
  if (command !== undefined) return commandOf(command);
  const shown = Object.entries(SPAN_ARGUMENTS).flatMap(([key, name]) =>
    attributes.has(key) ? [[name, textAt(attributes, key) ?? '']] : [],
  );
  // The span has only some arguments. As truncated text they are scanned, but none is taken to be missing.
  return shown.length > 0 ? { state: 'truncated', text: JSON.stringify(Object.fromEntries(shown)) } : undefined;
}

function tool({ attributes, events }: Span): SpanFields {
  const output = events.find(({ name }) => name === 'tool.output')?.attributes;
  return {
    role: 'tool',
    tool: textAt(attributes, 'tool_name'),
    callId: asId(attributes.get('tool_use_id')),
    args: argumentsOn(attributes),
    outcome: storedResult(output?.defer('output') ?? output?.defer('content') ?? output?.defer('diff'))?.outcome,
  };
}

export function modelCallOf(attributes: Attributes): SpanFields {
  const usage = usageOf(attributes.get('input_tokens'), attributes.get('output_tokens'));
  const countAt = (key: string): number => asCount(attributes.get(key)) ?? 0;
  const text = textAt(attributes, 'response.model_output');
  return {
    role: 'model',
    reply: text === undefined ? undefined : replyOf({ role: 'assistant', content: text }),
    wantsTools:
      attributes.get('stop_reason') === 'tool_use' || attributes.get('response.has_tool_call') === true || undefined,
    usage: usage && withCacheCounts(usage, countAt('cache_read_tokens'), countAt('cache_creation_tokens'), true),
    model: modelOf(attributes.get('model'), attributes.get('gen_ai.request.model')),
  };
}

export const claudeCode: Dialect = {
  name: 'Claude Code',
  markers: [],
  spanPrefix: CLAUDE_CODE_PREFIX,
  read(span) {
    const { attributes } = span;
    switch (span.name.slice(CLAUDE_CODE_PREFIX.length)) {
      case 'interaction': {
        const prompt = mapDeferred(attributes.defer('user_prompt'), asUserMessage);
        return { role: 'agent', input: historyOf(prompt, RUN_INPUT) };
      }
      case 'llm_request':
        return modelCallOf(attributes);
      case 'tool':
        return tool(span);
      case 'tool.execution':
        return {
          role: 'tool_part',
          ...(hasFailed(attributes) && { signal: 'error', errorText: textAt(attributes, 'error') }),
        };
      case 'tool.blocked_on_user': {
        const decision = decisionOf(attributes);
        return { role: 'tool_part', decision, signal: decision === 'denied' ? decision : undefined };
      }
      default:
        return { role: 'other' };
    }
  },
  advice: {
    content:
      'Set OTEL_LOGS_EXPORTER=otlp, OTEL_LOG_USER_PROMPTS=1 and OTEL_LOG_TOOL_DETAILS=1. Results come only with spans: ' +
      'add CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1, OTEL_TRACES_EXPORTER=otlp and OTEL_LOG_TOOL_CONTENT=1.',
    truncated:
      'Its log records cut each argument but a shell command at 512 characters, and its spans have only a few. Its session logs have them whole.',
    conversation: 'Leave OTEL_METRICS_INCLUDE_SESSION_ID on.',
    context: 'Set CLAUDE_CODE_ENABLE_TELEMETRY=1, CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1 and OTEL_TRACES_EXPORTER=otlp.',
  },
};
