/** Keeps only what assembly needs of a history, because the histories of a run grow quadratically. */

import type { Json } from '../../json/value.js';
import type { CallNote, History, HistorySummary, ModelReply, ToolRequest } from '../../model/facts.js';
import type { Deferred } from '../../model/telemetry.js';
import { allowInterruption } from '../../util/interruption.js';
import type { CallPart, ResultPart } from './call-parts.js';
import { argumentsOf } from './content.js';
import { type AssistantMessage, type ChatMessage, parseMessages, type Speaker } from './messages.js';
import { resultOf } from './results.js';
import { leaveInStorage } from './stored-values.js';

/** Pairs results with calls by id, or by position where ids are absent or were rewritten. */
function callsAnswered(calls: readonly CallPart[], results: readonly ResultPart[]): Map<ResultPart, CallPart> {
  const byId = new Map(calls.map((call) => [call.callId, call]));
  const idsAreDistinct = byId.size === calls.length;
  const pairs = new Map<ResultPart, CallPart>();
  results.forEach((result, i) => {
    const inOrder = calls.length === results.length ? calls[i] : undefined;
    const call = (idsAreDistinct && result.callId !== undefined && byId.get(result.callId)) || inOrder;
    if (call && (result.tool ?? call.tool) === call.tool) pairs.set(result, call);
  });
  return pairs;
}

function requestOf({ callId, tool, args, isResumed }: CallPart, resultId?: string): ToolRequest {
  const request = { callId: resultId ?? callId, tool, args: argumentsOf(args) };
  return isResumed ? { ...request, isResumed } : request;
}

function replyFrom({ text, calls, notes }: AssistantMessage): ModelReply {
  if (notes.length === 0) return { text, requests: calls.map((call) => requestOf(call)), notes: NONE };
  const results = notes.filter((note) => note.type === 'result');
  const answered = callsAnswered(calls, results);
  const resultIds = new Map([...answered].map(([result, call]) => [call, result.callId]));
  const requests = new Map(calls.map((call) => [call, requestOf(call, resultIds.get(call))]));
  const pausedCalls = new Map(notes.flatMap((note) => (note.type === 'pause' ? [[note.approvalId, note.callId]] : [])));
  const noted = notes.flatMap((note): CallNote | [] => {
    if (note.type === 'result') {
      const call = answered.get(note);
      const { outcome } = resultOf(note.value, note.signal);
      return { type: 'result', callId: note.callId, tool: note.tool, ...(call && requests.get(call)), outcome };
    }
    const callId = note.callId ?? pausedCalls.get(note.approvalId);
    if (callId === undefined) return [];
    return note.type === 'pause' ? { type: 'pause', callId } : { type: 'decision', callId, decision: note.decision };
  });
  return { text, requests: [...requests.values()], notes: noted };
}

const NONE: readonly never[] = [];
const isAssistant = (message: ChatMessage): message is AssistantMessage => message.role === 'assistant';

const merged = (replies: readonly ModelReply[]): ModelReply => ({
  text: replies.findLast(({ text }) => text !== undefined)?.text,
  requests: replies.flatMap(({ requests }) => requests),
  notes: replies.flatMap(({ notes }) => notes),
});

/** A response may list its items as separate messages. Only a result ends a round. */
function roundsOf(replies: readonly ModelReply[]): ModelReply[] {
  const rounds: ModelReply[][] = [];
  for (const reply of replies) {
    const round = rounds.at(-1);
    if (!round || round.at(-1)?.notes.some(({ type }) => type === 'result')) rounds.push([reply]);
    else round.push(reply);
  }
  return rounds.map(merged);
}

export function replyOf(raw: Json | undefined, anyValue = false): ModelReply | undefined {
  const messages = parseMessages(raw, 'assistant', anyValue);
  if (messages.length === 1 && messages[0]?.role === 'assistant') return replyFrom(messages[0]);
  const replies = messages.filter(isAssistant).map(replyFrom);
  if (replies.length <= 1) return replies[0];
  const rounds = roundsOf(replies);
  return rounds.length === 1 ? rounds[0] : { ...merged(rounds), rounds };
}

/** Returns the last reply in a value, unless a user message follows it. */
export function lastReplyOf(raw: Json | undefined): ModelReply | undefined {
  const last = parseMessages(raw, 'assistant').at(-1);
  return last?.role === 'assistant' ? replyFrom(last) : undefined;
}

