/** Claude Code and the Claude Agent SDK. A call's arguments, failure and permission are each in a place of their own. */

import type { Json } from '../json/value.js';
import { type CallNote, type Decision, NOT_CAPTURED, type SpanFields } from '../model/facts.js';
import type { Attributes, Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { recordedArguments } from './shapes/content.js';
import { historyOf, RUN_INPUT, replyOf } from './shapes/history.js';
import { storedResult } from './shapes/results.js';
import { modelOf, usageOf, withCacheCounts } from './shapes/usage.js';
import { asCount, asId, mapDeferred, textAt } from './shapes/values.js';

const PREFIX = 'claude_code.';
/** Maps the few arguments that are on the span to their names in the tool's own input. */
const SPAN_ARGUMENTS = {
  file_path: 'file_path',
  full_command: 'command',
  skill_name: 'skill',
  subagent_type: 'subagent_type',
};

const failed = (attributes: Attributes): boolean => `${attributes.get('success')}` === 'false';
const asUserMessage = (content: Json): Json => ({ role: 'user', content });

/** Settings and hooks also accept calls, but only a person's acceptance is an approval. */
function decisionOf(attributes: Attributes): Decision | undefined {
  const decision = textAt(attributes, 'decision', 'decision_type');
  if (decision === 'reject') return 'denied';
  const isByUser = decision === 'accept' && textAt(attributes, 'source', 'decision_source')?.startsWith('user');
  return isByUser ? 'approved' : undefined;
}

function tool({ attributes, events }: Span): SpanFields {
  const output = events.find(({ name }) => name === 'tool.output')?.attributes;
  const shown = Object.entries(SPAN_ARGUMENTS).flatMap(([key, name]) =>
    attributes.has(key) ? [[name, textAt(attributes, key) ?? '']] : [],
  );
  return {
    role: 'tool',
    tool: textAt(attributes, 'tool_name'),
    callId: asId(attributes.get('tool_use_id')),
    // The span has only some arguments. As truncated text they are scanned, but none is taken to be missing.
    args: shown.length > 0 ? { state: 'truncated', text: JSON.stringify(Object.fromEntries(shown)) } : undefined,
    outcome: storedResult(output?.defer('output') ?? output?.defer('content') ?? output?.defer('diff'))?.outcome,
  };
}

function model({ attributes }: Span): SpanFields {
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
  spanPrefix: PREFIX,
  read(span) {
    const { attributes } = span;
    switch (span.name.slice(PREFIX.length)) {
      case 'interaction': {
        const prompt = mapDeferred(attributes.defer('user_prompt'), asUserMessage);
        return { role: 'agent', input: historyOf(prompt, RUN_INPUT) };
      }
      case 'llm_request':
        return model(span);
      case 'tool':
        return tool(span);
      case 'tool.execution':
        return {
          role: 'tool_part',
          ...(failed(attributes) && { signal: 'error', errorText: textAt(attributes, 'error') }),
        };
      case 'tool.blocked_on_user': {
        const decision = decisionOf(attributes);
        return { role: 'tool_part', decision, signal: decision === 'denied' ? decision : undefined };
      }
      default:
        return { role: 'other' };
    }
  },
  readLog({ eventName, attributes }) {
    const event = eventName.replace(PREFIX, '');
    const tool = event === 'tool_result' || event === 'tool_decision' ? textAt(attributes, 'tool_name') : undefined;
    if (tool === undefined) return undefined;
    const call = { tool, callId: asId(attributes.get('tool_use_id')) };
    const decision = decisionOf(attributes);
    const notes: CallNote[] = decision ? [{ type: 'decision', ...call, decision }] : [];
    if (event === 'tool_result' && decision !== 'denied') {
      const input = attributes.get('tool_input');
      const signal = failed(attributes) ? 'error' : undefined;
      const outcome = { content: NOT_CAPTURED, signal, errorText: textAt(attributes, 'error') } as const;
      notes.push({ type: 'result', ...call, args: recordedArguments(input), outcome });
    }
    return { notes };
  },
  advice: {
    content:
      'Set OTEL_LOG_USER_PROMPTS=1, OTEL_LOG_TOOL_DETAILS=1 and OTEL_LOG_TOOL_CONTENT=1, and export logs with OTEL_LOGS_EXPORTER=otlp.',
    conversation: 'Leave OTEL_METRICS_INCLUDE_SESSION_ID on.',
    context: 'Set CLAUDE_CODE_ENABLE_TELEMETRY=1, CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1 and OTEL_TRACES_EXPORTER=otlp.',
  },
};
