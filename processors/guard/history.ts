/**
 * Keeps the trajectory of a conversation that is known only from the guard's records, and brings it up to date with each
 * record instead of assembling it again. A property test holds it equal to `assemble`.
 */

import { conversationIdOf } from '../dialects/guard.js';
import { FactsReader } from '../dialects/read.js';
import type { SpanFacts } from '../model/facts.js';
import type { RecordedMessage } from '../model/guard.js';
import type { AssemblySettings } from '../model/settings.js';
import type { Span } from '../model/telemetry.js';
import type { Gap, GuardedCall, Step, Trace, Trajectory } from '../model/trajectory.js';
import { advance } from '../trajectory/guard/calls.js';
import { messagesAt } from '../trajectory/guard/messages.js';
import { guardedStep } from '../trajectory/guard/steps.js';
import { orderWith } from '../trajectory/order.js';
import { approvalOf, conversationOf, inputOf } from '../trajectory/runs.js';
import { groupBy } from '../util/lists.js';
import { type GuardRecord, spanOf } from './records.js';
import { withRecord } from './traces.js';

/** A record takes about this much memory beside its attributes. */
const RECORD_BYTES = 1500;

function sizeOf({ attributes }: Span): number {
  let bytes = RECORD_BYTES;
  for (const key of attributes.keys()) bytes += attributes.defer(key)?.sizeBytes ?? 0;
  return bytes;
}

interface KeptRecord {
  readonly traceId: string;
  readonly facts: SpanFacts;
  readonly sizeBytes: number;
}

/** These are the ids of the traces that have lost records. It may answer yes for others too, as a Bloom filter does. */
export interface LostTraces {
  add(traceId: string): void;
  has(traceId: string): boolean;
}

interface EarlierLosses {
  /** The conversation had earlier records, which are lost. */
  readonly wasCut?: boolean | undefined;
  readonly lostTraces?: LostTraces | undefined;
}

export class History {
  readonly #reader: FactsReader;
  #records: KeptRecord[] = [];
  #sizeBytes = 0;
  #id: string | undefined;
  #latestMs = 0;
  #steps: Step[] = [];
  /** These are the indexes of the steps, by the key of their call. */
  readonly #indexes = new Map<string, number>();
  readonly #traces = new Map<string, Trace>();
  readonly #messages = new Map<number, RecordedMessage>();
  readonly #lostTraces: LostTraces;
  #wasCut: boolean;
  #trajectory: Trajectory | undefined;

  constructor(
    private readonly settings: AssemblySettings,
    { wasCut = false, lostTraces = new Set() }: EarlierLosses = {},
  ) {
    this.#reader = FactsReader.for(settings);
    this.#wasCut = wasCut;
    this.#lostTraces = lostTraces;
  }

  get sizeBytes(): number {
    return this.#sizeBytes;
  }

