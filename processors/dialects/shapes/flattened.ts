/** Puts together messages that were spread over many attributes or span events. */

import type { Json } from '../../json/value.js';
import type { History } from '../../model/facts.js';
import type { Attributes, Deferred } from '../../model/telemetry.js';
import { historyOf } from './history.js';
import { isSystemRole } from './messages.js';
import { asText } from './values.js';

/** Holds the values of one list item, by what follows the index in their keys. */
export type FlatItem = ReadonlyMap<string, Deferred>;

/** Returns, in order, the items of a list that was flattened to `PREFIX.N.FIELD` attributes. */
export function indexed(source: Pick<Attributes, 'keys' | 'defer'>, prefix: string): FlatItem[] {
  const items = new Map<number, Map<string, Deferred>>();
  for (const key of source.keys()) {
    const dot = key.startsWith(prefix) ? key.indexOf('.', prefix.length) : -1;
    const index = dot < 0 ? Number.NaN : Number(key.slice(prefix.length, dot));
    const stored = Number.isInteger(index) && source.defer(key);
    if (stored) items.set(index, (items.get(index) ?? new Map()).set(key.slice(dot + 1), stored));
  }
  return [...items].sort(([a], [b]) => a - b).map(([, item]) => item);
}

export const nested = (item: FlatItem, prefix: string): FlatItem[] =>
  indexed({ keys: () => item.keys(), defer: (key) => item.get(key) }, prefix);

export const fieldOf = (item: FlatItem, key: string): Json => item.get(key)?.read() ?? null;

export function deferredList(items: readonly FlatItem[], shape: (item: FlatItem) => Json): Deferred | undefined {
  if (items.length === 0) return undefined;
  let sizeBytes = 0;
  for (const item of items) for (const stored of item.values()) sizeBytes += stored.sizeBytes;
  return { sizeBytes, read: () => items.map(shape) };
}

/** Keeps only the system messages, the last user message and the last reply, because references to all would grow quadratically. */
export function flatHistory(
  messages: readonly FlatItem[],
  roleKey: string,
  shape: (item: FlatItem) => Json,
): History | undefined {
  const roles = messages.map((item) => asText(fieldOf(item, roleKey)));
  const opensReply = roles.map((role, i) => role === 'assistant' && roles[i - 1] !== 'assistant');
  const lastReply = Math.max(opensReply.lastIndexOf(true), 0);
  const lastUser = roles.lastIndexOf('user');
  const system = messages.filter((_, i) => isSystemRole(roles[i]));
  const kept = messages.filter((_, i) => !isSystemRole(roles[i]) && (i >= lastReply || i === lastUser));
  return historyOf(deferredList(kept, shape), {
    repliesLeftOut: opensReply.slice(0, lastReply).filter(Boolean).length,
    system: deferredList(system, shape),
  });
}
