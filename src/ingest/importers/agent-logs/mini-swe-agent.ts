/**
 * mini-swe-agent's trajectories. It has one tool, which its first version does not name: the command is a block in the
 * reply, and the result comes back as the user's next message. The second version lists each reply's `actions`.
 */

import { z } from 'zod';
import { modelOf, usageIn } from '../../../../processors/dialects/shapes/usage.js';
import { asList, asNumber, asText, firstMember } from '../../../../processors/dialects/shapes/values.js';
import type { Path } from '../../../../processors/json/path.js';
import { type Json, type JsonObject, member } from '../../../../processors/json/value.js';
import { compilePattern, type Pattern } from '../../../../processors/rules/pattern.js';
import type { AgentLog, LogEntry, LoggedCall, LoggedResult } from '../../../../processors/trajectory/agent-logs/log.js';
import type { FileEntry } from '../entry.js';
import { jsonObject } from '../openai.js';
import { readIfValid } from '../validation.js';
import { commandResult, keyOf, loggedResult, textIn, timeOf } from './values.js';

const TOOL = 'bash';
const DEFAULT_ACTION = '```bash\\s*\\n(.*?)\\n```';
const OBSERVATION = /^\s*<returncode>(-?\d+)<\/returncode>\s*/;
const REFUSAL = /^Commands? not executed\./;
/** The agent puts these in front of what the user typed. */
const FROM_USER =
  /^(?:The user added a new task|Interrupted by user|Commands? not executed\. The user rejected your commands? with the following message): /;

/** A configuration can have its own pattern. If RE2 cannot run it, the commands go unread, which is then a gap. */
function actionPattern(source: Json | undefined): Pattern {
  try {
    return compilePattern(`(?s)${asText(source) ?? DEFAULT_ACTION}`);
  } catch {
    return actionPattern(undefined);
  }
}

/** The agent runs nothing unless the reply has exactly one command. */
function commandsIn(text: string, pattern: Pattern): string[] {
  const matcher = pattern.matcher(text);
  const command = matcher.find() ? matcher.group(Math.min(1, matcher.groupCount())) : null;
  return command === null || matcher.find() ? [] : [command.trim()];
}

/** Returns the result that a message holds, if it has an exit code. */
function observationOf(text: string, extra: Json | undefined): LoggedResult | undefined {
  const [header = '', code] = OBSERVATION.exec(text) ?? [];
  const exitCode = asNumber(member(extra, 'returncode') ?? code);
  if (exitCode === undefined) return undefined;
  const printed = text.slice(header.length).replace(/^<output>\n([\s\S]*)<\/output>\s*$/, '$1');
  const raw = member(extra, 'raw_output');
  return commandResult(typeof raw === 'string' ? raw : printed, exitCode, timeOf(member(extra, 'timestamp')));
}

class MessageReader {
  readonly entries: LogEntry[] = [];
  /** These are the calls of the latest reply that have no result yet. */
  #waiting: LoggedCall[] = [];
  /** The user's own commands have results too, and those are no sign of a call that was missed. */
  #isUsersCommand = false;
  #hasReplied = false;
  #pattern: Pattern | undefined;

  constructor(
    private readonly key: string,
    private readonly config: Json | undefined,
  ) {}

  read(message: JsonObject, index: number): void {
    const { role, extra } = message;
    const key = `${this.key}:${index}`;
    const isResponse = message.object === 'response';
    const parts = isResponse ? asList(message.output).filter((item) => member(item, 'type') === 'message') : [message];
    const text = textIn(parts.flatMap((part) => textIn(firstMember(part, 'content', 'output')) ?? []));
    if (role === 'assistant' || isResponse) this.#readReply(message, key, text);
    else if (this.#hasReplied) this.#readFeedback(message, key, text ?? '');
    else if (text) this.entries.push({ type: role === 'system' ? role : 'user', key, atMs: null, text });
    // A reply that could not be parsed is dropped, but for its tokens.
    if (role === 'user' && member(extra, 'response'))
      this.#readReply({ extra: extra ?? null }, `${key}:lost`, undefined);
  }

  #readReply(message: JsonObject, key: string, text: string | undefined): void {
    const { extra } = message;
    const response = member(extra, 'response') ?? message;
    const atMs = timeOf(member(extra, 'timestamp') ?? member(response, 'created'));
    this.#waiting = this.#actionsOf(extra, text).map((action, i) => ({
      key: `${key}:${i}`,
      callId: asText(member(action, 'tool_call_id')) ?? null,
      tool: TOOL,
      args: { state: 'present', value: { command: asText(member(action, 'command')) ?? '' } },
      atMs,
    }));
    const model = modelOf(member(response, 'model'), member(member(this.config, 'model'), 'model_name'));
    const usage = usageIn(member(response, 'usage'));
    this.entries.push({ type: 'reply', key, atMs, text, model, usage, calls: [...this.#waiting] });
    this.#hasReplied = true;
    this.#isUsersCommand = false;
  }

  #actionsOf(extra: Json | undefined, text: string | undefined): readonly Json[] {
    const listed = member(extra, 'actions');
    if (listed !== undefined || text === undefined) return asList(listed);
    this.#pattern ??= actionPattern(member(member(this.config, 'agent'), 'action_regex'));
    return commandsIn(text, this.#pattern).map((command) => ({ command }));
  }

  #readFeedback({ role, extra }: JsonObject, key: string, text: string): void {
    // This fills the place of a result. The next message says whether the call was refused, or ended the run.
    if (member(extra, 'exception_info') === 'action was not executed') return;
    const observation = observationOf(text, extra);
    if (observation) {
      const call = this.#waiting.shift();
      if (call) call.result = observation;
      else if (!this.#isUsersCommand) this.entries.push({ type: 'loss' });
      return;
    }
    this.#isUsersCommand = member(extra, 'actions') !== undefined;
    const typed = FROM_USER.test(text) ? text.replace(FROM_USER, '') : undefined;
    const hasCrashed = role === 'exit' && member(extra, 'exit_status') !== 'Submitted';
    const hasFailed = hasCrashed || /^(?:Interrupted by user|The last command <command>)/.test(text);
    const failure = REFUSAL.test(text) ? 'denied' : hasFailed ? 'error' : undefined;
    for (const call of this.#waiting.splice(0)) call.result = loggedResult(text, null, failure);
    if (typed !== undefined) this.entries.push({ type: 'user', key, atMs: null, text: typed });
  }
}

function logOf(value: Json, messages: readonly JsonObject[]): AgentLog {
  const info = member(value, 'info');
  const config = member(info, 'config');
  const key = keyOf(value);
  const reader = new MessageReader(key, config);
  for (const [index, message] of messages.entries()) reader.read(message, index);
  return {
    agent: 'mini-swe-agent',
    version: asText(member(info, 'mini_version')) ?? null,
    id: asText(member(value, 'instance_id')) ?? null,
    links: [key],
    workspace: asText(member(member(config, 'environment'), 'cwd')) ?? null,
    // The file is saved after every step, and has an exit status only after the last.
    hasEnded: asText(member(info, 'exit_status')) !== undefined,
    threads: [{ ids: [], isSubagent: false, entries: reader.entries }],
  };
}

const schema = z.object({ messages: z.array(jsonObject) });

export function readMiniSweAgent(value: Json, path: Path): FileEntry[] | undefined {
  const isNamed = asText(member(value, 'trajectory_format'))?.startsWith('mini-swe-agent');
  if (!isNamed && member(member(value, 'info'), 'mini_version') === undefined) return undefined;
  return readIfValid(schema, value, path, ({ messages }) => [{ type: 'log', log: logOf(value, messages) }]);
}
