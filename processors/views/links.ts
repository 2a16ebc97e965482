/** These are addresses on the page. `base` is the page's own URL, with any path prefix. */

import type { FindingView } from './types.js';

const under = (base: string, path: string): string => `${base.replace(/\/$/, '')}/${path}`;

/**
 * Opens a run at a finding. A late span can renumber the steps after the link was sent, so the page looks for the
 * finding first, and goes by the step only if that finding is gone.
 */
export function findingUrl(
  base: string,
  { id, trace_id, step }: Pick<FindingView, 'id' | 'trace_id' | 'step'>,
): string {
  return under(base, `runs/${encodeURIComponent(trace_id)}?finding=${id}${step === null ? '' : `#step-${step}`}`);
}

/** Opens the inbox at the open findings of one rule. */
export const inboxUrl = (base: string, ruleset: string, rule: string): string =>
  under(base, `inbox?${new URLSearchParams({ ruleset, rule })}`);
