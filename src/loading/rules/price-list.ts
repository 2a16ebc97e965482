/**
 * The prices of well-known models, from the data that is bundled with `@pydantic/genai-prices`. Nothing is fetched.
 * The data is large, so it is loaded when the first model is looked up. The library takes far longer over a call than
 * grading does, so it only finds the rates, and those are cached.
 */

import { createRequire } from 'node:module';
import type { PriceCalculation } from '@pydantic/genai-prices';
import { LRUCache } from 'lru-cache';
import type { Model } from '../../../processors/model/trajectory.js';
import type { Price, PriceList } from '../../../processors/rules/spending/prices.js';

type Library = typeof import('@pydantic/genai-prices');

const LONGEST_NAME = 256;
/** The list changes a price at the start of a day, or at a time of day that is a whole minute. */
const MINUTE_MS = 60_000;

let library: Library | undefined;

/** A tracer may give its own name as the provider's, and a router puts the provider in front: `openai/gpt-4o`. */
function find(name: string, provider: string | undefined, atMs: number): PriceCalculation | undefined {
  library ??= createRequire(import.meta.url)('@pydantic/genai-prices') as Library;
  const slash = name.indexOf('/');
  const [prefix, rest] = [name.slice(0, slash), name.slice(slash + 1)];
  const guesses: (readonly [string, string | undefined])[] =
    slash < 0
      ? [
          [name, provider],
          [name, undefined],
        ]
      : [
          [name, provider],
          [rest, prefix],
          [rest, undefined],
        ];
  for (const [id, providerId] of guesses) {
    const found = library.calcPrice({}, id, { providerId, timestamp: new Date(atMs) });
    if (found) return found;
  }
  return undefined;
}

/** A model that is priced by the hour of audio or by the page has no price for tokens. One with no rates is free. */
function priceIn({ model_price: rates }: PriceCalculation): Price | undefined {
  const { input_mtok, output_mtok, cache_read_mtok, cache_write_mtok, requests_kcount } = rates;
  if ((input_mtok ?? output_mtok) === undefined && Object.keys(rates).length > 0) return undefined;
  return {
    input: input_mtok ?? 0,
    output: output_mtok ?? 0,
    cached_input: cache_read_mtok,
    cache_write: cache_write_mtok,
    dollarsPerCall: typeof requests_kcount === 'number' ? requests_kcount / 1000 : undefined,
  };
}

interface Entry {
  readonly price: Price | undefined;
  readonly variesWithTime: boolean;
}

const entries = new LRUCache<string, Entry>({ max: 4096 });

function entryOf(name: string, provider: string | undefined, minute: number): Entry {
  const key = `${minute} ${provider} ${name}`;
  let entry = entries.get(key);
  if (!entry) {
    const found = find(name, provider, minute * MINUTE_MS);
    entry = { price: found && priceIn(found), variesWithTime: Array.isArray(found?.model.prices) };
    entries.set(key, entry);
  }
  return entry;
}

function lookUp(name: string, { provider }: Model, atMs: number | null): ReturnType<PriceList> {
  if (name.length + (provider?.length ?? 0) > LONGEST_NAME) return undefined;
  const { price, variesWithTime } = entryOf(name, provider, 0);
  if (!variesWithTime) return price;
  return atMs === null ? 'needs_time' : entryOf(name, provider, Math.floor(atMs / MINUTE_MS)).price;
}

/** The model that was asked for stands in only for a dated snapshot of itself. A router may answer with any other. */
export const listedPrice: PriceList = (model, atMs) => {
  const { name, requested } = model;
  const isSnapshot =
    requested !== undefined && name.startsWith(requested) && /^[-@]\d[\d-]+$/.test(name.slice(requested.length));
  return lookUp(name, model, atMs) ?? (isSnapshot ? lookUp(requested, model, atMs) : undefined);
};
