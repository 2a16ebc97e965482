/**
 * One conversation in memory, as a state machine. Only this class and its `Grading` change a conversation or its traces.
 *
 *     evicted ◀── clean ──▶ touched ──▶ grown ──▶ split
 *                   ▲          └──────────┴─────────┘
 *                   └──────────── update()
 *
 * - `clean`: all of it has been put in a commit, so it may leave memory.
 * - `touched`: a known span came again, a deadline passed, or a quota's sum changed. Its facts hold, and it must be saved.
 * - `grown`: a new span or a trace joined it, so it must also be graded again.
 * - `split`: a trace left it, so the verdicts of its closed traces must also be published again at once.
 *
 * An event moves it only to the right, and may skip states, so that `update` does all that any event asked for.
 */

import type { Grader } from '../../../processors/grading/grader.js';
import type { Verdict } from '../../../processors/model/verdict.js';
import type { Deadlines } from '../../../processors/publishing/deadlines.js';
import type { GradedRun } from '../../../processors/publishing/graded.js';
import { divide, merge } from '../../../processors/publishing/move.js';
import type { MetricEvent, Publication } from '../../../processors/publishing/publication.js';
import { type PublishInput, publish, publishConsulted, publishQuotas } from '../../../processors/publishing/publish.js';
import type { Judgement } from '../../../processors/publishing/rule-change.js';
import { newConversationState, type PublishedVerdict } from '../../../processors/publishing/state.js';
import { flatMap } from '../../../processors/util/lists.js';
import { gradeSetOf } from '../../contracts/grade-set.js';
import type { PartitionStore } from '../../contracts/partition.js';
import { firstPosition, type Piece } from '../../contracts/pieces.js';
import {
  type ChangeLists,
  type ConversationRecord,
  conversationKey,
  type TraceRecord,
} from '../../contracts/records.js';
import type { Item } from '../../otlp/batch.js';
import type { LoadedTrace, Losses } from '../rebuild.js';
import type { BlindSpotReporter } from './blind-spot-reporter.js';
import { Grading, type GradingHost } from './grading.js';
import { type Arrival, LiveTrace } from './trace.js';

const PHASES = ['evicted', 'clean', 'touched', 'grown', 'split'] as const;
type Phase = (typeof PHASES)[number];

/** A longer conversation is graded on its latest traces. */
const MAX_TRACES = 2000;
/** An estimate of the memory that a conversation's record, verdicts and grades take. */
const CONVERSATION_BYTES = 3000;

/** A commit that is being put together, with what the metrics will count once it is stored. */
export interface PendingCommit {
  readonly changes: ChangeLists;
  readonly events: MetricEvent[];
}

/** What the rules that do I/O said. `traces` has each trace that they saw, with its `lastSpanMs` at the time. */
export interface ConsultResult {
  readonly verdicts: readonly Verdict[];
  readonly traces: ReadonlyMap<string, number>;
}

export type PublishWith = (input: PublishInput) => Publication;

/** A closed run answers only to the rules that it closed under, so a revision there is kept to the quotas. */
const publishRevised: PublishWith = (input) =>
  input.traces.every((trace) => trace.closed) ? publishQuotas(input) : publish(input, []);

export interface ConversationHost extends GradingHost {
  readonly store: Pick<PartitionStore, 'partition' | 'requests'>;
  readonly blindSpots: BlindSpotReporter;
  /** Called each time that a conversation leaves `clean` for a state that needs an update. */
  onDirty(conversation: Conversation): void;
}

export class Conversation {
  #phase: Phase = 'clean';
  /** By trace id, oldest first. */
  readonly #traces = new Map<string, LiveTrace>();
  /** The conversations that it has passed a trace to or from since its last update. */
  readonly #linked = new Set<Conversation>();
  /** Its last grades, for as long as they hold. */
  #graded: GradedRun | undefined;
  /** What the next update publishes, after what its spans and deadlines call for. */
  readonly #requested = new Set<PublishWith>();

  constructor(
    private readonly record: ConversationRecord,
    private hasRow: boolean,
    private readonly host: ConversationHost,
  ) {}

  get key(): string {
    return this.record.key;
  }

  /** The service of its agent, as it was last graded. */
  get service(): string {
    return this.record.summary?.service ?? '';
  }

  /** Whether traces have expired from it, or been let go. */
  get losses(): Losses {
    return this.record;
  }

