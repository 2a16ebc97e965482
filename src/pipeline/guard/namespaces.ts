/**
 * Finds the conversation that a request means under `assembly.conversation_namespace`. A check must give every value of
 * the namespace, or the tenants that lacked one would share approvals. A result or an approval need not, so the
 * conversations of the latest open calls are remembered.
 */

import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { CallReference } from '../../../processors/guard/decider.js';
import { isScrubbed } from '../../../processors/json/scrubbed.js';
import { UserError } from '../../util/errors.js';

const MAX_OPEN_CALLS = 100_000;

const callKey = ({ conversation, callId }: CallReference): string =>
  hash('sha256', JSON.stringify([conversation, callId]));

export class Namespaces {
  /** The keys of the conversations in which a call of these ids is open. Tenants can have the same ids. */
  readonly #open = new LRUCache<string, Set<string>>({ maxSize: MAX_OPEN_CALLS, sizeCalculation: () => 1 });

  /** `idOf` gives a request's conversation id, with the values of `attributes` in front. */
  constructor(
    private readonly attributes: readonly string[],
    private readonly idOf: (request: CallReference) => string,
  ) {}

  /** Says what to send, if a value of the namespace is missing or scrubbed. */
  problemWith(request: CallReference): string | undefined {
    if (this.attributes.length === 0) return undefined;
    const values = this.idOf(request).split('/');
    const missing = this.attributes.filter(
      (name, at) => request.attributes?.[name] !== '' && (values[at] === '' || isScrubbed(values[at])),
    );
    if (missing.length === 0) return undefined;
    const names = missing.map((name) => JSON.stringify(name)).join(', ');
    return `attributes: assembly.conversation_namespace needs ${names}; send "" where there is no value`;
  }

  /** Gives the key of the conversation in which this call is open, if that is known. Throws `UserError` if it is in several. */
  keyOfOpen(request: CallReference): string | undefined {
    const [key, another] = this.#open.get(callKey(request)) ?? [];
    if (another) throw new UserError(`${this.problemWith(request)}. Several tenants have a call with these ids`);
    return key;
  }

  setOpen(request: CallReference, key: string, isOpen: boolean): void {
    if (this.attributes.length === 0) return;
    const call = callKey(request);
    const keys = this.#open.get(call) ?? new Set();
    if (isOpen) keys.add(key);
    else keys.delete(key);
    this.#open.set(call, keys.size > 0 ? keys : undefined);
  }
}
