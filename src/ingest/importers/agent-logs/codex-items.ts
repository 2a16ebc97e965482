/**
 * Codex records the end of a command, a patch or an MCP call apart from what the model asked for: as a completed item,
 * or in older versions as an event. In code mode the model asks only for a script, and this is the one record of its calls.
 */

import { asList, asNumber, asText, firstMember } from '../../../../processors/dialects/shapes/values.js';
import { isObject, type Json, type JsonObject, member } from '../../../../processors/json/value.js';
import type { LoggedCall, LoggedResult } from '../../../../processors/trajectory/agent-logs/log.js';
import { commandResult, loggedResult, textIn } from './values.js';

export interface FinishedCall {
  readonly id: string;
  readonly tool: string;
  readonly args: Json;
  readonly result: LoggedResult;
}

type Reading = Omit<FinishedCall, 'id'>;

function failureOf({ status, success }: JsonObject): 'error' | 'denied' | undefined {
  if (status === 'declined') return 'denied';
  return status === 'failed' || success === false ? 'error' : undefined;
}

/** A folder is recorded as a path, or as a file URL. */
function pathOf(folder: string | undefined): string | undefined {
  if (!folder?.startsWith('file://')) return folder;
  return new URLSearchParams(`path=${folder.slice('file://'.length).replace(/[+&]/g, encodeURIComponent)}`)
    .get('path')
    ?.replace(/^\/(?=[A-Za-z]:)/, '');
}

function command(item: JsonObject, atMs: number | null): Reading | undefined {
  if (item.source === 'user_shell') return undefined;
  const words = asList(item.command);
  const workdir = pathOf(asText(item.cwd));
  // `exec_command` hands its text to a shell, as in `bash -lc TEXT`.
  const isScript = /^[-/](?:l?c|command)$/i.test(asText(words.at(-2)) ?? '');
  const output = asText(item.aggregated_output) ?? '';
  const exitCode = asNumber(item.exit_code);
  const failure = failureOf(item);
  return {
    tool: isScript ? 'exec_command' : 'shell',
    args: { ...(isScript ? { cmd: words.at(-1) ?? '' } : { command: words }), ...(workdir && { workdir }) },
    result:
      exitCode === undefined || failure === 'denied'
        ? loggedResult(output, atMs, failure)
        : commandResult(output, exitCode, atMs),
  };
}

function hunkOf([path, change]: [string, Json]): string {
  const type = member(change, 'type');
  if (type === 'delete') return `*** Delete File: ${path}\n`;
  if (type === 'add') {
    const lines = (asText(member(change, 'content')) ?? '').replace(/\n$/, '').split('\n');
    return `*** Add File: ${path}\n${lines.map((line) => `+${line}\n`).join('')}`;
  }
  const movedTo = asText(member(change, 'move_path'));
  const diff = (asText(member(change, 'unified_diff')) ?? '').replace(/\n$/, '');
  return `*** Update File: ${path}\n${movedTo ? `*** Move to: ${movedTo}\n` : ''}${diff}\n`;
}

/** Only the changes are recorded, so the patch is written again from them. */
function patch(item: JsonObject, atMs: number | null): Reading {
  const hunks = Object.entries(isObject(item.changes) ? item.changes : {}).map(hunkOf);
  const output = textIn([item.stdout ?? null, item.stderr ?? null]) ?? '';
  const args = `*** Begin Patch\n${hunks.join('')}*** End Patch\n`;
  return { tool: 'apply_patch', args, result: loggedResult(output, atMs, failureOf(item)) };
}

function mcpCall(item: JsonObject, atMs: number | null): Reading {
  const { server, tool, arguments: args } = isObject(item.invocation) ? item.invocation : item;
  const error = member(item.error, 'message') ?? member(item.result, 'Err');
  const result = loggedResult(
    error ?? member(item.result, 'Ok') ?? item.result,
    atMs,
    error ? 'error' : failureOf(item),
  );
  return { tool: `mcp__${asText(server)}__${asText(tool)}`, args: args ?? {}, result };
}

const READERS = new Map<Json | undefined, (item: JsonObject, atMs: number | null) => Reading | undefined>([
  ['CommandExecution', command],
  ['exec_command_end', command],
  ['FileChange', patch],
  ['patch_apply_end', patch],
  ['McpToolCall', mcpCall],
  ['mcp_tool_call_end', mcpCall],
]);

export function finishedCallOf(item: JsonObject, atMs: number | null): FinishedCall | undefined {
  const id = asText(firstMember(item, 'call_id', 'id'));
  const reading = READERS.get(item.type)?.(item, atMs);
  return id && reading ? { id, ...reading } : undefined;
}

const CALL_IN_SCRIPT = /\btools\.(?:exec_command|shell|shell_command|apply_patch|mcp__\w+)\s*\(/g;

/**
 * Tells whether a script names more calls than were recorded. One that failed stopped early, which explains that, but only
 * in a log that records every call.
 */
export function hidesCalls({ args, nested = [], result }: LoggedCall, recordsAll: boolean): boolean {
  const script = args.state === 'present' ? asText(args.value) : undefined;
  if (recordsAll && result?.errorText?.startsWith('Script failed')) return false;
  return (script?.match(CALL_IN_SCRIPT)?.length ?? 0) > nested.length;
}
