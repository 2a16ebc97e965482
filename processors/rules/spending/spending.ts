/** Adds up what the model calls of a run used, in tokens or in dollars. */

import type { ModelCall, Trace, Trajectory, Turn, Usage } from '../../model/trajectory.js';
import { spread } from '../../util/lazy.js';
import type { Unknown } from '../observations.js';
import { dollarsFor, type PriceList } from './prices.js';

/** The run used at least `amount`, and exactly that unless `unknown` says why it may be more. */
export interface Spending {
  readonly amount: number;
  readonly unknown?: Unknown | undefined;
}

/** `isTotal` means that the call is an agent span's total, which stands for any number of calls. */
export type Meter = (call: ModelCall, isTotal: boolean) => Spending;

const NO_USAGE: Unknown = { reason: 'no_usage', message: 'not every model call recorded its tokens' };
const NO_MODEL: Unknown = { reason: 'no_price', message: 'a model call did not record which model it used' };

const tokensOf = (usage: Usage | null): number => (usage ? usage.inputTokens + usage.outputTokens : 0);

/** Every call has a prompt. Some tracers write zeros when a streamed reply came with no counts. */
const isCounted = (usage: Usage | null): boolean =>
  usage !== null && !usage.isPartial && (tokensOf(usage) > 0 || usage.isCountedEarlier === true);

export const inTokens: Meter = ({ usage }) => ({
  amount: tokensOf(usage),
  unknown: isCounted(usage) ? undefined : NO_USAGE,
});

/** Prices each call by its own model, at its own time. */
export const inDollars =
  (prices: PriceList): Meter =>
  ({ usage, model, startMs }, isTotal) => {
    const unknown = isCounted(usage) ? undefined : NO_USAGE;
    if (!usage || tokensOf(usage) === 0) return { amount: 0, unknown };
    if (!model) return { amount: 0, unknown: NO_MODEL };
    const price = prices(model, startMs);
    if (price === undefined) {
      const message = `no price is known for the model ${JSON.stringify(model.name)} (add it under \`prices\`)`;
      return { amount: 0, unknown: { reason: 'no_price', message } };
    }
    if (price === 'needs_time') {
      const message = `the price of ${JSON.stringify(model.name)} depends on the time, which was not recorded`;
      return { amount: 0, unknown: { reason: 'unknown_time', message } };
    }
    const amount = dollarsFor(usage, price);
    // A total does not show which of its calls were long enough for a dearer tier.
    const least = isTotal ? dollarsFor(usage, price, 0) : amount;
    return { amount: least, unknown: least === amount ? unknown : NO_USAGE };
  };

/** Sums of doubles drift, and a run that costs exactly its limit is within it. No price is finer than this. */
const rounded = (amount: number): number => (Number.isInteger(amount) ? amount : Math.round(amount * 1e10) / 1e10);

export interface RunSpending extends Spending {
  /** This is the turn that took the run over `limit`. There is none if only an agent span's total did. */
  readonly crossing: Turn | undefined;
}

/** A trace with an answer and no model call has lost the call. */
const lacksModelCall = ({ turns, agentTotals, messages }: Trace): boolean =>
  turns.length === 0 && !agentTotals && messages.some(({ role }) => role === 'assistant');

/** This is one trace, or a whole conversation. */
export interface SpendingRun {
  readonly traces: readonly Trace[];
  readonly turns: readonly Turn[];
}

/** `counted` are the turns that count toward `limit`. */
export function spendingOf(
  run: SpendingRun,
  meter: Meter,
  limit = Number.POSITIVE_INFINITY,
  counted = run.turns,
): RunSpending {
  const { traces } = run;
  const totalled = traces.filter(({ agentTotals }) => agentTotals);
  const isTotalled = totalled.length > 0 ? new Set(totalled.map(({ traceId }) => traceId)) : undefined;
  let amount = 0;
  let unknown = run.turns.length + totalled.length === 0 || traces.some(lacksModelCall) ? NO_USAGE : undefined;
  let crossing: Turn | undefined;
  const add = (spending: Spending): void => {
    amount += spending.amount;
    unknown ??= spending.unknown;
  };
  for (const turn of counted) {
    if (isTotalled?.has(turn.traceId)) continue;
    add(meter(turn, false));
    if (rounded(amount) > limit) crossing ??= turn;
  }
  for (const { agentTotals = [] } of totalled) for (const total of agentTotals) add(meter(total, true));
  return { amount: rounded(amount), unknown, crossing };
}

/** Gives the trajectory its `cost`, if all of that is known. */
export function withCost(trajectory: Trajectory, prices: PriceList): Trajectory {
  if (tokensOf(trajectory.usage) === 0) return trajectory;
  const { amount, unknown } = spendingOf(trajectory, inDollars(prices));
  return unknown ? trajectory : spread(trajectory, { cost: amount });
}
