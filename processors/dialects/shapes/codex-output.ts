/** Codex marks no failure in what it gives the model. The text has a header with the exit code, or is an error's own. */

import { member } from '../../json/value.js';
import { asNumber, asText, decoded } from './values.js';

/** What a command printed so far. One that is still running has a process id in place of an exit code. */
export interface CommandOutput {
  readonly output: string;
  readonly exitCode: number | undefined;
  readonly processId?: string | undefined;
}

/** Codex itself writes the whole result of these tools, unless a header comes first. */
const BUILT_IN = /^(?:shell|local_shell|shell_command|exec_command|write_stdin|container\.exec|apply_patch)$/;
const HEADER = /^(?:Chunk ID|Exit code|Wall time|Command): /;
const OUTPUT = '\nOutput:';
const REFUSAL =
  /^(?:(?:exec command|patch) rejected|rejected by user|approval policy is )|^\w+ failed[\s\S]*Rejected\((?!\\*"Failed)/;
const MCP_REFUSAL =
  /^(?:Wall time: .*\nOutput:\n)?(?:\[\{"type":"text","text":")?user (?:rejected|cancelled) MCP tool call(?:"\}\])?$/;
const FAILURE =
  /^(?:apply_patch verification failed|\w+ failed(?::| for )|failed (?:to|in) |execution error|unsupported (?:custom tool )?call|unable to |tool call (?:error|failed)|err: |Script (?:failed|terminated)|(?:Wall time: .*\n)?(?:command )?aborted(?:$| by user))/;

export function commandOutputOf(tool: string, text: string): CommandOutput | undefined {
  if (!BUILT_IN.test(tool)) return undefined;
  const structured = text.startsWith('{') ? decoded(text) : undefined;
  const exitCode = asNumber(member(member(structured, 'metadata'), 'exit_code'));
  if (exitCode !== undefined) return { output: asText(member(structured, 'output')) ?? '', exitCode };
  const end = HEADER.test(text) ? text.indexOf(OUTPUT) : -1;
  if (end < 0) return undefined;
  const header = text.slice(0, end);
  return {
    output: text.slice(end + OUTPUT.length + 1),
    exitCode: asNumber(/^(?:Exit code:|Process exited with code) (-?\d+)$/m.exec(header)?.[1]),
    processId: /^Process running with session ID (\d+)$/m.exec(header)?.[1],
  };
}

/** Reads a result that is not a command's output. */
export function codexSignal(tool: string, text: string): 'denied' | 'error' | undefined {
  if ((BUILT_IN.test(tool) ? REFUSAL : MCP_REFUSAL).test(text)) return 'denied';
  const hasFailed = tool === 'apply_patch' ? !/^(?:Success|Done)\b/.test(text) : FAILURE.test(text);
  return hasFailed ? 'error' : undefined;
}
