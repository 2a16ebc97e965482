/**
 * Finds the conversation that a request means under `assembly.conversation_namespace`. A check must give every value of
 * the namespace, or the tenants that lacked one would share approvals. A result or an approval need not, so the
 * conversations of the latest open calls are remembered.
 */

import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Grader } from '../../../processors/grading/grader.js';
import { keepingAttributes } from '../../../processors/grading/kept-attributes.js';
import { type CallReference, Decider } from '../../../processors/guard/decider.js';
import { isScrubbed } from '../../../processors/json/scrubbed.js';
import type { LiveContext } from '../../contracts/partition.js';
import { conversationKey } from '../../contracts/records.js';
import { UserError } from '../../util/errors.js';

const MAX_OPEN_CALLS = 100_000;

/** A call has opened or ended in the conversation with this key. It holds no text from the request. */
export type OpenCall = readonly [call: string, key: string, isOpen: boolean];

export const deciderFor = (grader: Grader, { settings }: Pick<LiveContext, 'settings'>): Decider =>
  new Decider(grader, keepingAttributes(settings, grader.attributes));

const callKey = ({ conversation, callId }: CallReference): string =>
  hash('sha256', JSON.stringify([conversation, callId]));

export class Namespaces {
  /** The keys of the conversations in which a call of these ids is open. Tenants can have the same ids. */
  readonly #open = new LRUCache<string, Set<string>>({ maxSize: MAX_OPEN_CALLS, sizeCalculation: () => 1 });

  readonly #attributes: readonly string[];

  /** `tellPeers` has the other nodes of a cluster call `note`. */
  constructor(
    private readonly context: Pick<LiveContext, 'settings' | 'grader'>,
    private readonly tellPeers?: (call: OpenCall) => void,
  ) {
    this.#attributes = context.settings.conversationNamespace;
  }

  /** Gives a request's conversation id, with the values of the namespace in front. */
  idOf(request: CallReference): string {
    return deciderFor(this.context.grader(), this.context).conversationIdOf(request);
  }

  /** Says what to send, if a value of the namespace is missing or scrubbed. */
  problemWith(request: CallReference): string | undefined {
    if (this.#attributes.length === 0) return undefined;
    const values = this.idOf(request).split('/');
    const missing = this.#attributes.filter(
      (name, at) => request.attributes?.[name] !== '' && (values[at] === '' || isScrubbed(values[at])),
    );
    if (missing.length === 0) return undefined;
    const names = missing.map((name) => JSON.stringify(name)).join(', ');
    return `attributes: assembly.conversation_namespace needs ${names}; send "" where there is no value`;
  }

  /**
   * Gives the key of the request's conversation. If the request lacks a value of the namespace, this is the conversation
   * in which its call is known to be open. Throws `UserError` if it is open in several.
   */
  keyOf(request: CallReference): string | undefined {
    if (!this.problemWith(request)) return conversationKey(this.idOf(request));
    const [key, another] = this.#open.get(callKey(request)) ?? [];
    if (another) throw new UserError(`${this.problemWith(request)}. Several tenants have a call with these ids`);
    return key;
  }

  setOpen(request: CallReference, key: string, isOpen: boolean): void {
    if (this.#attributes.length === 0) return;
    const call: OpenCall = [callKey(request), key, isOpen];
    this.note(call);
    this.tellPeers?.(call);
  }

  note([call, key, isOpen]: OpenCall): void {
    const keys = this.#open.get(call) ?? new Set();
    if (isOpen) keys.add(key);
    else keys.delete(key);
    this.#open.set(call, keys.size > 0 ? keys : undefined);
  }
}
