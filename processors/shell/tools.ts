/** This is the table of the well-known agents' shell tools, and of how a call holds its command. */

import { isScrubbed } from '../json/scrubbed.js';
import { closingQuote, tryParseJson } from '../json/text.js';
import { isList, isObject, type Json, member } from '../json/value.js';
import type { Content } from '../model/trajectory.js';
import { UNKNOWN, type Unread, withoutMarks } from './script.js';

const SHELL_TOOLS: readonly string[] = [
  'Bash', // Claude Code
  'PowerShell', // Claude Code on Windows
  'bash', // mini-swe-agent, SWE-agent, opencode, Copilot CLI, Anthropic's API
  'shell', // Codex, Goose, OpenAI's API
  'shell_command', // Codex
  'exec_command', // Codex
  'local_shell', // Codex
  'container.exec', // Codex
  'run_shell_command', // Gemini CLI, Qwen Code
  'Shell', // Cursor
  'run_terminal_cmd', // Cursor
  'run_terminal_command', // Continue
  'run_in_terminal', // GitHub Copilot
  'run_command', // Windsurf
  'execute_command', // Cline, Roo Code
  'execute_bash', // OpenHands, Amazon Q
  'terminal', // OpenHands, Zed, LangChain
  'developer__shell', // Goose
  'bash_command', // Terminus
  'Execute', // Factory Droid
];

const TOOLS: ReadonlySet<string> = new Set(SHELL_TOOLS);

export const isShellTool = (tool: string): boolean => TOOLS.has(tool);

/** These tools start each call in the folder where the last one ended. */
export const keepsFolder = (tool: string): boolean => tool === 'Bash' || tool === 'execute_bash';

/** The first of these keys holds the command, as text or as a list of words. `commands` is a list of texts. */
const COMMAND_KEYS = ['command', 'cmd', 'commands', 'CommandLine', 'keystrokes', 'script'];
const FOLDER_KEYS = ['workdir', 'cwd', 'Cwd', 'dir_path', 'directory', 'working_directory', 'cd'];

export interface ShellCall {
  readonly command?: string | readonly string[] | undefined;
  readonly folder?: string | undefined;
  readonly unread?: Unread | undefined;
}

const NO_COMMAND: Unread = { reason: 'not_captured', message: 'its arguments hold no command' };
const UNREAD = {
  not_captured: { reason: 'not_captured', message: 'it was not captured' },
  redacted: { reason: 'redacted', message: 'it was redacted' },
  truncated: { reason: 'truncated', message: 'it was cut off' },
} as const satisfies Record<string, Unread>;

/** An agent or an exporter leaves one of these where it shortened a text. */
const CUT_MARK = /(?:…|\.\.\.)?\s{0,2}\[(?:truncated|\d+ (?:more )?char)[^\]\n]{0,80}\]$/i;

const isText = (value: Json | undefined): value is string => typeof value === 'string';

function commandIn(value: Json | undefined, key?: string): ShellCall {
  const texts = isList(value) ? value : [value];
  if (!texts.every(isText)) return { unread: NO_COMMAND };
  if (texts.some(isScrubbed)) return { unread: UNREAD.redacted };
  const isCut = texts.some((text) => CUT_MARK.test(text.slice(-100)));
  const words = texts.map((text) => (isCut ? withoutMarks(text).replace(CUT_MARK, UNKNOWN) : withoutMarks(text)));
  const isWords = isList(value) && key !== 'commands' && words.length > 1;
  return { command: isWords ? words : words.join('\n'), unread: isCut ? UNREAD.truncated : undefined };
}

function callIn(args: Json): ShellCall {
  if (!isObject(args)) return commandIn(args);
  // OpenAI's shell tools have their arguments under `action`.
  const action = member(args, 'action');
  const fields = isObject(action) ? action : args;
  const key = COMMAND_KEYS.find((each) => member(fields, each) != null);
  // Anthropic's tool is called with this alone to start a new shell.
  if (key === undefined && member(fields, 'restart') === true) return { command: '' };
  const folder = FOLDER_KEYS.map((each) => member(fields, each)).find(isText);
  return { ...commandIn(member(fields, key ?? ''), key), folder };
}

/** Reads as much of the command as JSON that was cut off still has. Its last word may go on, so it ends in unknown. */
function cutCallIn(text: string): ShellCall {
  const start = new RegExp(`"(${COMMAND_KEYS.join('|')})"\\s*:\\s*(\\[\\s*)?(?=")`).exec(text);
  const words: string[] = [];
  let at = start ? start.index + start[0].length : -1;
  let isClosed = false;
  while (text[at] === '"') {
    const end = closingQuote(text, at);
    isClosed = end < text.length;
    const body = text.slice(at + 1, end);
    const word = tryParseJson(`"${body}"`) ?? tryParseJson(`"${body.slice(0, body.lastIndexOf('\\'))}"`);
    if (!isText(word)) break;
    words.push(word);
    at = isClosed && start?.[2] ? end + 1 + (/^\s*,\s*/.exec(text.slice(end + 1, end + 40))?.[0].length ?? 0) : -1;
  }
  const { command = '' } = commandIn(start ? words : text.startsWith('{') ? '' : text, start?.[1]);
  // In JSON that is whole, it must be a value that was shortened. Otherwise the cut may come after the command.
  if (isClosed && tryParseJson(text) === undefined) return { command, unread: UNREAD.truncated };
  const cut = isText(command) ? command + UNKNOWN : command.with(-1, command.at(-1) + UNKNOWN);
  return { command: command === '' ? undefined : cut, unread: UNREAD.truncated };
}

export function shellCallOf(args: Content): ShellCall {
  if (args.state === 'present') return callIn(args.value);
  return args.state === 'truncated' ? cutCallIn(args.text) : { unread: UNREAD[args.state] };
}
