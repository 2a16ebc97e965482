/** Merges the guard's records into a trajectory while it is assembled. It is used only if the conversation has some. */

import type { RecordedMessage } from '../../model/guard.js';
import type { GuardedCall, GuardLog, Message, Occurrence, Step, SystemMessage } from '../../model/trajectory.js';
import { spread } from '../../util/lazy.js';
import { append, flatMap, mapDefined } from '../../util/lists.js';
import { type Call, newCall, type TraceDraft } from '../drafts.js';
import { PLACE, type Placed } from '../order.js';
import { outerFirst } from '../trace-summary.js';
import type { SpanNode } from '../tree.js';
import { advance } from './calls.js';
import { matchChecks } from './matching.js';
import { type MessageSource, messagesAt, notAmong, withoutUncaptured } from './messages.js';
import { guardedStep } from './steps.js';
import { runningTraceFinder, uncapturedAnswer } from './traces.js';

interface RecordNode {
  readonly trace: TraceDraft;
  readonly node: SpanNode;
}

interface CheckWithMessages extends MessageSource {
  readonly messages: readonly RecordedMessage[];
  readonly step: Step;
  readonly checkMs: number;
}

interface TraceMessages {
  readonly messages: readonly Message[];
  readonly systemMessages: readonly SystemMessage[];
}

const byStart = (a: Occurrence, b: Occurrence): number => (a.startMs ?? 0) - (b.startMs ?? 0);

export class GuardRecords {
  readonly #records: readonly RecordNode[];
  /** Each checked call, with the check that last changed it. */
  readonly #calls = new Map<string, RecordNode & { readonly call: GuardedCall }>();
  #matches = new Map<Call, GuardedCall>();
  /** These are the checked calls that no span and no model reply mentions. */
  readonly #unmatched = new Map<Call, GuardedCall>();
  /** This is the service of the agent's spans. A check that names no service is taken to share its clock. */
  readonly #service: string | null;

  constructor(private readonly traces: readonly TraceDraft[]) {
    const nodes = flatMap(traces, (trace) => trace.nodes.map((node) => ({ trace, node })));
    this.#service = nodes.find(({ node }) => !node.span.guard)?.node.span.origin.service ?? null;
    this.#records = nodes.filter(({ node }) => node.span.guard).sort((a, b) => outerFirst(a.node.span, b.node.span));
    for (const record of this.#records) {
      const { span } = record.node;
      const earlier = this.#calls.get(span.guard?.call ?? '');
      const call = advance(earlier?.call, span, record.trace.facts.traceId);
      if (call) this.#calls.set(call.key, { ...(earlier?.call.spanId === call.spanId ? earlier : record), call });
    }
  }

  get log(): GuardLog {
    const messages = new Map<number, RecordedMessage>();
    for (const { node } of this.#records) {
      const { guard } = node.span;
      if (guard?.kind === 'check') for (const message of guard.messages ?? []) messages.set(message.position, message);
    }
    return { latestMs: this.#records.at(-1)?.node.span.startMs ?? 0, messages };
  }

  /** Returns `calls`, with one more for each check that is about none of them. */
  join(calls: readonly Call[], clockSkewMs: number): Call[] {
    const checks = [...this.#calls.values()].sort((a, b) => a.call.checkMs - b.call.checkMs);
    this.#matches = matchChecks(
      checks.map(({ call }) => call),
      calls,
      clockSkewMs,
    );
    const matched = new Set(this.#matches.values());
    const runningAt = runningTraceFinder(this.traces, clockSkewMs);
    for (const { trace: own, node, call } of checks) {
      if (matched.has(call)) continue;
      // A refused call may have no span. Alone in a made-up trace, it would look like a run that did nothing else.
      const hasMadeUpTrace = node.span.guard?.kind === 'check' && node.span.guard.isUntraced && own.facts.isSession;
      const trace = (hasMadeUpTrace && runningAt(call.checkMs)) || own;
      const { tool, checkMs: askedMs } = call;
      const none = { turn: undefined, request: undefined, callId: undefined, identities: [] };
      this.#unmatched.set(newCall({ trace, node, askedMs, tool, ...none }), call);
    }
    return [...calls, ...this.#unmatched.keys()].sort((a, b) => a.askedMs - b.askedMs);
  }

  /** `steps` were made from `calls`, without regard to the records. */
  stepsOf(calls: readonly Call[], steps: readonly Step[]): Step[] {
    return steps.map((step, index) => {
      const call = calls[index] as Call;
      const guarded = this.#matches.get(call) ?? this.#unmatched.get(call);
      if (!guarded) return step;
      const known = step as Placed<Step>;
      const service = step.service ?? this.#service;
      const place = service === step.service ? known[PLACE] : { ...known[PLACE], service };
      const anchor = this.#unmatched.has(call) ? null : step.anchor;
      return guardedStep(guarded, index, spread(known, { service, anchor, [PLACE]: place }));
    });
  }

  /** Adds the checks' messages to those that `own` has from the spans of each trace, unless they are there already. */
  addMessages(traces: readonly TraceDraft[], own: readonly TraceMessages[], steps: readonly Step[]): TraceMessages[] {
    const traceIds = new Set(traces.map(({ facts }) => facts.traceId));
    const isNew = notAmong(flatMap(own, ({ messages }) => messages));
    const [user, system] = [new Map<string, Message[]>(), new Map<string, SystemMessage[]>()];
    let knownUntilMs = Number.NEGATIVE_INFINITY;
    for (const { messages, step, traceId, service, checkMs, atMs } of this.#checksWithMessages(steps)) {
      const home = traceIds.has(traceId) ? traceId : step.traceId;
      const added = messagesAt(messages, { traceId: home, service, atMs });
      for (const message of added.user) if (isNew(message)) append(user, home, message);
      for (const message of added.system) append(system, home, message);
      knownUntilMs = checkMs;
    }
    return traces.map((trace, at) => {
      const { traceId } = trace.facts;
      const { messages = [], systemMessages = [] } = own[at] ?? {};
      const all = [
        ...withoutUncaptured(messages, knownUntilMs),
        ...(user.get(traceId) ?? []),
        ...uncapturedAnswer(trace),
      ];
      return {
        messages: all.sort(byStart),
        systemMessages: [...systemMessages, ...(system.get(traceId) ?? [])].sort(byStart),
      };
    });
  }

  /** A tool's span may start before its check, and `atMs` is early enough for every call that was checked since. */
  #checksWithMessages(steps: readonly Step[]): CheckWithMessages[] {
    const guarded = steps.filter(({ guard }) => guard);
    const byKey = new Map(guarded.map((step) => [step.guard?.key, step]));
    guarded.sort((a, b) => (a.guard?.checkMs ?? 0) - (b.guard?.checkMs ?? 0));
    let atMs = Number.POSITIVE_INFINITY;
    return mapDefined(this.#records.toReversed(), ({ trace, node: { span } }) => {
      const step = byKey.get(span.guard?.call);
      if (span.guard?.kind !== 'check' || !span.guard.messages || !step) return undefined;
      while ((guarded.at(-1)?.guard?.checkMs ?? -1) >= span.startMs)
        atMs = Math.min(atMs, guarded.pop()?.startMs ?? atMs);
      atMs = Math.min(atMs, span.startMs);
      const service = step.spanId === null ? (span.origin.service ?? this.#service) : step.service;
      return {
        messages: span.guard.messages,
        step,
        traceId: trace.facts.traceId,
        service,
        checkMs: span.startMs,
        atMs,
      };
    }).reverse();
  }
}
