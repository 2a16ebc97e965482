/** Finds what a model call costs: by the rule set's own `prices`, or else by a price list. */

import { z } from 'zod';
import type { Model, Usage } from '../../model/trajectory.js';
import { byNameOrGlob } from '../../util/glob.js';
import { name } from '../options.js';

/** A rate is in US dollars for a million tokens. A tier's rate holds for the whole call, if its prompt is over `start`. */
export type Rate =
  number | { readonly base: number; readonly tiers: readonly { readonly start: number; readonly price: number }[] };

export interface Price {
  readonly input: Rate;
  readonly output: Rate;
  /** These two are for the part of the input that was read from a cache, or written to one. They default to `input`. */
  readonly cached_input?: Rate | undefined;
  readonly cache_write?: Rate | undefined;
  readonly dollarsPerCall?: number | undefined;
}

/** Gives `needs_time` when the model's price has changed or varies by the hour, and `atMs` is not known. */
export type PriceList = (model: Model, atMs: number | null) => Price | 'needs_time' | undefined;

const rate = z.number().min(0);

export const pricesSchema = z
  .record(
    name,
    z.strictObject({ input: rate, output: rate, cached_input: rate.optional(), cache_write: rate.optional() }),
  )
  .describe('US dollars for a million tokens, by model name or glob');

/** The set's own prices win, whether they name the model that answered or the one that was asked for. */
export function withOwnPrices(own: z.output<typeof pricesSchema>, list: PriceList): PriceList {
  const priceOf = byNameOrGlob(own);
  return (model, atMs) => priceOf(model.name) ?? priceOf(model.requested ?? model.name) ?? list(model, atMs);
}

/** `promptTokens` picks the tier. It differs from the input only where `usage` is the total of several calls. */
export function dollarsFor(usage: Usage, price: Price, promptTokens = usage.inputTokens): number {
  const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage;
  const at = (each: Rate): number =>
    typeof each === 'number' ? each : (each.tiers.findLast(({ start }) => promptTokens > start)?.price ?? each.base);
  const millionths =
    Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens) * at(price.input) +
    cacheReadTokens * at(price.cached_input ?? price.input) +
    cacheWriteTokens * at(price.cache_write ?? price.input) +
    outputTokens * at(price.output);
  return millionths / 1e6 + (price.dollarsPerCall ?? 0);
}
