import type { Verdict } from '../../../processors/model/verdict.js';
import { setAsideVerdicts } from '../../../processors/publishing/set-aside.js';
import type { LiveContext, PartitionStore } from '../../contracts/partition.js';
import { rebuild } from '../rebuild.js';
import type { ConsultResult } from './conversation.js';

const MAX_CONCURRENT = 32;

/**
 * Runs the rules that do I/O on traces that have closed, without holding up the other rules. The queue itself is a flag
 * on each stored conversation, so it takes no memory and survives a restart.
 */
export class ConsultQueue {
  readonly #running = new Set<string>();

  constructor(
    private readonly store: PartitionStore,
    private readonly context: LiveContext,
    private readonly onResult: (key: string, result: ConsultResult) => Promise<void>,
  ) {}

  /** One that may have ended the process runs alone, so that another crash counts against no other. */
  startSome(): void {
    const isSuspect = (key: string): boolean => this.context.crashLog.standing(key) === 'suspect';
    for (const key of this.store.unconsulted(MAX_CONCURRENT)) {
      if (this.#running.size >= MAX_CONCURRENT || this.#running.has(key)) continue;
      if (this.#running.size > 0 && [key, ...this.#running].some(isSuspect)) return;
      this.#running.add(key);
      void this.#consult(key).finally(() => this.#running.delete(key));
    }
  }

  async #consult(key: string): Promise<void> {
    const { counters, crashLog, log } = this.context;
    const traces = new Map<string, number>();
    let verdicts: readonly Verdict[] = [];
    try {
      const [stored] = this.store.conversations([key]);
      const grader = this.context.grader();
      const source = { requests: this.store.requests, settings: this.context.settings, attributes: grader.attributes };
      for (const trace of stored?.traces ?? []) {
        if (trace.closed && trace.unconsulted) traces.set(trace.traceId, trace.lastSpanMs);
      }
      // A reload may have removed these rules. The queue must still drain, or rules added much later would be given it.
      if (stored && grader.consults && crashLog.standing(key) === 'set_aside') {
        verdicts = setAsideVerdicts(grader.rules, [...traces.keys()]);
      } else if (stored && grader.consults) {
        verdicts = await crashLog.during('consulting', key, async () => {
          const trajectory = await rebuild(stored, source);
          return trajectory ? grader.consult(trajectory, grader.grade(trajectory), new Set(traces.keys())) : [];
        });
      }
    } catch (error) {
      counters.setAside();
      log.error({ err: error, trace_ids: [...traces.keys()] }, 'set aside a conversation that broke consulting');
    }
    await this.onResult(key, { verdicts, traces });
  }
}
