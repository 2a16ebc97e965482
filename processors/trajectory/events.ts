/**
 * Joins the events of a conversation to its spans, so that the rest of assembly sees one ordinary tree of spans.
 *
 * All the records of one piece of work have a *lead*: its span, else its event. The others are put beneath the lead, in
 * the lead's trace, as the inner layers of a call or a turn. Facts are never changed, only copied.
 */

import type { EventKind, Mutable, SpanFacts } from '../model/facts.js';
import { spread } from '../util/lazy.js';
import { append, flatMap, getOrCreate } from '../util/lists.js';
import { apartMs, type Matching, match, overlaps } from './event-matching.js';
import { withRounds } from './event-rounds.js';
import { argsDiffer, isWhole, joined } from './keys.js';
import { outerFirst } from './trace-summary.js';

const whenOverlapping: Matching['distance'] = (event, span) =>
  overlaps(event, span) ? apartMs(event, span) : undefined;

/** Some models use the same few ids again, and then the nearest in time is the one. */
const BY_CALL_ID: Matching = { key: ({ callId }) => callId, distance: whenOverlapping };
const BY_TOOL: Matching = {
  key: ({ origin, tool }) => joined(origin.service ?? '', tool),
  distance: (event, span) =>
    (event.callId && span.callId) || argsDiffer(event.args, span.args) ? undefined : whenOverlapping(event, span),
};
const BY_SERVICE: Matching = { key: ({ origin }) => origin.service ?? '', distance: whenOverlapping };
/** A decision comes before the end of its call, and a call that is tried again has several. */
const DECIDES: Matching = {
  key: ({ callId }) => callId,
  distance: (decision, call) =>
    decision.endMs <= call.endMs || overlaps(decision, call) ? Math.abs(call.endMs - decision.endMs) : undefined,
  isShared: true,
};
/** A request is logged as its turn starts. */
const OPENS: Matching = {
  ...BY_SERVICE,
  distance: (request, turn) => (overlaps(request, turn) ? Math.abs(turn.startMs - request.startMs) : undefined),
};
/** The agent's own span for a prompt holds the events that follow from it, even those that name no trace. */
const WITHIN_RUN: Matching = {
  key: ({ dialects }) => dialects[0],
  distance: (event, run) =>
    overlaps(event, run) ? Math.max(run.startMs - event.endMs, event.endMs - run.endMs, 0) : undefined,
  isShared: true,
};

class Joiner {
  readonly #leads = new Map<SpanFacts, SpanFacts>();
  readonly #changes = new Map<SpanFacts, Partial<Mutable<SpanFacts>>>();

  constructor(private readonly all: readonly SpanFacts[]) {}

