/**
 * Gemini CLI's sessions: one JSON document, or in later versions a header and then each message again whenever it changes.
 * `$rewindTo`, `$patch` and `$set` edit what the model will see next. They undo no call, so they take nothing away here.
 */

import { createHash } from 'node:crypto';
import { argumentsOf } from '../../../../processors/dialects/shapes/content.js';
import { modelOf, usageOf, withCacheCounts } from '../../../../processors/dialects/shapes/usage.js';
import { asCount, asList, asText } from '../../../../processors/dialects/shapes/values.js';
import { isList, isObject, type Json, type JsonObject, member } from '../../../../processors/json/value.js';
import type { Usage } from '../../../../processors/model/trajectory.js';
import type { AgentLog, LogEntry, LoggedCall, LoggedReply } from '../../../../processors/trajectory/agent-logs/log.js';
import { geminiResult, responseIn } from './gemini-cli-results.js';
import { type LineFormat, type LineReader, UNREADABLE_CALL } from './line-format.js';
import { keyOf, textIn, textsIn, timeOf } from './values.js';

const CONTEXT = '<session_context>';
const NOTICE =
  /^\s*(?:<(?:hook_context|state_snapshot|scratchpad)>|Please continue\.$|System: |I ran the following shell command:|Here is (?:the|a summary of changes in the) user's editor context)/;
const ATTACHMENTS = '--- Content from referenced files ---';
const FINAL: readonly (Json | undefined)[] = ['success', 'error', 'cancelled'];
/** The calls of one reply are recorded together, and no model answers this quickly. */
const SAME_REPLY_MS = 100;
const MAX_FOLDER_LENGTH = 1024;

const isHeader = (line: JsonObject): boolean =>
  typeof line.sessionId === 'string' && typeof line.projectHash === 'string';

/** Thoughts are billed as output, and the prompt's count includes the cached tokens. */
function usageFrom(tokens: Json | undefined): Usage | undefined {
  const count = (key: string): number => asCount(member(tokens, key)) ?? 0;
  const own = usageOf(member(tokens, 'input'), member(tokens, 'output'));
  const usage = {
    ...own,
    inputTokens: count('input') + count('tool'),
    outputTokens: count('output') + count('thoughts'),
  };
  return usage.inputTokens + usage.outputTokens > 0 ? withCacheCounts(usage, count('cached'), 0, false) : undefined;
}

/** The contents of a file that the user names with `@` are added to the message, and are not the user's words. */
function typedIn({ content, displayContent }: JsonObject): string | undefined {
  const texts = textsIn(displayContent ?? content).filter((text) => !NOTICE.test(text));
  return asText(texts.join('\n').split(ATTACHMENTS, 1)[0]?.trim());
}

/** A session records only the hash of its folder. So the folder is the one above some path that has that hash. */
function folderWithHash(paths: ReadonlySet<string>, hash: Json | undefined): string | undefined {
  for (const path of paths) {
    for (const { index } of `${path.slice(0, MAX_FOLDER_LENGTH)}/`.matchAll(/[/\\]/g)) {
      const folder = path.slice(0, index);
      if (createHash('sha256').update(folder).digest('hex') === hash) return folder;
    }
  }
  return undefined;
}

/** Older versions add a reply's calls to the message before it, if the reply has no text. Their times part them again. */
function inRounds(reply: LoggedReply): LoggedReply[] {
  const rounds: LoggedReply[] = [{ ...reply, calls: [] }];
  let lastMs: number | null = null;
  for (const call of reply.calls) {
    const endMs = call.result?.atMs ?? null;
    if (lastMs !== null && endMs !== null && endMs - lastMs > SAME_REPLY_MS) {
      rounds.push({ type: 'reply', key: call.key, atMs: lastMs, calls: [], model: reply.model });
    }
    rounds.at(-1)?.calls.push(call);
    lastMs = endMs;
  }
  return rounds;
}

class GeminiCliReader implements LineReader {
  /** The latest form of each message, in the order in which they first came. */
  readonly #entries = new Map<string, LogEntry>();
  readonly #calls = new Map<string, LoggedCall>();
  readonly #callsById = new Map<Json | undefined, LoggedCall>();
  readonly #typed = new Set<string>();
  readonly #paths = new Set<string>();
  readonly #links = new Set<string>();
  #header: JsonObject | undefined;
  #folder: string | undefined;
  /** The latest message, if it is a model's own reply. */
  #reply: LoggedReply | undefined;
  /** The key of the latest message, if it is the user's and may yet turn out to be no request. */
  #doubted: { readonly key: string; readonly isRepeat: boolean } | undefined;
  /** This version gives each reply a message of its own. */
  #partsReplies = false;
  #hasEnded = true;

  isOfAnotherLog = (line: JsonObject): boolean => line.sessionId !== this.#header?.sessionId;

  read(line: JsonObject): string | undefined {
    if (isHeader(line)) this.#header ??= line;
    const snapshot = asList(member(line.$set, 'messages')).filter(isObject);
    for (const { content } of snapshot) this.#noteFolder(textIn(content));
    // A snapshot also holds copies and summaries that were made for the model. Only its calls are of interest.
    const messages = [line, ...asList(line.messages), ...snapshot.filter(({ toolCalls }) => toolCalls)];
    const problems = messages.filter(isObject).map((message) => this.#readMessage(message));
    return problems.find(Boolean);
  }

  lose(): void {
    this.#entries.set(`loss ${this.#entries.size}`, { type: 'loss' });
  }

  finish(): AgentLog {
    const { sessionId, projectHash, kind, directories } = this.#header ?? {};
    const id = `${sessionId}`;
    if (this.#doubted && !this.#doubted.isRepeat) this.#entries.delete(this.#doubted.key);
    const entries = [...this.#entries.values()].flatMap<LogEntry>((entry) =>
      entry.type === 'reply' && !this.#partsReplies ? inRounds(entry) : entry,
    );
    return {
      agent: 'gemini-cli',
      version: null,
      id,
      links: [id, ...this.#links],
      workspace:
        this.#folder ??
        folderWithHash(this.#paths, projectHash) ??
        (kind === 'subagent' ? asText(asList(directories)[0]) : null) ??
        null,
      hasEnded: this.#hasEnded,
      threads: [{ ids: [id], isSubagent: kind === 'subagent', entries }],
    };
  }

  #readMessage(message: JsonObject): string | undefined {
    const { type, id, timestamp, content } = message;
    const key = asText(id) ?? keyOf(timestamp, content);
    if (type === 'gemini' || message.toolCalls) return this.#readReply(message, key);
    if (type === 'user') this.#readUser(message, key);
    if (type === 'error' || (type === 'info' && textIn(content) === 'Request cancelled.')) this.#hasEnded = true;
    return undefined;
  }

  #readUser(message: JsonObject, key: string): void {
    const { content } = message;
    const atMs = timeOf(message.timestamp);
    const answers = asList(content).flatMap((part) => member(part, 'functionResponse') ?? []);
    for (const answer of answers) {
      const call = this.#callsById.get(member(answer, 'id'));
      if (call) call.result ??= geminiResult(call.tool, member(answer, 'response'), undefined, atMs);
    }
    if (answers.length > 0 && this.#reply) this.#reply.wantsTools = true;
    this.#reply = undefined;
    if (answers.length > 0 || this.#entries.has(key)) return;
    const text = typedIn(message);
    if (text === undefined) {
      const isOnlyMedia = textsIn(content).length === 0 && asList(content).length > 0;
      if (isOnlyMedia) this.#entries.set(key, { type: 'user', key, atMs, text: null });
      return;
    }
    if (text.startsWith(CONTEXT)) {
      this.#noteFolder(text);
      this.#entries.set(key, { type: 'system', key: keyOf(text), atMs, text });
      return;
    }
    if (this.#doubted && !this.#doubted.isRepeat) this.#entries.delete(this.#doubted.key);
    const isRepeat = this.#typed.has(text) || text.includes('<state_snapshot>');
    const isCommand = /^\/[\w:-]+(?:\s|$)/.test(text);
    this.#doubted = isCommand || isRepeat ? { key, isRepeat: !isCommand } : undefined;
    this.#typed.add(text);
    this.#entries.set(key, { type: 'user', key, atMs, text });
    if (!isCommand) this.#hasEnded = false;
  }

  #noteFolder(context: string | undefined): void {
    if (!context?.startsWith(CONTEXT)) return;
    this.#folder ??= /(?:Workspace Directories:\*\*\n\s*- |working in the directory: )(.+)/.exec(context)?.[1];
  }

  #readReply(message: JsonObject, key: string): string | undefined {
    const { content, model, tokens, toolCalls } = message;
    const doubted = this.#doubted;
    this.#doubted = undefined;
    this.#reply = undefined;
    // When the history is compressed, what is kept of it is recorded again with new ids, and with no model.
    if (isList(content) && !model && !toolCalls) {
      if (doubted?.isRepeat) this.#entries.delete(doubted.key);
      this.#hasEnded = !content.some((part) => member(part, 'functionCall'));
      return undefined;
    }
    const known = this.#entries.get(key);
    const atMs = timeOf(message.timestamp);
    const reply: LoggedReply = known?.type === 'reply' ? known : { type: 'reply', key, atMs, calls: [] };
    this.#entries.set(key, reply);
    this.#reply = reply;
    reply.text ??= textIn(isList(content) ? content.filter((part) => !member(part, 'thought')) : content);
    reply.usage ??= usageFrom(tokens);
    reply.model ??= modelOf(model);
    const unread = asList(toolCalls).filter((record) => !isObject(record) || !this.#readCall(record, reply));
    this.#hasEnded =
      reply.calls.length === 0 ? reply.text !== undefined : member(asList(toolCalls).at(-1), 'status') === 'cancelled';
    return unread.length > 0 ? UNREADABLE_CALL : undefined;
  }

  #readCall(record: JsonObject, reply: LoggedReply): boolean {
    const { id, name, args, status, result } = record;
    const tool = asText(name);
    if (!tool) return false;
    const key = keyOf(reply.key, id ?? args, tool);
    let call = this.#calls.get(key);
    if (!call) {
      call = { key, callId: asText(id) ?? null, tool, args: argumentsOf(args), atMs: reply.atMs };
      reply.calls.push(call);
      this.#calls.set(key, call);
      this.#callsById.set(id, call);
      this.#links.add(keyOf(key, reply.atMs, args));
      for (const [name, value] of Object.entries(isObject(args) ? args : {})) {
        if (/path$|^directory$/.test(name) && typeof value === 'string') this.#paths.add(value);
      }
    }
    // A version that records a call before it runs never joins two replies.
    this.#partsReplies ||= status === 'scheduled';
    if (FINAL.includes(status) || result) {
      call.result ??= geminiResult(tool, responseIn(result, id), status, timeOf(record.timestamp));
    }
    const agentId = asText(record.agentId);
    if (agentId) this.#links.add(agentId);
    if (agentId || /^(?:invoke_agent|delegate_to_agent|codebase_investigator)$/.test(tool)) {
      const [prompt, agentName] = [member(args, 'prompt'), member(args, 'agent_name')].map(asText);
      call.delegation = { ids: agentId ? [agentId] : [], prompt, name: agentName ?? tool };
    }
    return true;
  }
}

export const geminiCli: LineFormat = {
  opens: isHeader,
  mayHold: (line) => isHeader(line) || typeof line.type === 'string' || Object.keys(line).some((key) => key[0] === '$'),
  create: () => new GeminiCliReader(),
};
