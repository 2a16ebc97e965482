/** Makes each prompt event a run, which holds the work up to the next prompt, and gives each run its answer. */

import { isWork, type SpanFacts } from '../model/facts.js';
import { spread } from '../util/lazy.js';
import { findLastIndexSorted } from '../util/lists.js';
import { outerFirst } from './trace-summary.js';

const isPrompt = ({ event, role }: SpanFacts): boolean => event === 'prompt' && role === 'agent';

/** What the model says before a call is no answer. */
function answerIn(facts: readonly SpanFacts[]): SpanFacts['output'] {
  const said = facts.findLast(({ event, output }) => event && output);
  const isLast = said && facts.every(({ role, endMs }) => role !== 'tool' || endMs < said.endMs);
  return isLast ? said.output : undefined;
}

/** Takes the facts of one trace, by start time, and returns them in the same form. */
export function withRounds(facts: readonly SpanFacts[]): SpanFacts[] {
  const known = new Map(facts.map((each) => [each.spanId, each]));
  const parentOf = ({ parentId }: SpanFacts): SpanFacts | undefined => known.get(parentId ?? '');
  // The agent's own span for a prompt is the parent of the events that fall in it.
  const runs = new Set(facts.flatMap((each) => (each.event === 'answer' && parentOf(each)) || []));
  const rounds = facts.filter((each) => isPrompt(each) || (runs.has(each) && each.role === 'agent'));
  if (rounds.length === 0) return [...facts];

  const members = rounds.map((): SpanFacts[] => []);
  const results = new Map<SpanFacts, SpanFacts>();
  for (const each of facts) {
    const at = findLastIndexSorted(rounds, ({ startMs }) => startMs <= each.startMs);
    const round = rounds[at];
    if (!round || round === each) continue;
    members[at]?.push(each);
    const parent = parentOf(each);
    const isLoose = !parent || parent === parentOf(round);
    const isAgents = each.event !== undefined || each.sentTraceId !== undefined;
    if (isPrompt(round) && isLoose && isAgents) results.set(each, spread(each, { parentId: round.spanId }));
  }
  for (const [at, round] of rounds.entries()) {
    const own = members[at] ?? [];
    const output = answerIn(own) ?? round.output;
    const lastMs = own.reduce((latest, { endMs }) => Math.max(latest, endMs), round.endMs);
    const endMs = Math.min(lastMs, rounds[at + 1]?.startMs ?? lastMs);
    const parentId = parentOf(round)?.spanId ?? null;
    results.set(round, spread(round, isPrompt(round) ? { output, endMs, parentId } : { output }));
  }
  return facts.map((each) => results.get(each) ?? each).sort(outerFirst);
}

/**
 * No event marks the end of a run, so one that has gone quiet is over, unless it stopped in the middle: a call has no
 * result, or the model was never told the last one.
 */
export function isCutOff(facts: readonly SpanFacts[]): boolean {
  const last = facts
    .filter(isWork)
    .reduce<SpanFacts | undefined>((a, b) => (a && a.endMs > b.endMs ? a : b), undefined);
  if (last?.role !== 'tool') return (last?.reply?.requests.length ?? 0) > 0;
  return last.isUnfinished === true || facts.some(({ role }) => role === 'model');
}
