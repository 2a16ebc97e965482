/**
 * Fills in the findings table of a store that an earlier format wrote. It goes through the conversations in the order
 * of their keys, and saves its place with each, so it may be killed at any time. It runs beside live grading.
 */

import type { Step, Trajectory } from '../../../processors/model/trajectory.js';
import { subjectIn, subjectOf } from '../../../processors/publishing/graded.js';
import { offendingCall } from '../../../processors/publishing/offending-call.js';
import type { PublishedFinding, PublishedVerdict } from '../../../processors/publishing/state.js';
import type { LiveContext } from '../../contracts/partition.js';
import { bytesOf, type RequestStore } from '../../contracts/pieces.js';
import type { StoredConversation } from '../../contracts/records.js';
import { rebuild } from '../../pipeline/rebuild.js';
import { pacer, sleep } from '../../util/async.js';
import { messageOf } from '../../util/errors.js';
import type { Catalog } from './catalog.js';
import type { Database } from './database.js';
import { KeyValues } from './key-values.js';

const CONVERSATIONS_PER_QUERY = 500;
const RETRY_MS = 5000;

/** Only a published finding has the key `identities`. */
const NEXT_CONVERSATIONS = `
  SELECT key, instr(record, '"identities"')
    OR EXISTS (SELECT 1 FROM traces WHERE traces.key = conversations.key AND instr(traces.record, '"identities"'))
  FROM conversations WHERE key > ? ORDER BY key LIMIT ${CONVERSATIONS_PER_QUERY}`;

type Context = Pick<LiveContext, 'settings' | 'grader' | 'log'>;

/** Under the name `backfill`, this has the key of the last conversation that is done. It has nothing once all are. */
const progressIn = (database: Database): KeyValues<string> => new KeyValues(database, 'findings');

export const isBackfilling = (database: Database): boolean => progressIn(database).get('backfill') !== undefined;

/** Steps are numbered from the first that is still kept, so the span says more than the number. */
function stepOf({ view }: PublishedFinding, { steps }: Trajectory): Step | undefined {
  if (view.step === null) return undefined;
  const fits = (step: Step | undefined): boolean =>
    step?.traceId === view.trace_id && (step.anchor?.spanId ?? null) === view.span_id;
  return fits(steps[view.step]) ? steps[view.step] : steps.find(fits);
}

class Backfill {
  readonly #progress: KeyValues<string>;

  constructor(
    private readonly catalog: Catalog,
    private readonly requests: RequestStore,
    private readonly context: Context,
  ) {
    this.#progress = progressIn(catalog.database);
  }

  async run(stop: AbortSignal): Promise<void> {
    const pace = pacer();
    for (let after = this.#progress.get('backfill'); after !== undefined; ) {
      const rows = this.catalog.database.all<[string, number]>(NEXT_CONVERSATIONS, after);
      for (const [key, hasFindings] of rows) {
        if (hasFindings) await this.#fill(key);
        await pace();
        if (stop.aborted) return;
      }
      after = rows.at(-1)?.[0];
      if (after === undefined) this.#progress.delete('backfill');
      else this.#progress.set('backfill', after);
    }
  }

  async #fill(key: string): Promise<void> {
    const { catalog } = this;
    const trajectory = await this.#trajectoryOf(catalog.conversation(key));
    // It may have been graded again, or erased, while its spans were being read.
    const { record } = catalog.conversation(key) ?? {};
    if (!record?.summary) return;
    const { masker } = this.context.grader();
    const whole = subjectIn(record.summary);
    const described = (finding: PublishedFinding): PublishedFinding => {
      if (finding.subject || !trajectory) return finding;
      const trace = trajectory.traces.find(({ traceId }) => traceId === finding.view.trace_id);
      const step = stepOf(finding, trajectory);
      const subject = trace ? subjectOf(trace, trajectory, whole, masker) : whole;
      return { ...finding, subject, ...(step && { call: offendingCall(step, trajectory, masker) }) };
    };
    const withCalls = <T extends { readonly verdicts: readonly PublishedVerdict[] }>(owner: T): T => ({
      ...owner,
      verdicts: owner.verdicts.map((each) => ({ ...each, findings: each.findings.map(described) })),
    });
    const traces = catalog.everyTraceOf(key).filter(({ movedTo }) => movedTo === null);
    catalog.database.transaction(() => {
      catalog.findings.update({ conversations: [withCalls(record)], traces: traces.map(withCalls), removed: [] });
      this.#progress.set('backfill', key);
    });
  }

  /** A run that is too large, or that broke grading, is not read again. Its findings are listed without their calls. */
  async #trajectoryOf(stored: StoredConversation | undefined): Promise<Trajectory | undefined> {
    const { settings, grader } = this.context;
    if (!stored || bytesOf(stored.traces.flatMap(({ pieces }) => pieces)) > settings.maxMemoryBytes) return undefined;
    const verdicts = [stored.record, ...stored.traces].flatMap((owner) => owner.verdicts);
    if (verdicts.some(({ verdict }) => verdict.reason === 'set_aside')) return undefined;
    return rebuild(stored, { requests: this.requests, settings, attributes: grader().attributes }).catch(
      () => undefined,
    );
  }
}

/** Resolves once the table is complete, or `stop` is aborted. While the store cannot be written, it keeps trying. */
export async function backfillFindings(
  catalog: Catalog,
  requests: RequestStore,
  context: Context,
  stop: AbortSignal,
): Promise<void> {
  if (!isBackfilling(catalog.database)) return;
  context.log.info('listing the findings of the runs that an earlier version stored');
  do {
    try {
      await new Backfill(catalog, requests, context).run(stop);
      if (!stop.aborted) context.log.info('the findings of all stored runs are listed');
      return;
    } catch (error) {
      context.log.error(`cannot list the findings of stored runs, and will try again: ${messageOf(error)}`);
    }
  } while (await sleep(RETRY_MS, stop));
}
