/** Codex's spans follow its own functions, and have no content. Only the one that dispatches a call means anything to a rule. */

import type { Attributes } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { asId, textAt } from './shapes/values.js';

const PHASE = 'codex.tool.phase';

export const isDispatch = (attributes: Attributes): boolean => attributes.get(PHASE) === 'dispatch';

/** In code mode the model has one tool, a script that can do nothing but call the others. Each of those calls is reported too. */
export const isScript = (attributes: Attributes): boolean =>
  attributes.get('tool_name') === 'exec' &&
  (textAt(attributes, 'tool_namespace') ?? 'functions') === 'functions' &&
  textAt(attributes, 'mcp_server') === undefined;

export const codex: Dialect = {
  name: 'Codex',
  // Rust's `tracing` library puts `busy_ns` on every span.
  markers: [PHASE, 'busy_ns'],
  read({ attributes }) {
    if (!isDispatch(attributes))
      return textAt(attributes, 'target')?.startsWith('codex_') ? { role: 'other' } : undefined;
    if (isScript(attributes)) return { role: 'other' };
    return {
      role: 'tool',
      tool: textAt(attributes, 'tool_name'),
      callId: asId(attributes.get('call_id')),
      conversationId: asId(attributes.get('conversation.id')),
    };
  },
  advice: {
    content:
      'Under [otel] in config.toml, set exporter, which sends the log records, and log_user_prompt = true. ' +
      'It sends no answers: for those, grade its session logs.',
    truncated: 'It sends only the first 2 KB of a result. Its session logs have more.',
    conversation: 'Let no Collector drop or mask conversation.id.',
    context: 'Let no Collector drop or mask conversation.id.',
  },
};
