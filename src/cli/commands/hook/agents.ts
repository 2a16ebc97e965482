/** What differs between the agents' hooks. Calls and results take the form that they have in the agent's own logs. */

import { isObject, type Json, type JsonObject, member } from '../../../../processors/json/value.js';
import type { CodexLog } from './codex-log.js';
import type { AgentName } from './options.js';

export type EventKind = 'prompt' | 'call' | 'result';

export interface Call {
  readonly tool: string;
  readonly args: Json;
}

export type Ending = { readonly result: Json | undefined } | { readonly error: Json };

/** A call that was let through or asked about, and whose result has not come. */
export interface OpenCall {
  readonly id: string;
  readonly tool: string;
  readonly argsHash: string;
  readonly wasAsked: boolean;
  /** The session had this many prompts then. A sub-agent's call has none, since it may outlast its prompt. */
  readonly prompts: number | undefined;
}

/** Says how an open call ended, if it is over and the agent will send no result. */
export type FailureOf = (call: OpenCall) => string | undefined;

export interface Agent {
  readonly title: string;
  /** This is the `service.name` of its own telemetry. */
  readonly service: string;
  readonly events: Readonly<Record<string, EventKind>>;
  /** This field of an event says which of the user's requests it belongs to. */
  readonly requestKey?: string;
  readonly hasCallIds: boolean;
  readonly settingsFile: string;
  /** Its settings give a hook's time limit in this unit. */
  readonly timeoutUnitMs: number;
  /** Without this in its settings, it shows the user the hook's whole command at each refusal. */
  readonly hookName?: string;
  /** What the user must do once the settings are pasted. */
  readonly lastStep: string;
  /** Whether answering `ask` puts the call before a person. */
  canAsk(event: JsonObject): boolean;
  callOf?(call: Call, folder: string, workspace: string): Call;
  endingOf(event: JsonObject): Promise<Ending>;
  unreported(event: JsonObject, prompts: number): Promise<FailureOf>;
}

/** No event says that the user turned a call down, but by the next prompt it is over. */
const byNextPrompt: Agent['unreported'] = async (_event, prompts) => (call) =>
  (call.prompts ?? prompts) < prompts ? 'it ended without a result' : undefined;

const codexLogOf = async (event: JsonObject): Promise<CodexLog> => new (await import('./codex-log.js')).CodexLog(event);

const claudeCode: Agent = {
  title: 'Claude Code',
  service: 'claude-code',
  events: { UserPromptSubmit: 'prompt', PreToolUse: 'call', PostToolUse: 'result', PostToolUseFailure: 'result' },
  requestKey: 'prompt_id',
  hasCallIds: true,
  settingsFile: '~/.claude/settings.json',
  timeoutUnitMs: 1000,
  lastStep: 'Then start a new session.',
  canAsk: ({ permission_mode: mode }) => mode !== 'bypassPermissions' && mode !== 'dontAsk',
  async endingOf({ hook_event_name: name, tool_response: result, error }) {
    if (name === 'PostToolUseFailure') return { error: error ?? 'it failed' };
    return member(result, 'interrupted') === true ? { error: 'it was interrupted' } : { result };
  },
  unreported: byNextPrompt,
};

const codex: Agent = {
  title: 'Codex',
  service: 'codex',
  events: { UserPromptSubmit: 'prompt', PreToolUse: 'call', PostToolUse: 'result' },
  requestKey: 'turn_id',
  hasCallIds: true,
  settingsFile: '~/.codex/hooks.json',
  timeoutUnitMs: 1000,
  lastStep: 'Then trust the hooks with /hooks in Codex, which skips them until you do, and again after each change.',
  canAsk: () => false,
  // For hooks, Codex gives its tools Claude Code's form, and moves a command's `workdir` to the event's `cwd`.
  callOf(call, folder, workspace) {
    const command = member(call.args, 'command');
    if (typeof command !== 'string') return call;
    if (call.tool === 'apply_patch') return { ...call, args: command };
    if (call.tool !== 'Bash') return call;
    return { tool: 'exec_command', args: { cmd: command, ...(folder !== workspace && { workdir: folder }) } };
  },
  async endingOf(event) {
    const { tool_name: tool, tool_use_id: id, tool_response: output = null } = event;
    if (tool !== 'Bash') return { result: output };
    const exitCode = (await codexLogOf(event)).exitCodeOf(String(id));
    // Rules take a bare output for that of a command that succeeded.
    if (exitCode === undefined) return { result: { output, exit_code: null } };
    return exitCode === 0 ? { result: output } : { error: `Exit code: ${exitCode}\n${output}` };
  },
  // A command may go on past the next prompt. A patch cannot, and the log lacks those that a script applies.
  async unreported(event, prompts) {
    const [log, byPrompt] = [await codexLogOf(event), await byNextPrompt(event, prompts)];
    return (call) => log.failureOf(call.id, call.tool) ?? (call.tool === 'apply_patch' ? byPrompt(call) : undefined);
  },
};

const gemini: Agent = {
  title: 'Gemini CLI',
  service: 'gemini-cli',
  events: { BeforeAgent: 'prompt', BeforeTool: 'call', AfterTool: 'result' },
  hasCallIds: false,
  settingsFile: '~/.gemini/settings.json',
  timeoutUnitMs: 1,
  hookName: 'trailcheck',
  lastStep: 'Then start a new session.',
  canAsk: () => false,
  async endingOf({ tool_name: name = null, tool_response: response }) {
    const error = member(response, 'error');
    if (error != null) return { error: member(error, 'message') ?? error };
    const output = member(response, 'llmContent');
    if (typeof output !== 'string') return { result: output };
    const { toolResponse } = await import('../../../../processors/dialects/gemini-cli.js');
    const result = toolResponse({ name, response: { output } });
    return isObject(result) ? { error: result.error ?? output } : { result };
  },
  unreported: byNextPrompt,
};

export const AGENTS: Readonly<Record<AgentName, Agent>> = { 'claude-code': claudeCode, codex, gemini };
