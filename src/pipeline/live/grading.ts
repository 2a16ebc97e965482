/** Grades one conversation that is in memory. One that breaks grading is set aside, so that it cannot stop the others. */

import type { LRUCache } from 'lru-cache';
import { outlineOf } from '../../../processors/grading/blind-spots.js';
import type { Grader } from '../../../processors/grading/grader.js';
import { type GradedRun, gradeForPublishing } from '../../../processors/publishing/graded.js';
import { setAsideForPublishing } from '../../../processors/publishing/set-aside.js';
import type { LiveContext } from '../../contracts/partition.js';
import { type ConversationRecord, isConversationKey } from '../../contracts/records.js';
import { LedgerError, type LiveQuotas } from '../quotas/live-quotas.js';
import { absorbedTraceIds, cutTraceIds, type LoadedTrace, trajectoryOf } from '../rebuild.js';
import type { LiveTrace } from './trace.js';

export interface GradingHost {
  readonly context: LiveContext;
  readonly quotas: Pick<LiveQuotas, 'enter'>;
  /** By key, so that a conversation is counted once however often it is updated or loaded. */
  readonly reportedAsSetAside: LRUCache<string, true>;
}

interface GradingResult {
  /** This is undefined if no trace shows an agent at work. */
  readonly graded: GradedRun | undefined;
  readonly isSetAside?: boolean;
}

export class Grading {
  constructor(
    private readonly record: ConversationRecord,
    private readonly traces: readonly LiveTrace[],
    private readonly host: GradingHost,
  ) {}

  /** It also brings the summary and the start in `record` up to date. */
  async run(grader: Grader): Promise<GradingResult> {
    const { key } = this.record;
    const { crashLog } = this.host.context;
    const setAside = (cause: unknown): GradingResult => ({ graded: this.#setAside(grader, cause), isSetAside: true });
    if (crashLog.standing(key) === 'set_aside') {
      return setAside(new Error('the process kept ending while it was being graded'));
    }
    return crashLog.during('grading', key, async () => {
      // A failure to read the store is not this conversation's fault, so it never sets it aside.
      const loaded: LoadedTrace[] = [];
      for (const trace of this.traces) loaded.push(await trace.load(grader));
      try {
        return { graded: this.#grade(loaded, grader) };
      } catch (error) {
        if (error instanceof LedgerError) throw error.cause;
        return setAside(error);
      }
    });
  }

  reportSetAside(cause: unknown): void {
    const { key } = this.record;
    if (this.host.reportedAsSetAside.has(key)) return;
    this.host.reportedAsSetAside.set(key, true);
    const { counters, log } = this.host.context;
    counters.setAside();
    log.error({ err: cause, trace_ids: idsOf(this.traces.slice(-10)) }, 'set aside a conversation that broke grading');
  }

  #grade(traces: readonly LoadedTrace[], grader: Grader): GradedRun | undefined {
    const { record } = this;
    const trajectory = trajectoryOf(record, traces, this.host.context.settings);
    if (!trajectory) return undefined;
    const byId = new Map(this.traces.map((trace) => [trace.record.traceId, trace]));
    for (const trace of trajectory.traces) (byId.get(trace.traceId) as LiveTrace).outline = outlineOf(trace);
    const standings =
      grader.quotas.length > 0 ? this.host.quotas.enter(grader, record.key, trajectory, traces) : undefined;
    const missing = {
      wholeTraces: record.expired,
      cut: cutTraceIds(traces),
      absorbed: absorbedTraceIds(traces, trajectory),
    };
    const graded = gradeForPublishing(trajectory, grader, missing, standings);
    record.summary = graded.summary;
    record.startMs = Math.floor(graded.startMs ?? traces[0]?.record.lastSpanMs ?? 0);
    return graded;
  }

  #setAside(grader: Grader, cause: unknown): GradedRun | undefined {
    const { record } = this;
    this.reportSetAside(cause);
    // Only a trace that can be graded has a time for its last span.
    const gradable = this.traces.filter((trace) => trace.record.lastSpanMs > 0);
    const [first] = gradable;
    if (!first) return undefined;
    const facts = gradable.find((trace) => trace.facts)?.facts;
    const run = {
      id: facts?.conversationId ?? record.summary?.id ?? first.record.traceId,
      hasConversationId: isConversationKey(record.key),
      service: facts?.service ?? null,
      summary: record.summary,
      traceIds: idsOf(gradable),
      ungradedTraceIds: idsOf(gradable.filter((trace) => trace.isUnsaved || !trace.record.closed)),
      atMs: this.host.context.wallMs(),
    };
    const graded = setAsideForPublishing(run, grader);
    record.summary = graded.summary;
    record.startMs ||= run.atMs;
    return graded;
  }
}

const idsOf = (traces: readonly LiveTrace[]): string[] => traces.map((trace) => trace.record.traceId);
