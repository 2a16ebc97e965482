import { conversationsOf } from '../guard/conversations.js';
import type { Guard } from '../guard/types.js';
import { warnOnce } from '../guard/warn.js';

export interface GuardOption {
  /** This is asked before each call, and may refuse it. */
  readonly guard?: Guard | undefined;
}

/** Checks the option when a wrapper is made, and starts to keep track of conversations for its guard. */
export function acceptGuard({ guard }: GuardOption): void {
  if (guard === undefined) return;
  if (typeof guard?.check !== 'function') throw new TypeError('guard must be what `await createGuard(…)` gives');
  conversationsOf(guard);
}

export const warnUnguarded = (tool: string, why: string): void =>
  warnOnce(`the guard cannot stop the tool "${tool}", because ${why}`);
