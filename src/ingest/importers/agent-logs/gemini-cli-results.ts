import { REFUSAL, SHELL, shellOutputOf, unwrapped } from '../../../../processors/dialects/shapes/gemini-cli-output.js';
import { asList, asText } from '../../../../processors/dialects/shapes/values.js';
import { type Json, member } from '../../../../processors/json/value.js';
import type { LoggedResult } from '../../../../processors/trajectory/agent-logs/log.js';
import { commandResult, loggedResult, textIn } from './values.js';

export function geminiCommandResult(text: string, atMs: number | null): LoggedResult {
  const { output, exitCode } = shellOutputOf(text);
  return exitCode === undefined ? loggedResult(output, atMs, 'error') : commandResult(output, exitCode, atMs);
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
