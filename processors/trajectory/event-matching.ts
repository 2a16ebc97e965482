/** Finds the span, or the other event, that records the same work as an event. */

import type { SpanFacts } from '../model/facts.js';
import { findLastIndexSorted, groupBy } from '../util/lists.js';
import { ROUNDING_MS } from './trace-summary.js';

/** A record that does not say how long its work took may be written this long after the work, or before it. */
const SLACK_MS = 500;
/** This many candidates on each side of an event are compared with it. */
const NEIGHBOURS = 16;

export interface Matching {
  /** Only an event and a candidate with the same key can match. With no key, neither matches anything. */
  key(facts: SpanFacts): string | undefined;
  /** Gives undefined if the two cannot be the same work. */
  distance(event: SpanFacts, candidate: SpanFacts): number | undefined;
  /** A candidate may be matched by several events. */
  readonly isShared?: true;
}

export const apartMs = (a: SpanFacts, b: SpanFacts): number =>
  Math.abs(a.startMs - b.startMs) + Math.abs(a.endMs - b.endMs);

export function overlaps(event: SpanFacts, other: SpanFacts): boolean {
  const slackMs = event.startMs === event.endMs ? SLACK_MS : ROUNDING_MS;
  return other.startMs <= event.endMs + slackMs && event.startMs <= other.endMs + slackMs;
}

/** Maps events to their matches. The closest pairs are made first, so an event cannot take its neighbour's match. */
export function match(
  events: readonly SpanFacts[],
  candidates: readonly SpanFacts[],
  { key, distance, isShared }: Matching,
): Map<SpanFacts, SpanFacts> {
  const groups = groupBy(
    candidates.toSorted((a, b) => a.startMs - b.startMs),
    key,
  );
  groups.delete(undefined);
  const pairs = events.flatMap((event) => {
    const group = groups.get(key(event)) ?? [];
    const at = findLastIndexSorted(group, ({ startMs }) => startMs <= event.startMs) + 1;
    return group.slice(Math.max(at - NEIGHBOURS, 0), at + NEIGHBOURS).flatMap((candidate) => {
      const apart = distance(event, candidate);
      return apart === undefined ? [] : { event, candidate, apart };
    });
  });
  const matches = new Map<SpanFacts, SpanFacts>();
  const taken = new Set<SpanFacts>();
  for (const { event, candidate } of pairs.sort((a, b) => a.apart - b.apart)) {
    if (matches.has(event) || taken.has(candidate)) continue;
    matches.set(event, candidate);
    if (!isShared) taken.add(candidate);
  }
  return matches;
}
