/**
 * Claude Code's transcripts, and its `stream-json` output. Each block of a reply is a line of its own, which repeats the
 * reply's tokens. A sub-agent's lines are marked `isSidechain`, here or in a file of their own, or are wrapped in
 * `progress` lines, or both. Lines that a rewind left behind are read like any other, since their calls did run.
 */

import { argumentsOf } from '../../../../processors/dialects/shapes/content.js';
import { modelOf, usageIn } from '../../../../processors/dialects/shapes/usage.js';
import { asCount, asList, asText, firstMember } from '../../../../processors/dialects/shapes/values.js';
import { isObject, type Json, type JsonObject, member } from '../../../../processors/json/value.js';
import type {
  AgentLog,
  LoggedCall,
  LoggedMessage,
  LoggedReply,
  LoggedThread,
} from '../../../../processors/trajectory/agent-logs/log.js';
import { getOrCreate } from '../../../../processors/util/lists.js';
import { feedbackIn, isRefusal, userLineOf } from './claude-code-texts.js';
import { type LineFormat, type LineReader, UNREADABLE_CALL } from './line-format.js';
import { joined, keyOf, loggedResult, textIn, timeOf } from './values.js';

const SUBAGENT_TOOLS = ['Task', 'Agent'];
/** Claude Code gives this model's name to what it writes in a model's place, such as an API's error. */
const NO_MODEL = '<synthetic>';
const MAIN = '';
const RUNNING = /^(?:bash|powershell|mcp)_progress$/;
/** Of a result in these parts, only the text is kept. */
const MEDIA: readonly (Json | undefined)[] = ['text', 'image', 'document'];

const sessionOf = (line: JsonObject): string | undefined => asText(firstMember(line, 'sessionId', 'session_id'));
const parentOf = (line: JsonObject): string | undefined => asText(firstMember(line, 'parentUuid', 'logicalParentUuid'));

class ClaudeCodeReader implements LineReader {
  readonly #main: LoggedThread = { ids: [], isSubagent: false, entries: [] };
  readonly #threads = new Map([[MAIN, this.#main]]);
  readonly #threadOfLine = new Map<string | undefined, string>();
  /** A fork can write a line twice. */
  readonly #timeOfLine = new Map<string, Json | undefined>();
  readonly #replies = new Map<string, LoggedReply>();
  readonly #calls = new Map<Json | undefined, LoggedCall>();
  /** These calls reported progress, so they ran. */
  readonly #started = new Set<Json | undefined>();
  readonly #links = new Set<string>();
  /** The latest slash command and its expansion, until it is known whether the model answers it. */
  #command: LoggedMessage[] = [];
  #latest = this.#main;
  #session: string | undefined;
  #id: string | undefined;
  #version: string | undefined;
  #workspace: string | undefined;
  #hasEnded = true;
  #isContinuation = false;
  #isFork = false;

