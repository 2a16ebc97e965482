import { codexSignal, commandOutputOf } from '../../../../processors/dialects/shapes/codex-output.js';
import { asText } from '../../../../processors/dialects/shapes/values.js';
import type { Json } from '../../../../processors/json/value.js';
import type { LoggedResult } from '../../../../processors/trajectory/agent-logs/log.js';
import { commandResult, loggedResult } from './values.js';

export function codexResult(tool: string, raw: Json | undefined, atMs: number | null): LoggedResult {
  const text = asText(raw) ?? '';
  const command = commandOutputOf(tool, text);
  // A command that is still running keeps its header, which alone shows that it has not succeeded yet.
  if (command) return commandResult(command.processId ? text : command.output, command.exitCode ?? 0, atMs);
  return loggedResult(raw, atMs, codexSignal(tool, text));
}
