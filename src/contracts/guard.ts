/** The guard of a running service, as its routes see it. */

import type { Answer, Check, Result, Ruling } from '../../processors/guard/decider.js';

export type Decision = Omit<Ruling, 'entry'>;

export interface Receipt {
  readonly recorded: boolean;
  /** Why it was not recorded. */
  readonly reason: string | null;
}

/**
 * Each method resolves only once what it records is durable. It rejects with `UserError` for a request that can never be
 * taken, and with `Overloaded` for one that cannot be taken now. Nothing has been recorded then, unless a cluster's
 * node failed before it could answer. Either way the request may be repeated.
 */
export interface GuardService {
  check(check: Check): Promise<Decision>;
  result(result: Result): Promise<Receipt>;
  approval(approval: Answer): Promise<Receipt>;
}