  isOfAnotherLog(line: JsonObject): boolean {
    if (line.uuid === undefined || this.#session === undefined || sessionOf(line) === this.#session) return false;
    return !this.#threadOfLine.has(parentOf(line));
  }

  read(line: JsonObject): string | undefined {
    const uuid = asText(line.uuid);
    if (uuid && line.timestamp && this.#timeOfLine.get(uuid) === line.timestamp) return undefined;
    if (uuid) this.#timeOfLine.set(uuid, line.timestamp);
    const threadId = this.#threadIdOf(line);
    if (uuid && this.#threadOfLine.size === 0) this.#isContinuation = threadId === MAIN && parentOf(line) !== undefined;
    if (uuid) this.#threadOfLine.set(uuid, threadId);
    if (uuid || line.message) this.#noteSession(line);
    // The shell's folder moves with `cd`, so only the first is the project's.
    this.#workspace ??= asText(line.cwd);
    this.#version ??= asText(firstMember(line, 'version', 'claude_code_version'));
    if (RUNNING.test(asText(member(line.data, 'type')) ?? '')) this.#started.add(line.parentToolUseID);
    const wrapped = line.type === 'progress' ? member(line.data, 'message') : undefined;
    if (!isObject(wrapped)) return this.#readInThread(line, this.#thread(threadId, line.parent_tool_use_id));
    const id = asText(member(line.data, 'agentId')) ?? asText(line.parentToolUseID) ?? 'progress';
    return this.#readInThread(
      { timestamp: line.timestamp ?? null, ...wrapped },
      this.#thread(id, line.parentToolUseID),
    );
  }

  lose(): void {
    this.#latest.entries.push({ type: 'loss' });
  }

  finish(): AgentLog {
    const threads = [...this.#threads.values()];
    // A file that holds only a sub-agent must not seem to have an outermost agent, because of a line that was lost.
    if (threads[1] && this.#main.entries.every(({ type }) => type === 'loss')) {
      threads[1].entries.push(...this.#main.entries.splice(0, 1));
      threads.shift();
    }
    return {
      agent: 'claude-code',
      version: this.#version ?? null,
      id: this.#id ?? null,
      links: [...this.#links],
      workspace: this.#workspace ?? null,
      hasEnded: this.#hasEnded,
      isContinuation: this.#isContinuation,
      isFork: this.#isFork,
      threads,
    };
  }

  #noteSession(line: JsonObject): void {
    this.#session = sessionOf(line) ?? this.#session;
    this.#id ??= this.#session;
    const forkedFrom = asText(member(line.forkedFrom, 'sessionId'));
    this.#isFork ||= forkedFrom !== undefined;
    for (const id of [this.#session, forkedFrom]) if (id) this.#links.add(id);
  }

  /** Early versions gave a sub-agent no id, so its lines are known by the first in their chain. */
  #threadIdOf(line: JsonObject): string {
    if (line.isSidechain !== true) return asText(line.parent_tool_use_id) ?? MAIN;
    return asText(line.agentId) ?? (this.#threadOfLine.get(parentOf(line)) || (asText(line.uuid) ?? 'sidechain'));
  }

  #thread(id: string, startedBy: Json | undefined): LoggedThread {
    const call = startedBy ? this.#calls.get(startedBy) : undefined;
    if (call) delegate(call, id);
    return getOrCreate(this.#threads, id, () => ({ ids: [id], isSubagent: true, entries: [] }));
  }

  #readInThread(line: JsonObject, thread: LoggedThread): string | undefined {
    const { type, subtype, attachment } = line;
    if (type === 'assistant' || type === 'user') {
      this.#latest = thread;
      if (member(line.message, 'content') === undefined) return 'a message has no content';
      return type === 'user' ? this.#readUser(line, thread) : this.#readReply(line, thread);
    }
    // What the user types while the agent works is attached to the next model call.
    if (
      isObject(attachment) &&
      attachment.type === 'queued_command' &&
      (attachment.commandMode ?? 'prompt') === 'prompt'
    ) {
      this.#readText(attachment.prompt, { ...line, ...attachment }, thread);
    }
    if (thread === this.#main && (type === 'result' || subtype === 'turn_duration')) this.#hasEnded = true;
    if (subtype === 'local_command') this.#command = [];
    return undefined;
  }

  #readReply(line: JsonObject, thread: LoggedThread): string | undefined {
    const { id, model, content, usage, stop_reason: stopReason } = line.message as JsonObject;
    const isMain = thread === this.#main;
    if (model === NO_MODEL || line.isApiErrorMessage === true) {
      this.#hasEnded ||= isMain;
      return undefined;
    }
    if (isMain) thread.entries.push(...this.#command.splice(0));
    const atMs = timeOf(line.timestamp);
    const key = asText(id) ?? keyOf(line.uuid, line.timestamp, content);
    const reply = getOrCreate(this.#replies, key, () => {
      const created: LoggedReply = { type: 'reply', key, atMs, calls: [], model: modelOf(model) };
      thread.entries.push(created);
      return created;
    });
    const counted = usageIn(usage);
    if (counted && counted.outputTokens >= (reply.usage?.outputTokens ?? 0)) reply.usage = counted;
    const text = textIn(content);
    if (!text || !reply.text?.endsWith(text)) reply.text = joined(reply.text, text);
    // A progress line may show only a part of a reply.
    reply.wantsTools ||= isMain && stopReason === 'tool_use';

    let problem: string | undefined;
    for (const block of asList(content).filter(isObject)) {
      if (block.tool_use_id !== undefined) this.#readResult(block, line);
      else if (asText(block.type)?.endsWith('tool_use') && !this.#readCall(block, reply, atMs))
        problem = UNREADABLE_CALL;
    }
    const isWaiting = reply.wantsTools || (reply.calls.length > 0 && !reply.calls.at(-1)?.result);
    if (isMain) this.#hasEnded = text !== undefined && !isWaiting;
    return problem;
  }

  #readCall({ id, name, input }: JsonObject, reply: LoggedReply, atMs: number | null): boolean {
    const tool = asText(name);
    if (!tool) return false;
    const key = keyOf(reply.key, id, tool, input);
    if (this.#calls.get(id)?.key === key) return true;
    const call: LoggedCall = { key, callId: asText(id) ?? null, tool, args: argumentsOf(input), atMs };
    if (SUBAGENT_TOOLS.includes(tool)) {
      const [prompt, name] = [member(input, 'prompt'), member(input, 'subagent_type')].map(asText);
      call.delegation = { ids: [], prompt, name };
    }
    reply.calls.push(call);
    this.#calls.set(id, call);
    this.#links.add(keyOf(key, atMs));
    return true;
  }

  #readUser(line: JsonObject, thread: LoggedThread): undefined {
    const content = member(line.message, 'content');
    const results = asList(content).filter((block) => member(block, 'type') === 'tool_result');
    for (const block of results) this.#readResult(block as JsonObject, line);
    if (results.length === 0) return this.#readText(content, line, thread);
    if (thread === this.#main) this.#hasEnded = false;
    // What the user types while approving a call follows its result.
    const rest = asList(content).filter((block) => member(block, 'type') === 'text');
    return rest.length > 0 ? this.#readText(rest, line, thread) : undefined;
  }

  #readResult({ tool_use_id: id, content, is_error: isError }: JsonObject, line: JsonObject): void {
    const call = this.#calls.get(id);
    // A sub-agent may be given the results of its parent's calls. Anywhere else, a result with no call shows a lost line.
    if (!call && this.#latest === this.#main) this.lose();
    if (!call || call.result) return;
    const text = textIn(content) ?? '';
    const isStructured = isObject(content) || asList(content).some((part) => !MEDIA.includes(member(part, 'type')));
    // Stopping a call as it runs gives it the text of a refusal.
    const isRefused = isRefusal(text, line.toolDenialKind) && !this.#started.has(id);
    const failure = isError === true ? (isRefused ? 'denied' : 'error') : undefined;
    const result = loggedResult(isStructured ? content : text, timeOf(line.timestamp), failure);
    call.result = { ...result, status: failure ?? result.status };
    if (failure === 'denied' && this.#latest === this.#main) this.#readText(feedbackIn(text), line, this.#main);
    const details = firstMember(line, 'toolUseResult', 'tool_use_result');
    const agentId = asText(member(details, 'agentId'));
    if (agentId && (call.delegation || call.tool === 'Skill')) delegate(call, agentId);
    if (call.delegation) call.delegation.callCount = asCount(member(details, 'totalToolUseCount'));
  }

  #readText(content: Json | undefined, line: JsonObject, thread: LoggedThread): undefined {
    const said = userLineOf(content, line);
    const message = (type: LoggedMessage['type'], text: string | null): LoggedMessage => {
      const key = keyOf(line.timestamp ?? line.uuid, text);
      if (line.timestamp && type === 'user' && !thread.isSubagent) this.#links.add(keyOf(line.uuid, key));
      return { type, key, atMs: timeOf(line.timestamp), text };
    };
    if (said.kind === 'prompt') thread.entries.push(message('user', said.text));
    for (const call of this.#replies.get(asText(line.interruptedMessageId) ?? '')?.calls ?? []) call.mayHaveRun = true;
    if (thread.isSubagent) return;
    if (said.kind === 'prompt' || said.kind === 'local_output') this.#command = [];
    if (said.kind === 'prompt' || said.kind === 'interruption') this.#hasEnded = said.kind === 'interruption';
    if (said.kind === 'command') this.#command = [message('user', said.text)];
    if (said.kind === 'expansion' && this.#command.length > 0) this.#command.push(message('system', said.text));
    if (said.kind === 'summary' && this.#replies.size === 0) this.#isContinuation = true;
  }
}

function delegate(call: LoggedCall, threadId: string): void {
  call.delegation ??= { ids: [] };
  if (!call.delegation.ids.includes(threadId)) call.delegation.ids.push(threadId);
}

function opens(line: JsonObject): boolean {
  const { type } = line;
  if (typeof type !== 'string' || line.id !== undefined) return false;
  if (type === 'user' || type === 'assistant')
    return isObject(line.message) && (line.uuid ?? sessionOf(line)) !== undefined;
  // A transcript may open with any of its lines of bookkeeping.
  return (type === 'system' ? sessionOf(line) : firstMember(line, 'sessionId', 'leafUuid', 'snapshot')) !== undefined;
}

export const claudeCode: LineFormat = {
  opens,
  mayHold: ({ type }) => typeof type === 'string',
  create: () => new ClaudeCodeReader(),
};
