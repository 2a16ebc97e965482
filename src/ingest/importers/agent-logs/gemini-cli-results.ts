/** Gemini CLI calls a command that failed a success, and gives its exit code in the last lines of the text. */

import { asList, asNumber, asText } from '../../../../processors/dialects/shapes/values.js';
import { type Json, member } from '../../../../processors/json/value.js';
import type { LoggedResult } from '../../../../processors/trajectory/agent-logs/log.js';
import { commandResult, loggedResult, textIn } from './values.js';

const SHELL = 'run_shell_command';
const [OPENING, CLOSING] = [/^<untrusted_context[^>\n]*>\n/, '\n</untrusted_context>'];
const TRAILER = /^(Exit Code|Signal|Background PIDs|Process Group PGID): (.*)$/;
const STOPPED = /^Command was (?:automatically )?cancelled/;
const REFUSAL =
  /^(?:\[Operation Cancelled\] (?:Reason: )?User (?:denied|did not allow|cancelled operation)|Tool "[^"]*" was canceled by the user|Tool execution (?:blocked|(?:for "[^"]*" )?(?:denied by policy|requires user confirmation)))/;

function unwrapped(text: string): string {
  return OPENING.test(text) && text.endsWith(CLOSING) ? text.slice(0, -CLOSING.length).replace(OPENING, '') : text;
}

export function geminiCommandResult(text: string, atMs: number | null): LoggedResult {
  if (STOPPED.test(text)) return loggedResult(text, atMs, 'error');
  const lines = unwrapped(text).split('\n');
  const fields = new Map<string | undefined, string | undefined>();
  for (let field = TRAILER.exec(lines.at(-1) ?? ''); field && !fields.has(field[1]); ) {
    fields.set(field[1], field[2]);
    lines.pop();
    field = TRAILER.exec(lines.at(-1) ?? '');
  }
  const output = lines.join('\n').replace(/^Output: (?:\(empty\)$)?/, '');
  const wasKilled = !['(none)', '0'].includes(fields.get('Signal') ?? '0');
  return wasKilled
    ? loggedResult(output, atMs, 'error')
    : commandResult(output, asNumber(fields.get('Exit Code')) ?? 0, atMs);
}

/** Finds the answer to a call among the parts of a message. A record of one call may hold the answers to several. */
export function responseIn(parts: Json | undefined, callId: Json | undefined): Json | undefined {
  const answers = asList(parts).flatMap((part) => member(part, 'functionResponse') ?? []);
  const own = answers.find((each) => member(each, 'id') === callId) ?? (answers.length === 1 ? answers[0] : undefined);
  return own === undefined ? textIn(parts) : member(own, 'response');
}

/** `status` is the call's own, where the log has a final one. */
export function geminiResult(
  tool: string,
  response: Json | undefined,
  status: Json | undefined,
  atMs: number | null,
): LoggedResult {
  const error = member(response, 'error') ?? undefined;
  const raw = error ?? member(response, 'output') ?? response;
  const text = asText(raw);
  if (error !== undefined || status === 'error' || status === 'cancelled') {
    return loggedResult(raw, atMs, REFUSAL.test(text ?? '') ? 'denied' : 'error');
  }
  if (text === undefined) return loggedResult(raw, atMs);
  return tool === SHELL ? geminiCommandResult(text, atMs) : loggedResult(unwrapped(text), atMs);
}
