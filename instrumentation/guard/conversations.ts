/**
 * What the wrappers remember of each conversation.
 *
 * A guard matches messages by position, but an app may give its model only the newest message, or a trimmed history. So
 * the wrappers merge what they see into one list that only grows. For an app that passes its whole history, that list is
 * the history, in every process.
 */

import { shared } from '../shared.js';
import { expectGuard, type RunScope } from './scope.js';
import type { Guard, GuardMessage } from './types.js';

/** These are characters of text. A conversation that is forgotten starts again from what the framework shows. */
const MAX_SIZE = 16_777_216;
const MAX_CONVERSATION_SIZE = 2_097_152;
const ENTRY_SIZE = 200;

export class Conversation {
  messages: readonly GuardMessage[] = [];
  /** The arguments that a person was asked about, as JSON, by call id. */
  readonly asked = new Map<string, string>();
  /** The ids of the calls that are being checked, or are allowed and have not ended. */
  readonly idsInUse = new Set<string>();
  /** The inputs of runs that have made no check, by request. */
  readonly unsentInputs = new Map<string, string>();
  /** The latest run paused, so the next may only be resuming it. */
  isPaused = false;
  #request: string | undefined;

  get size(): number {
    const texts = [
      ...this.messages.map(({ content }) => content),
      ...this.asked.values(),
      ...this.unsentInputs.values(),
    ];
    return texts.reduce((sum, text) => sum + text.length + ENTRY_SIZE, (this.idsInUse.size + 1) * ENTRY_SIZE);
  }

  /** Merges in the messages that the model was given in this request. */
  addMessages(seen: readonly GuardMessage[], request: string): void {
    const isNextRequest = request !== this.#request && !this.isPaused;
    if (request !== this.#request) this.isPaused = false;
    this.#request = request;
    this.unsentInputs.delete(request);
    const isNewestOnly = seen.filter(({ role }) => role === 'user').length <= 1;
    const earlier = isNewestOnly ? [...this.unsentInputs.values()] : [];
    this.unsentInputs.clear();
    const known = [...this.messages, ...earlier.map((content): GuardMessage => ({ role: 'user', content }))];
    // A lone message in a new request is new, even if the user has said the same before.
    const from = isNewestOnly && isNextRequest ? known.length : 0;
    this.messages = [...known, ...newIn(seen, known, from)];
  }
}

/** The user's messages are known for as long as they occur in `known`, in order, at or after `from`. */
function newIn(seen: readonly GuardMessage[], known: readonly GuardMessage[], from: number): GuardMessage[] {
  const instructions = new Set(known.flatMap(({ role, content }) => (role === 'system' ? content : [])));
  let next = from;
  return seen.filter(({ role, content }) => {
    if (role === 'system') return !instructions.has(content);
    while (next < known.length && !(known[next]?.role === 'user' && known[next]?.content === content)) next++;
    return next++ >= known.length;
  });
}

/** One guard's conversations. Those used least recently are forgotten first. */
class Conversations {
  readonly #entries = new Map<string, { readonly conversation: Conversation; readonly size: number }>();
  #size = 0;

  /** Tenants may use the same ids, so runs share a conversation only if they have the same attributes. */
  update<T>(id: string, run: RunScope, change: (conversation: Conversation) => T): T {
    const key = JSON.stringify([id, run.attributes]);
    const conversation = this.#entries.get(key)?.conversation ?? new Conversation();
    this.#forget(key);
    const result = change(conversation);
    const size = conversation.size + key.length;
    if (size > MAX_CONVERSATION_SIZE) return result;
    this.#entries.set(key, { conversation, size });
    this.#size += size;
    for (const oldest of this.#entries.keys()) {
      if (this.#size <= MAX_SIZE) break;
      this.#forget(oldest);
    }
    return result;
  }

  #forget(key: string): void {
    this.#size -= this.#entries.get(key)?.size ?? 0;
    this.#entries.delete(key);
  }
}

const byGuard = shared('guardConversations', () => new WeakMap<Guard, Conversations>());
const inUse = shared('guardConversationsInUse', () => new Set<WeakRef<Conversations>>());

export function conversationsOf(guard: Guard): Conversations {
  const known = byGuard.get(guard);
  if (known) return known;
  expectGuard();
  const conversations = new Conversations();
  byGuard.set(guard, conversations);
  inUse.add(new WeakRef(conversations));
  return conversations;
}

/** A run may call no tool, and a later one may rely on what the user said in it. */
export function noteInput(run: RunScope): void {
  const { conversation: id, input, request, isDelegated } = run;
  if (id === undefined || input === undefined || isDelegated) return;
  for (const reference of inUse) {
    const conversations = reference.deref();
    if (conversations) conversations.update(id, run, ({ unsentInputs }) => unsentInputs.set(request, input));
    else inUse.delete(reference);
  }
}