  get phase(): Phase {
    return this.#phase;
  }

  /** It has yet to be updated after a call of `revise`. */
  get isRevising(): boolean {
    return this.#requested.has(publishRevised);
  }

  get traces(): Readonly<TraceRecord>[] {
    return this.#records();
  }

  /** It is stored, and has no deadline left. */
  get isFinished(): boolean {
    return this.hasRow && this.record.wakeMs === null;
  }

  get sizeBytes(): number {
    return [...this.#traces.values()].reduce((bytes, trace) => bytes + trace.sizeBytes, CONVERSATION_BYTES);
  }

  /** Whether it has a span from before `position`. Every conversation began before infinity, even an empty one. */
  beganBefore(position: number): boolean {
    return firstPosition(flatMap(this.#traces.values(), ({ record }) => record.pieces)) < position;
  }

  trace(traceId: string): Readonly<TraceRecord> {
    return this.#trace(traceId).record;
  }

  /** This and all that are linked to it. They must share one commit, or a crash could lose a moved trace's findings. */
  group(): Conversation[] {
    const group = new Set<Conversation>([this]);
    for (const member of group) for (const linked of member.#linked) group.add(linked);
    return [...group];
  }

  /** Gives the facts of its traces, and reads those that are not in memory. That is no change. */
  async load(grader: Grader): Promise<LoadedTrace[]> {
    const loaded: LoadedTrace[] = [];
    for (const trace of this.#traces.values()) if (trace.record.movedTo === null) loaded.push(await trace.load(grader));
    return loaded;
  }

  /** Takes in a trace that is new, or as it was stored. That is no change, since it has no new span yet. */
  attach(record: TraceRecord): void {
    this.#traces.set(record.traceId, new LiveTrace(record, this.host.store.requests, this.host.context));
  }

  /** Gives the key of the conversation that the trace now belongs in, if its spans name another than this one. */
  async addSpans(
    traceId: string,
    items: readonly Item[],
    pieces: readonly Piece[],
    request: Arrival,
  ): Promise<string | undefined> {
    const trace = this.#trace(traceId);
    const { crashLog } = this.host.context;
    const isRisky = trace.record.movedTo === null && trace.isLarge;
    if (isRisky && crashLog.standing(this.key) === 'set_aside') {
      trace.addUnread(pieces, request);
      this.#advance('grown');
      return undefined;
    }
    const add = (): Promise<boolean> => trace.add(items, pieces, request);
    const hasGrown = await (isRisky ? crashLog.during('grading', this.key, add) : add());
    if (trace.facts) this.host.blindSpots.added(trace.facts, request.receivedMs);
    this.#advance(hasGrown ? 'grown' : 'touched');
    const conversationId = hasGrown ? trace.facts?.conversationId : undefined;
    const key = typeof conversationId === 'string' ? conversationKey(conversationId) : this.key;
    return key === this.key ? undefined : key;
  }

  wake(): void {
    this.#advance('touched');
  }

  /** Leaves out the verdicts on a trace that has had a new span since. It is consulted again when it next closes. */
  addConsulted({ verdicts, traces }: ConsultResult): void {
    this.#advance('touched');
    const unchanged = new Set<string>();
    for (const [traceId, trace] of this.#traces) {
      if (traces.get(traceId) !== trace.record.lastSpanMs) continue;
      unchanged.add(traceId);
      trace.update({ unconsulted: false });
    }
    const holding = verdicts.filter(({ traceId }) => (traceId === null ? unchanged.size > 0 : unchanged.has(traceId)));
    if (holding.length > 0) this.amend((input) => publishConsulted(input, holding));
  }

  /** Has the next update grade it by the rules in force, and then leave it to `publishWith` what to publish of that. */
  amend(publishWith: PublishWith): void {
    this.#advance('touched');
    this.#requested.add(publishWith);
  }

  /** Call when a step in another conversation has changed the sum of a quota at one of its own. */
  revise(): void {
    this.amend(publishRevised);
    this.#graded = undefined;
  }

  /** The trace takes its findings along, so that they are not retracted here and raised again there. */
  moveTrace(traceId: string, to: Conversation): void {
    const verdicts = this.#passTrace(traceId, to);
    to.record.verdicts = merge(to.record.verdicts, verdicts);
    to.#trace(traceId).update({ key: to.key });
    to.#advance('grown');
  }

  /** Gives a trace to the partition `to`. It waits in `placeholder`, with its findings, and leaves with the next commit. */
  handOver(traceId: string, key: string, to: number, placeholder: Conversation): void {
    const trace = this.#trace(traceId);
    const verdicts = this.#passTrace(traceId, placeholder);
    placeholder.record.verdicts = merge(placeholder.record.verdicts, verdicts);
    trace.update({ key, movedTo: to, closed: true, unconsulted: false });
    trace.unload();
  }

  /** Takes over what another partition has published about one of this conversation's traces. */
  takeOver(sent: TraceRecord): void {
    const trace = this.#trace(sent.traceId);
    const { verdicts, verdictSpan, countedSteps = [], replaces = [] } = trace.record;
    if (sent.countedSteps) trace.update({ countedSteps: [...new Set([...countedSteps, ...sent.countedSteps])] });
    if (verdictSpan === 'unsent') trace.update({ verdictSpan: sent.verdictSpan });
    trace.update({
      verdicts: merge(verdicts, sent.handover?.verdicts ?? []),
      replaces: [...replaces, ...(sent.replaces ?? [])],
    });
    this.record.verdicts = merge(this.record.verdicts, sent.handover?.conversationVerdicts ?? []);
    this.#advance('touched');
    // Even if it brings no new span, its contributions are still stored under its former conversation.
    if (this.host.context.grader().quotas.length > 0) this.revise();
  }

  /** Has a trace that is graded elsewhere, and of which no span is here, begin a fragment here. */
  keep(traceId: string): void {
    const trace = this.#trace(traceId);
    if (trace.record.movedTo !== null) trace.update({ movedTo: null });
  }

  /**
   * Closes the traces that are quiet, grades, publishes, and adds all that changed to `commit`.
   * Gives the ids of the traces that it has outgrown or handed over, which have left memory.
   */
  async update(deadlines: Deadlines, commit: PendingCommit): Promise<string[]> {
    const isDue = deadlines.hasPassed(deadlines.wakeMs(this.record, this.#records()));
    const closed = this.#closeQuietTraces(deadlines);
    const firstClosed = closed.filter(({ verdictSpan }) => verdictSpan === 'unsent');
    if (isDue || this.#phase !== 'touched') {
      await this.#publish(deadlines, commit, (input) => publish(input, closed, this.#phase === 'split'));
    }
    for (const { traceId } of firstClosed) {
      const { outline } = this.#trace(traceId);
      if (outline) this.host.blindSpots.closed(traceId, outline);
    }
    for (const publishWith of this.#requested) await this.#publish(deadlines, commit, publishWith);
    this.#requested.clear();
    this.#freeMemory();
    const dropped = this.#save(deadlines, commit.changes);
    this.#linked.clear();
    this.#phase = 'clean';
    return dropped;
  }

  /** Gives false, and stays as it is, unless it is clean. */
  evict(): boolean {
    if (this.#phase !== 'clean') return false;
    this.#phase = 'evicted';
    return true;
  }

  #advance(to: 'touched' | 'grown' | 'split'): void {
    if (this.#phase === 'evicted') throw new Error('a conversation was changed after it had left memory');
    if (this.#phase === 'clean') this.host.onDirty(this);
    if (PHASES.indexOf(to) > PHASES.indexOf(this.#phase)) this.#phase = to;
    if (to !== 'touched') this.#graded = undefined;
  }

  #trace(traceId: string): LiveTrace {
    const trace = this.#traces.get(traceId);
    if (!trace) throw new Error(`trace ${traceId} is not in this conversation`);
    return trace;
  }

  #records(): TraceRecord[] {
    return [...this.#traces.values()].map((trace) => trace.record);
  }

  /** Gives the verdicts of conversation scope that go with the trace: all of them, if it was the only trace. */
  #passTrace(traceId: string, to: Conversation): readonly PublishedVerdict[] {
    const trace = this.#trace(traceId);
    this.#traces.delete(traceId);
    const { verdicts } = this.record;
    const { staying, leaving } = this.#traces.size > 0 ? divide(verdicts, traceId) : { staying: [], leaving: verdicts };
    this.record.verdicts = staying;
    to.#traces.set(traceId, trace);
    this.#linked.add(to);
    to.#linked.add(this);
    this.#advance('split');
    to.#advance('touched');
    return leaving;
  }

  #closeQuietTraces(deadlines: Deadlines): TraceRecord[] {
    const closed: TraceRecord[] = [];
    for (const trace of this.#traces.values()) {
      if (trace.record.closed || !deadlines.hasPassed(deadlines.closeMs(trace.record))) continue;
      trace.update({ closed: true, unconsulted: this.host.context.grader().consults });
      // Going idle can end a trace, and so change grades. Closing a trace that had already ended cannot.
      if (!trace.record.ended) this.#graded = undefined;
      closed.push(trace.record);
    }
    return closed;
  }

  async #publish(deadlines: Deadlines, { changes, events }: PendingCommit, publishWith: PublishWith): Promise<void> {
    const { record } = this;
    const grader = this.host.context.grader();
    const traces = [...this.#traces.values()].filter((trace) => trace.record.movedTo === null);
    const stopWaiting = (): void => void Object.assign(record, newConversationState(), { verdicts: record.verdicts });
    if (this.#graded?.rules !== grader.rules) this.#graded = undefined;
    const grading = new Grading(record, traces, this.host);
    const { graded, isSetAside } = this.#graded ? { graded: this.#graded } : await grading.run(grader);
    if (!isSetAside) this.#graded = graded;
    if (!graded) return stopWaiting();
    try {
      const isConcerned = ({ traceId, verdicts }: TraceRecord): boolean =>
        graded.traces.has(traceId) || (verdicts.length > 0 && graded.absorbed?.includes(traceId) === true);
      const records = traces.map((trace) => trace.record).filter(isConcerned);
      let judgements: ReadonlyMap<string, Judgement> | undefined;
      const judgementOf = (findingId: string): Judgement | undefined => {
        judgements ??= this.host.context.judgementsIn?.(this.key);
        return judgements?.get(findingId);
      };
      const publication = publishWith({ conversation: record, traces: records, graded, deadlines, judgementOf });
      for (const trace of traces) trace.isUnsaved ||= publication.changedTraces.has(trace.record.traceId);
      for (const alert of publication.alerts) changes.alerts.push(alert);
      for (const evaluation of publication.evaluations) changes.evaluations.push(evaluation);
      for (const event of publication.events) events.push(event);
    } catch (error) {
      stopWaiting();
      grading.reportSetAside(error);
    }
  }

  /** Keeps either the facts or the grades, whichever the next update is likely to need. */
  #freeMemory(): void {
    const traces = [...this.#traces.values()];
    const isRunning = traces.some(({ record }) => !record.ended && !record.closed);
    if (isRunning && this.record.settlingSinceMs === null) this.#graded = undefined;
    if (this.#graded && traces.length === 1) traces[0]?.unloadIfDone();

    // A conversation that has outgrown its limits is graded without its oldest closed traces from now on.
    let newerBytes = 0;
    for (const [newer, trace] of traces.reverse().entries()) {
      const isExcess = newer >= MAX_TRACES || newerBytes > this.host.context.settings.maxMemoryBytes;
      newerBytes += trace.facts?.sizeBytes ?? 0;
      if (!trace.record.closed || !(isExcess || trace.facts?.emptied)) continue;
      trace.update({ letGo: true, unconsulted: false });
      this.record.overflowed = true;
      this.#graded = undefined;
    }
  }

  #save(deadlines: Deadlines, changes: ChangeLists): string[] {
    const { record } = this;
    const dropped: string[] = [];
    for (const [traceId, trace] of this.#traces) {
      const isLeaving = trace.record.movedTo !== null;
      if (isLeaving) {
        const handover = { verdicts: trace.record.verdicts, conversationVerdicts: record.verdicts };
        trace.update({ handover, verdicts: [] });
        record.verdicts = [];
      }
      if (trace.isUnsaved) changes.traces.push(trace.record);
      trace.isUnsaved = false;
      if ((isLeaving || trace.record.letGo) && this.#traces.delete(traceId)) dropped.push(traceId);
    }
    const traces = this.#records();
    record.wakeMs = deadlines.wakeMs(record, traces);
    const needsRow = traces.length > 0 && (record.summary !== null || record.wakeMs !== null);
    if (needsRow) {
      changes.conversations.push({
        record,
        unconsulted: traces.some((trace) => trace.closed && trace.unconsulted),
        outcome: gradeSetOf(flatMap([record, ...traces], (owner) => owner.verdicts)),
      });
    } else if (this.hasRow) {
      changes.removed.push(record.key);
    }
    this.hasRow = needsRow;
    return dropped;
  }
}
