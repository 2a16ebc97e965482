/**
 * Codex's rollouts. A `response_item` is what the model said or was told, and an `event_msg` is what the user saw. A fork
 * or a sub-agent either refers to its parent's history or copies it, with new times and the parent's `session_meta`.
 */

import { modelOf, usageOf, withCacheCounts } from '../../../../processors/dialects/shapes/usage.js';
import { asCount, asText, firstMember } from '../../../../processors/dialects/shapes/values.js';
import { isObject, type Json, type JsonObject, member } from '../../../../processors/json/value.js';
import type { Usage } from '../../../../processors/model/trajectory.js';
import type {
  AgentLog,
  LogEntry,
  LoggedCall,
  LoggedMessage,
  LoggedReply,
} from '../../../../processors/trajectory/agent-logs/log.js';
import { CodexCalls } from './codex-calls.js';
import { finishedCallOf } from './codex-items.js';
import { type LineFormat, type LineReader, UNREADABLE_CALL } from './line-format.js';
import { joined, keyOf, textIn, textsIn, timeOf, UniqueKeys } from './values.js';

/** Codex sends these under the user's name: the project's instructions and its own settings. */
const INSTRUCTIONS = /^\s*(?:# AGENTS\.md instructions|<(?:user_instructions|environment_context|skill)>)/;
/** It wraps its other notices in a tag of their own. */
const NOTICE = /^\s*<(?:turn_aborted|user_\w+|\w+_(?:notification|context|prompt)|image)\b/;

/** The first versions wrote a header, and then the items with no envelope. */
const isBareHeader = (line: JsonObject): boolean =>
  line.type === undefined && ['id', 'timestamp', 'instructions'].every((key) => Object.hasOwn(line, key));

const metaOf = (line: JsonObject): JsonObject | undefined =>
  isBareHeader(line) ? line : line.type === 'session_meta' && isObject(line.payload) ? line.payload : undefined;

function usageFrom(counts: Json | undefined): Usage | undefined {
  const usage = usageOf(member(counts, 'input_tokens'), member(counts, 'output_tokens'));
  const count = (key: string): number => asCount(member(counts, key)) ?? 0;
  return usage && withCacheCounts(usage, count('cached_input_tokens'), count('cache_write_input_tokens'), false);
}

class CodexReader implements LineReader {
  readonly #entries: LogEntry[] = [];
  readonly #calls = new CodexCalls();
  readonly #keys = new UniqueKeys();
  readonly #links = new Set<Json | undefined>();
  /** These are the messages that were sent as the user's. They count only in a log with no record of what was typed. */
  readonly #sentAsUser = new Set<LogEntry>();
  #meta: JsonObject | undefined;
  #startMs: number | null = null;
  #atMs: number | null = null;
  /** The settings of the request that is under way. */
  #context: JsonObject = {};
  #workspace: string | undefined;
  /** Only calls have ids that every version keeps in a copy, so other entries are known by the call before them. */
  #lastCallKey: string | undefined;
  #turnId: Json | undefined;
  /** The latest reply to this request, and whether more of it may follow. */
  #reply: LoggedReply | undefined;
  #isReplying = false;
  /** Older versions record a reply's tokens before the reply. */
  #earlyUsage: Usage | undefined;
  #totalKey: string | undefined;
  #hasTyped = false;
  #hasEnded = true;

  isOfAnotherLog(line: JsonObject): boolean {
    const meta = metaOf(line);
    if (!meta || this.#entries.length === 0) return false;
    // A copy of the parent's header has a new time. The parent's own log has an earlier one, and this log again the same.
    const laterMs = (timeOf(line.timestamp) ?? 0) - (this.#startMs ?? 0);
    return !this.#links.has(meta.id) || laterMs < 0 || (laterMs === 0 && meta.id === this.#meta?.id);
  }

  read(line: JsonObject): string | undefined {
    this.#atMs = timeOf(line.timestamp);
    const meta = metaOf(line);
    if (meta) return this.#readMeta(meta);
    const { type, payload = line } = line;
    if (!isObject(payload)) return type === 'response_item' ? UNREADABLE_CALL : undefined;
    if (type === 'response_item' || payload === line) return this.#readItem(payload);
    if (type === 'event_msg') this.#readEvent(payload);
    if (type === 'turn_context') this.#context = payload;
    if (type === 'token_usage_record') this.#count(payload.usage, payload.thread_token_usage);
    if (type === 'compacted') this.#compact(asText(payload.message));
    return undefined;
  }

  lose(): void {
    this.#entries.push({ type: 'loss' });
  }

  finish(): AgentLog {
    const meta = this.#meta ?? {};
    this.#endRequest();
    this.#calls.markScripts(meta.history_mode === 'paginated');
    const source = member(meta.source, 'subagent');
    const isSubagent = source !== undefined && this.#links.size > 1;
    // A sub-agent may be given its parent's answers without their tokens. Those are no replies of its own.
    const isCopied = (entry: LogEntry): boolean =>
      isSubagent && entry.type === 'reply' && !entry.usage && entry.calls.length === 0;
    const entries = this.#entries.filter((each) => !(this.#hasTyped && this.#sentAsUser.has(each)) && !isCopied(each));
    const ids = [meta.id, meta.agent_path].flatMap((id) => asText(id) ?? []);
    const name = asText(meta.agent_role) ?? asText(meta.agent_nickname) ?? asText(member(source, 'other') ?? source);
    return {
      agent: 'codex',
      version: asText(meta.cli_version) ?? null,
      id: asText(meta.id) ?? null,
      links: [...this.#links].flatMap((id) => asText(id) ?? []),
      workspace: asText(meta.cwd) ?? this.#workspace ?? null,
      hasEnded: this.#hasEnded,
      isContinuation: !this.#meta || isObject(meta.history_base),
      isFork: Boolean(meta.forked_from_id),
      threads: [{ ids, isSubagent, name, entries }],
    };
  }

  #readMeta(meta: JsonObject): undefined {
    const spawn = member(member(meta.source, 'subagent'), 'thread_spawn');
    const parents = [meta.forked_from_id, meta.parent_thread_id, member(spawn, 'parent_thread_id')];
    for (const id of [meta.id, meta.session_id, member(meta.history_base, 'thread_id'), ...parents]) {
      if (id) this.#links.add(id);
    }
    if (this.#meta) return;
    this.#meta = meta;
    this.#startMs = this.#atMs;
    const instructions = textIn(firstMember(meta, 'base_instructions', 'instructions'));
    if (instructions) this.#say('system', instructions);
  }

  #readItem(item: JsonObject): string | undefined {
    const type = asText(item.type) ?? '';
    if (type === 'message') this.#readMessage(item);
    if (type.endsWith('_output')) {
      // A fork may be given the result of a call that its parent made.
      const isInherited = this.#meta?.history_base && this.#lastCallKey === undefined;
      if (!this.#calls.answer(item, this.#atMs) && !isInherited) this.lose();
      this.#isReplying = false;
    }
    if (!type.endsWith('_call')) return undefined;
    const call = this.#calls.ask(item, this.#atMs);
    if (!call) return UNREADABLE_CALL;
    this.#addCall(call);
    this.#hasEnded = false;
    return undefined;
  }

  #readMessage({ role, content, phase }: JsonObject): void {
    if (role === 'assistant') {
      const text = textIn(content);
      const reply = this.#openReply(text);
      reply.text = joined(reply.text, text);
      // A version that records the start of a request records its end too.
      if (this.#turnId === undefined) this.#hasEnded = phase !== 'commentary';
      return;
    }
    const typed: string[] = [];
    for (const text of textsIn(content)) {
      if (role === 'user' && !INSTRUCTIONS.test(text)) {
        if (!NOTICE.test(text)) typed.push(text);
        continue;
      }
      this.#say('system', text);
      if (text.startsWith('<environment_context>')) this.#workspace ??= /<cwd>([^<]+)<\/cwd>/.exec(text)?.[1];
    }
    if (typed.length === 0) return;
    if (!this.#hasTyped) this.#startRequest();
    this.#sentAsUser.add(this.#say('user', typed.join('\n')));
  }

  #readEvent(event: JsonObject): void {
    const item = event.type === 'item_completed' && isObject(event.item) ? event.item : event;
    switch (item.type) {
      case 'user_message':
      case 'UserMessage':
        if (item.kind === undefined || item.kind === 'plain') this.#readTyped(textIn(item.message ?? item.content));
        return;
      case 'task_started':
      case 'turn_started':
        this.#startRequest();
        this.#turnId = item.turn_id ?? null;
        return;
      case 'task_complete':
      case 'turn_complete':
      case 'turn_aborted':
        this.#hasEnded = true;
        return;
      case 'token_count':
        this.#count(member(item.info, 'last_token_usage'), member(item.info, 'total_token_usage'));
        return;
      case 'sub_agent_activity':
      case 'SubAgentActivity':
        this.#calls.delegate(firstMember(item, 'event_id', 'id'), item.agent_thread_id);
        return;
      default: {
        const finished = finishedCallOf(item, this.#atMs);
        const call = finished && this.#calls.finish(finished, timeOf(event.started_at_ms) ?? this.#atMs);
        if (call) this.#addCall(call);
      }
    }
  }

  #readTyped(text: string | undefined): void {
    this.#startRequest();
    this.#hasTyped = true;
    this.#say('user', text ?? null);
  }

  #say(type: LoggedMessage['type'], text: string | null): LoggedMessage {
    const message = { type, key: this.#keyHere(type, text), atMs: this.#atMs, text };
    this.#entries.push(message);
    return message;
  }

  #keyHere(...values: (Json | undefined)[]): string {
    return this.#keys.of(this.#turnId, this.#lastCallKey, ...values);
  }

  #startRequest(): void {
    this.#endRequest();
    this.#hasEnded = false;
  }

  #endRequest(): void {
    this.#spendEarlyUsage();
    this.#reply = undefined;
  }

  #openReply(text?: string): LoggedReply {
    if (this.#reply && this.#isReplying) return this.#reply;
    const { model, cwd } = this.#context;
    this.#reply = {
      type: 'reply',
      key: this.#keyHere('reply', text ?? this.#totalKey),
      atMs: this.#atMs,
      calls: [],
      usage: this.#earlyUsage,
      model: modelOf(model, undefined, this.#meta?.model_provider),
      workspace: asText(cwd),
    };
    this.#earlyUsage = undefined;
    this.#isReplying = true;
    this.#entries.push(this.#reply);
    return this.#reply;
  }

  #addCall(call: LoggedCall): void {
    const reply = this.#openReply();
    if (reply.calls.push(call) === 1) reply.key = call.key;
    this.#lastCallKey = call.key;
  }

  /** The same counts are written several times, so they are new only when the running total has changed. */
  #count(last: Json | undefined, total: Json | undefined): void {
    const usage = usageFrom(last);
    const totalKey = keyOf(member(total, 'input_tokens'), member(total, 'output_tokens'));
    if (!usage || usage.inputTokens + usage.outputTokens === 0 || totalKey === this.#totalKey) return;
    if (this.#reply && !this.#reply.usage) this.#reply.usage = usage;
    else {
      this.#spendEarlyUsage();
      this.#earlyUsage = usage;
    }
    this.#totalKey = totalKey;
    this.#isReplying = false;
  }

  /** Tokens that no reply followed are those of a model call that left no item, such as a compaction. */
  #spendEarlyUsage(): void {
    if (!this.#earlyUsage) return;
    this.#isReplying = false;
    this.#openReply();
    this.#isReplying = false;
  }

  /** The model's summary is recorded like an answer, but the user never saw it. The history that it replaces still ran. */
  #compact(summary: string | undefined): void {
    if (this.#reply?.text && summary?.endsWith(this.#reply.text)) this.#reply.text = undefined;
    this.#endRequest();
  }
}

const ENVELOPES: readonly (Json | undefined)[] = ['session_meta', 'response_item', 'event_msg', 'turn_context'];

export const codex: LineFormat = {
  opens: (line) => (ENVELOPES.includes(line.type) && isObject(line.payload)) || isBareHeader(line),
  mayHold: (line) => typeof (line.type ?? line.record_type) === 'string' || isBareHeader(line),
  create: () => new CodexReader(),
};