/** `fingerprint` hashes these keys. */
export interface HistoryOptions {
  /** A run's input or output may be any value. If it holds no messages, it counts as a message from this speaker. */
  readonly voice?: Speaker;
  /** This many replies came before the messages that were kept. */
  readonly repliesLeftOut?: number;
  /** These system messages were left out of the list, so that reading it costs less. */
  readonly system?: Deferred | undefined;
  /** Reads notes from a framework's own format, such as a command to resume. */
  readonly notesIn?: (value: Json) => readonly CallNote[] | undefined;
}

/** A value from a history stays in memory if it is small, or so small a share that reading it again would cost too much. */
const KEPT_BYTES = 16 * 1024;
const KEPT_SHARE = 1 / 32;

class StoredHistory implements History {
  #summary: HistorySummary | undefined;
  #recent: { readonly count: number; readonly replies: readonly ModelReply[] } | undefined;
  #lastNotes: readonly CallNote[] | undefined;

  constructor(
    private readonly stored: Deferred,
    private readonly options: HistoryOptions,
  ) {}

  get sizeBytes(): number {
    return this.stored.sizeBytes;
  }

  summary(): HistorySummary {
    this.#summary ??= this.#learn(() => this.#readSummary());
    return this.#summary;
  }

  recent(count: number): readonly ModelReply[] {
    if (this.#recent?.count !== count) this.#recent = { count, replies: this.#learn(() => this.#readRecent(count)) };
    return this.#recent.replies;
  }

  lastNotes(): readonly CallNote[] {
    this.#lastNotes ??= this.#learn(() => this.#readLastNotes());
    return this.#lastNotes;
  }

  withSystem(): readonly Json[] {
    return [(this.options.system ?? this.stored).read()];
  }

  #learn<T>(read: () => T): T {
    allowInterruption();
    const keptBytes = Math.max(KEPT_BYTES, KEPT_SHARE * this.sizeBytes);
    return this.sizeBytes > keptBytes ? leaveInStorage(read(), (bytes) => bytes > keptBytes, read) : read();
  }

  #readSummary(): HistorySummary {
    const messages = this.#messages(this.stored.read());
    const user = messages.findLast((message) => message.role === 'user');
    const last = messages.at(-1);
    return {
      user: user && { text: user.text, isNew: user === last },
      answer: last?.role === 'assistant' && last.calls.length === 0 ? last.text : undefined,
      replyCount: messages.filter(isAssistant).length + (this.options.repliesLeftOut ?? 0),
    };
  }

  #readRecent(count: number): readonly ModelReply[] {
    const messages = this.#messages(this.stored.read());
    const since = messages.slice(messages.findLastIndex(({ role }) => role === 'user') + 1);
    return since.filter(isAssistant).slice(-count).map(replyFrom);
  }

  #readLastNotes(): readonly CallNote[] {
    const value = this.stored.read();
    const last = this.#messages(value)
      .filter(isAssistant)
      .findLast(({ calls, notes }) => calls.length + notes.length > 0);
    return this.options.notesIn?.(value) ?? (last ? replyFrom(last).notes : NONE);
  }

  #messages(value: Json): readonly ChatMessage[] {
    const { voice, notesIn } = this.options;
    return notesIn?.(value) ? NONE : parseMessages(value, voice ?? 'user', voice !== undefined);
  }
}

const MESSAGES: HistoryOptions = {};
export const RUN_INPUT: HistoryOptions = { voice: 'user' };
export const RUN_OUTPUT: HistoryOptions = { voice: 'assistant' };

export const historyOf = (stored: Deferred | undefined, options = MESSAGES): History | undefined =>
  stored && new StoredHistory(stored, options);

/** Some spans record their input twice. This reads `preferred`, unless that holds no messages. */
class EitherHistory implements History {
  constructor(
    private readonly preferred: History,
    private readonly other: History,
  ) {}

  get sizeBytes(): number {
    return this.preferred.sizeBytes;
  }

  summary(): HistorySummary {
    return this.#chosen().summary();
  }

  recent(count: number): readonly ModelReply[] {
    return this.#chosen().recent(count);
  }

  lastNotes(): readonly CallNote[] {
    return this.#chosen().lastNotes();
  }

  withSystem(): readonly Json[] {
    return [...this.preferred.withSystem(), ...this.other.withSystem()];
  }

  #chosen(): History {
    const { user, replyCount } = this.preferred.summary();
    return user || replyCount > 0 ? this.preferred : this.other;
  }
}

export const either = (preferred: History | undefined, other: History | undefined): History | undefined =>
  preferred && other ? new EitherHistory(preferred, other) : (preferred ?? other);