  /** Returns what the facts become, and the facts whose trace they go to. */
  resultOf(facts: SpanFacts): readonly [joined: SpanFacts, outermost: SpanFacts] {
    const changes = this.#changes.get(facts);
    let outermost = facts;
    for (let lead = this.#leads.get(facts); lead; lead = this.#leads.get(lead)) outermost = lead;
    return [changes ? spread(facts, changes) : facts, outermost];
  }

  joinCalls(): void {
    const spans = this.#spans('tool');
    this.#join(this.#loose('call'), spans, BY_CALL_ID);
    const taken = new Set(this.#leads.values());
    const unclaimed = spans.filter((span) => !taken.has(span));
    this.#join(this.#loose('call'), unclaimed, BY_TOOL);
    const calls = [...spans, ...this.#loose('call')];
    this.#join(this.#loose('decision'), calls, DECIDES);
    // The latest decision leads a call that has no other record yet.
    const undone = this.#loose('decision');
    const latest = new Map(undone.map((decision) => [decision.callId, decision]));
    const earlier = undone.filter((decision) => latest.get(decision.callId) !== decision);
    this.#join(earlier, [...latest.values()], DECIDES);

    const parts = new Map<SpanFacts, SpanFacts[]>(this.#loose('call', 'decision').map((lead) => [lead, []]));
    for (const [part, lead] of this.#leads) append(parts, lead, part);
    for (const [lead, own] of parts) this.#completeCall(lead, own);
  }

  joinTurns(): void {
    const spans = this.#spans('model');
    const turns = this.#loose('turn');
    const taken = new Set(this.#join(turns, spans, BY_SERVICE).values());
    // A span's copy of the input may be cut, and the request's is whole.
    const innermost = [...turns, ...spans.filter((span) => !taken.has(span))];
    for (const [request, turn] of this.#join(this.#loose('request'), innermost, OPENS)) {
      this.#change(turn).input = request.input;
    }
  }

  joinRuns(): void {
    const runs = this.#spans('agent');
    const loose = this.#loose('prompt', 'turn', 'answer', 'decision', 'call');
    for (const [event, run] of this.#join(loose, runs, WITHIN_RUN)) {
      if (event.event !== 'prompt') continue;
      Object.assign(this.#change(event), { role: 'other', agent: undefined });
      if (!run.input) this.#change(run).input = event.input;
    }
  }

  #completeCall(lead: SpanFacts, parts: readonly SpanFacts[]): void {
    for (const part of parts) this.#change(part).role = 'tool_part';
    const records = [lead, ...parts];
    const call = records.find(({ event }) => event === 'call');
    // The call's event has the most arguments, but may have cut them. A whole copy wins over a cut one.
    const copies = [call, ...records].flatMap((record) => record?.args ?? []);
    const decision = records.findLast((record) => record.decision)?.decision;
    const changes = this.#change(lead);
    changes.args = copies.find(isWhole) ?? copies[0];
    changes.decision = decision;
    changes.tool = call?.tool ?? lead.tool;
    const { callId } = lead;
    if (decision && callId !== undefined) changes.notes = [{ type: 'decision', callId, decision }];
    if (decision === 'denied' && !call) changes.signal = 'denied';
    else if (lead.event === 'decision') changes.isUnfinished = true;
  }

  #join(events: readonly SpanFacts[], leads: readonly SpanFacts[], matching: Matching): Map<SpanFacts, SpanFacts> {
    const matches = match(events, leads, matching);
    for (const [event, lead] of matches) {
      this.#leads.set(event, lead);
      this.#change(event).parentId = lead.spanId;
    }
    return matches;
  }

  #change(facts: SpanFacts): Partial<Mutable<SpanFacts>> {
    return getOrCreate(this.#changes, facts, () => ({}));
  }

  #spans(role: SpanFacts['role']): SpanFacts[] {
    return this.all.filter((facts) => !facts.event && facts.role === role);
  }

  /** Returns the events of these kinds that have no lead yet. */
  #loose(...kinds: readonly EventKind[]): SpanFacts[] {
    return this.all.filter((facts) => facts.event && kinds.includes(facts.event) && !this.#leads.has(facts));
  }
}

/** A trace whose events have all gone to another stays in the trajectory, so that what was published of it can be revised. */
function placeholderFor({ spanId, startMs, endNs, origin, dialects, scopeName }: SpanFacts): SpanFacts {
  return { spanId, parentId: null, startMs, endMs: startMs, endNs, origin, dialects, scopeName, role: 'other' };
}

/** Takes the facts of each trace, by start time, and returns them in the same form. */
export function joinEvents(traces: readonly (readonly SpanFacts[])[]): SpanFacts[][] {
  const joiner = new Joiner(flatMap(traces, (facts) => facts).sort(outerFirst));
  joiner.joinCalls();
  joiner.joinTurns();
  joiner.joinRuns();
  const results = traces.map((): SpanFacts[] => []);
  const homes = new Map(traces.flatMap((facts, at) => facts.map((each) => [each, results[at]] as const)));
  for (const facts of homes.keys()) {
    const [result, outermost] = joiner.resultOf(facts);
    homes.get(outermost)?.push(result);
  }
  return results.map((facts, at) =>
    facts.length > 0 ? withRounds(facts.sort(outerFirst)) : (traces[at] ?? []).slice(0, 1).map(placeholderFor),
  );
}
