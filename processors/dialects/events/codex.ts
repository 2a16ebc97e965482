/** Codex's log records. They have whole arguments and the start of each result, but no answer and no working folder. */

import type { SpanFields, ToolResult } from '../../model/facts.js';
import type { Attributes } from '../../model/telemetry.js';
import { codex, isDispatch, isScript } from '../codex.js';
import { codexSignal, commandOutputOf } from '../shapes/codex-output.js';
import { recordedArguments } from '../shapes/content.js';
import { resultOf } from '../shapes/results.js';
import { modelOf, usageOf, withCacheCounts } from '../shapes/usage.js';
import { asCount, asId, asNumber, hasFailed, textAt } from '../shapes/values.js';
import { type AgentEvent, type EventSource, promptOf } from './source.js';

const PREFIX = 'codex.';
const CUT_MARK = '[... telemetry preview truncated ...]';

/** `success` says only that the tool ran. A command that failed shows it in its output. */
function outcomeOf(attributes: Attributes): ToolResult | undefined {
  const output = attributes.get('output');
  if (typeof output !== 'string') return undefined;
  const command = commandOutputOf(textAt(attributes, 'tool_name') ?? '', output);
  // A command that is still running keeps its header, which alone shows that it has not succeeded yet.
  const text = command && !command.processId ? command.output : output;
  const signal = command?.exitCode ? 'error' : undefined;
  if (`${attributes.get('output_truncated')}` === 'true' || output.endsWith(CUT_MARK)) {
    return { content: { state: 'truncated', text }, signal };
  }
  // What a command prints is text, whatever it looks like.
  return command ? { content: { state: 'present', value: text }, signal } : resultOf(output).outcome;
}

const callIn = (attributes: Attributes): SpanFields => ({
  role: 'tool',
  tool: textAt(attributes, 'tool_name'),
  callId: asId(attributes.get('call_id')),
});

function toolResult(attributes: Attributes): AgentEvent {
  const [tool = '', output = ''] = [textAt(attributes, 'tool_name'), textAt(attributes, 'output')];
  return {
    kind: 'call',
    fields: {
      ...callIn(attributes),
      args: recordedArguments(attributes.get('arguments')),
      outcome: outcomeOf(attributes),
      signal: hasFailed(attributes) ? (codexSignal(tool, output) ?? 'error') : undefined,
    },
    durationMs: asNumber(attributes.get('duration_ms')),
    detail: textAt(attributes, 'arguments'),
  };
}

/** Settings and an automatic reviewer also accept calls, but only a person's acceptance is an approval. */
function toolDecision(attributes: Attributes): AgentEvent {
  const said = textAt(attributes, 'decision')?.toLowerCase() ?? '';
  const isByUser = textAt(attributes, 'source')?.toLowerCase() === 'user';
  const decision = /^(?:denied|abort)/.test(said)
    ? 'denied'
    : isByUser && /^approved/.test(said)
      ? 'approved'
      : undefined;
  return { kind: 'decision', fields: { ...callIn(attributes), decision } };
}

/** Every event of a reply's stream has a record, and the last has the token counts. */
function turn(attributes: Attributes): AgentEvent | undefined {
  const usage = usageOf(attributes.get('input_token_count'), attributes.get('output_token_count'));
  if (!usage) return undefined;
  const [read = 0, written = 0] = ['cached', 'cache_write'].map((kind) =>
    asCount(attributes.get(`${kind}_token_count`)),
  );
  const model = modelOf(attributes.get('model'));
  return { kind: 'turn', fields: { role: 'model', usage: withCacheCounts(usage, read, written, false), model } };
}

export const codexEvents: EventSource = {
  name: codex.name,
  sessionKey: 'conversation.id',
  wrote: (event) => event.startsWith(PREFIX),
  spans: { sender: /^codex(?:[_ -]|$)/i, joins: ({ attributes }) => isDispatch(attributes) },
  read(event, attributes) {
    if (isScript(attributes)) return undefined;
    switch (event) {
      case 'codex.user_prompt':
        return promptOf('codex', attributes);
      case 'codex.sse_event':
        return turn(attributes);
      case 'codex.tool_decision':
        return toolDecision(attributes);
      case 'codex.tool_result':
        return toolResult(attributes);
      default:
        return undefined;
    }
  },
};