  /** The result is valid only until the next change. It is undefined while the conversation has never had a record. */
  get trajectory(): Trajectory | undefined {
    if (this.#records.length === 0 && !this.#wasCut) return undefined;
    this.#trajectory ??= this.#assembled();
    return this.#trajectory;
  }

  /** Records must come in the order of their times. Any other span is ignored. */
  add(record: GuardRecord | Span): void {
    const span = 'type' in record ? record : spanOf(record);
    const facts = this.#reader.span(span);
    if (!facts.guard) return;
    this.#id ??= conversationIdOf(facts, this.settings);
    this.#latestMs = Math.max(this.#latestMs, facts.startMs);
    this.#apply({ traceId: span.traceId, facts, sizeBytes: sizeOf(span) });
    const { maxSteps } = this.settings;
    // Cutting reads the rest again, so it makes room for many more calls.
    if (this.#steps.length > maxSteps) this.cut(Math.ceil(maxSteps * 0.75));
  }

  /** Drops all that came before the latest `keptCalls` calls, which leaves the gap `overflow`. */
  cut(keptCalls: number): void {
    if (keptCalls > 0 && keptCalls >= this.#steps.length) return;
    const fromMs = keptCalls > 0 ? this.#steps.at(-keptCalls)?.guard?.checkMs : undefined;
    const isKept = ({ facts }: KeptRecord): boolean => fromMs !== undefined && facts.startMs >= fromMs;
    const records = this.#records;
    const lost = records.filter((record) => !isKept(record));
    for (const traceId of new Set(lost.map((record) => record.traceId))) this.#lostTraces.add(traceId);
    this.#wasCut = true;
    [this.#records, this.#steps, this.#sizeBytes, this.#trajectory] = [[], [], 0, undefined];
    for (const index of [this.#indexes, this.#traces, this.#messages]) index.clear();
    for (const record of records.filter(isKept)) this.#apply(record);
  }

  readonly #hasLostRecords = (traceId: string): boolean => this.#wasCut && this.#lostTraces.has(traceId);

  #apply(record: KeptRecord): void {
    const { traceId, facts } = record;
    this.#records.push(record);
    this.#sizeBytes += record.sizeBytes;
    this.#trajectory = undefined;
    const trace = withRecord(this.#traces.get(traceId), traceId, facts);
    this.#traces.set(traceId, { ...trace, ...this.#listsWith(trace, facts) });
    const index = this.#indexes.get(facts.guard?.call ?? '');
    const earlier = index === undefined ? undefined : this.#steps[index]?.guard;
    const call = advance(earlier, facts, traceId);
    if (!call || call === earlier) return;
    if (index === undefined) this.#append(call);
    else if (call.checkMs === earlier?.checkMs) this.#replace(index, call);
    else this.#moveToEnd(index, call);
  }

  #listsWith(trace: Trace, facts: SpanFacts): Partial<Trace> {
    const { traceId } = trace;
    const gaps: Gap[] = this.#hasLostRecords(traceId) ? ['no_end', 'overflow'] : ['no_end'];
    const approval = approvalOf(facts, traceId);
    if (approval) return { gaps, approvals: [...trace.approvals, approval] };
    const recorded = (facts.guard?.kind === 'check' && facts.guard.messages) || [];
    if (recorded.length === 0) return { gaps };
    for (const message of recorded) this.#messages.set(message.position, message);
    const added = messagesAt(recorded, { traceId, service: facts.origin.service, atMs: facts.startMs });
    const messages = [...trace.messages, ...added.user];
    return {
      gaps,
      messages,
      input: inputOf(messages),
      systemMessages: [...(trace.systemMessages ?? []), ...added.system],
    };
  }

  #stepsOf(traceId: string): Step[] {
    return this.#traces.get(traceId)?.steps as Step[];
  }

  #append(call: GuardedCall): void {
    const step = guardedStep(call, this.#steps.length);
    this.#indexes.set(call.key, step.index);
    this.#steps.push(step);
    this.#stepsOf(call.traceId).push(step);
  }

  #replace(index: number, call: GuardedCall): void {
    const own = this.#stepsOf(call.traceId);
    const step = guardedStep(call, index);
    own[own.lastIndexOf(this.#steps[index] as Step)] = step;
    this.#steps[index] = step;
  }

  /** A call that was held takes its place when it is decided, and the calls that came meanwhile move up. */
  #moveToEnd(index: number, call: GuardedCall): void {
    const removed = this.#steps.splice(index);
    for (const [traceId, steps] of groupBy(removed, (step) => step.traceId))
      this.#stepsOf(traceId).length -= steps.length;
    for (const { guard } of removed.slice(1)) this.#append(guard as GuardedCall);
    this.#append(call);
  }

  #assembled(): Trajectory {
    const { clockSkewMs } = this.settings;
    const traces = [...this.#traces.values()];
    const gaps: Gap[] = this.#wasCut ? ['no_end', 'overflow'] : ['no_end'];
    return Object.assign(conversationOf(traces, this.#steps, []), {
      id: this.#id ?? '',
      conversationId: this.#id ?? null,
      gaps,
      traces,
      clockSkewMs,
      order: orderWith(clockSkewMs),
      guard: { latestMs: this.#latestMs, messages: this.#messages, hasLostRecords: this.#hasLostRecords },
    });
  }
}
