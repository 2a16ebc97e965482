/** Reads token counts, and the model that they are of. Our input count includes cached tokens, but many providers and tracers count those apart. */

import { isScrubbed } from '../../json/scrubbed.js';
import { isObject, type Json, type JsonObject, member } from '../../json/value.js';
import type { Attributes } from '../../model/telemetry.js';
import type { Model, Usage } from '../../model/trajectory.js';
import { asCount, asText, firstMember } from './values.js';

export function usageOf(input: Json | undefined, output: Json | undefined): Usage | undefined {
  const inputTokens = asCount(input);
  const outputTokens = asCount(output);
  if (inputTokens === undefined && outputTokens === undefined) return undefined;
  if (inputTokens !== undefined && outputTokens !== undefined) return { inputTokens, outputTokens };
  return { inputTokens: inputTokens ?? 0, outputTokens: outputTokens ?? 0, isPartial: true };
}

const asName = (value: Json | undefined): string | undefined => (isScrubbed(value) ? undefined : asText(value));

export function modelOf(answered: Json | undefined, asked?: Json, provider?: Json): Model | undefined {
  const requested = asName(asked);
  const name = asName(answered) ?? requested;
  if (name === undefined) return undefined;
  return { name, requested: requested === name ? undefined : requested, provider: asName(provider) };
}

/** `areApart` means that the input count of `usage` leaves out the cached tokens. */
export function withCacheCounts(usage: Usage, read: number, written: number, areApart: boolean): Usage {
  if (read + written === 0) return usage;
  const inputTokens = usage.inputTokens + (areApart ? read + written : 0);
  return { ...usage, inputTokens, cacheReadTokens: read, cacheWriteTokens: written };
}

/** Each field lists the keys that may hold a count, the likeliest first. */
export interface CacheKeys {
  readonly read: readonly string[];
  readonly written: readonly string[];
  readonly total: readonly string[];
}

function countAt(attributes: Pick<Attributes, 'get'>, keys: readonly string[]): number {
  for (const key of keys) {
    const count = asCount(attributes.get(key));
    if (count !== undefined) return count;
  }
  return 0;
}

/** Adds the cached tokens when the input count cannot include them: it is smaller than they are, or the total says so. */
export function withCached(
  usage: Usage | undefined,
  attributes: Pick<Attributes, 'get'>,
  keys: CacheKeys,
): Usage | undefined {
  if (!usage) return undefined;
  const [read, written] = [countAt(attributes, keys.read), countAt(attributes, keys.written)];
  const cached = read + written;
  if (cached === 0) return usage;
  const { inputTokens, outputTokens } = usage;
  const areApart = cached > inputTokens || countAt(attributes, keys.total) === inputTokens + cached + outputTokens;
  return withCacheCounts(usage, read, written, areApart);
}

const CACHE_MEMBERS: CacheKeys = {
  read: ['cache_read_input_tokens', 'input_cache_read', 'input_cached_tokens'],
  written: ['cache_creation_input_tokens', 'input_cache_creation'],
  total: ['total', 'total_tokens'],
};

/** Langfuse takes each detail, such as `input_cache_read` or `output_reasoning`, out of the count that it belongs to. */
function withDetails(counts: JsonObject): Usage | undefined {
  const sumOf = (side: string): number =>
    Object.entries(counts).reduce((sum, [key, count]) => sum + ((key.startsWith(side) && asCount(count)) || 0), 0);
  const [inputTokens, outputTokens] = [sumOf('input'), sumOf('output')];
  return 'input' in counts && counts.total === inputTokens + outputTokens ? { inputTokens, outputTokens } : undefined;
}

/** OpenAI and LangChain list the cached tokens among the details of the input, which includes them. */
function withInputDetails(usage: Usage, counts: Json | undefined): Usage {
  const details = firstMember(counts, 'prompt_tokens_details', 'input_tokens_details', 'input_token_details');
  const read = asCount(firstMember(details, 'cached_tokens', 'cache_read')) ?? 0;
  return withCacheCounts(usage, read, asCount(member(details, 'cache_creation')) ?? 0, false);
}

/** Reads an object of counts, as a model's API, Langfuse or MLflow writes it. */
export function usageIn(counts: Json | undefined): Usage | undefined {
  const members = { get: (key: string) => member(counts, key) };
  const [read, written] = [countAt(members, CACHE_MEMBERS.read), countAt(members, CACHE_MEMBERS.written)];
  const detailed = isObject(counts) ? withDetails(counts) : undefined;
  if (detailed) return withCacheCounts(detailed, read, written, false);
  const usage = usageOf(
    firstMember(counts, 'input', 'input_tokens', 'prompt_tokens'),
    firstMember(counts, 'output', 'output_tokens', 'completion_tokens'),
  );
  if (!usage || read + written === 0) return usage && withInputDetails(usage, counts);
  if (countAt(members, CACHE_MEMBERS.total) > 0 || members.get('prompt_tokens') !== undefined)
    return withCached(usage, members, CACHE_MEMBERS);
  // Anthropic's API and Langfuse always count cached tokens apart, and Anthropic gives no total.
  return withCacheCounts(usage, read, written, true);
}
