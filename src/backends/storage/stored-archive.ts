import { setImmediate } from 'node:timers/promises';
import { stringifyJson } from '../../../processors/json/text.js';
import type { AssemblySettings } from '../../../processors/model/settings.js';
import type { Trajectory } from '../../../processors/model/trajectory.js';
import { publishedView } from '../../../processors/publishing/state.js';
import { gradesByKind } from '../../../processors/views/trajectory-view.js';
import type { VerdictView } from '../../../processors/views/types.js';
import type {
  Archive,
  Cursor,
  Filter,
  GradeTally,
  ListEntry,
  RunTime,
  StoredTrajectory,
} from '../../contracts/archive.js';
import type { FindingList } from '../../contracts/findings.js';
import { bytesOf, type RequestStore } from '../../contracts/pieces.js';
import type { StoredConversation } from '../../contracts/records.js';
import { rebuild } from '../../pipeline/rebuild.js';
import { pacer } from '../../util/async.js';
import type { Catalog } from './catalog.js';
import type { SqlValue } from './database.js';
import { StoredFindingList } from './finding-list.js';

/** One query looks at no more index entries than this, and ingest gets to run between two queries. */
const WINDOW = 5000;
/** A list stops early once it holds about this much. */
const MAX_LIST_BYTES = 4 * 2 ** 20;
/** About what a verdict or a finding takes. */
const ITEM_BYTES = 400;
const FAR_FUTURE_MS = Number.MAX_SAFE_INTEGER;

const inWindow = (time: RunTime): string => `
  FROM conversations INDEXED BY conversations_by_${time}
  WHERE (${time}_ms, key) < (?1, ?2) AND (${time}_ms, key) >= (?3, ?4)
    AND (?5 IS NULL OR outcome_id IN (SELECT value FROM json_each(?5)))
    AND (?6 IS NULL OR service = ?6) AND (?7 IS NULL OR agent = ?7) AND (?8 IS NULL OR version = ?8)`;

type TallyRow = [
  startMs: number,
  gradeSetId: number,
  service: string | null,
  agent: string | null,
  version: string | null,
  number,
];

function viewsOf({ record, traces }: StoredConversation): VerdictView[] {
  const trajectoryId = record.summary?.id ?? record.key;
  return [record, ...traces].flatMap(({ verdicts }) => verdicts.map((each) => publishedView(each, trajectoryId)));
}

/** Reads trajectories from a catalog and its requests. */
export class StoredArchive implements Archive {
  readonly findings: FindingList;

  constructor(
    private readonly catalog: Catalog,
    private readonly requests: RequestStore,
    private readonly settings: AssemblySettings,
    /** Gives the attributes that the rules in force name. */
    private readonly attributes: () => readonly string[] = () => [],
  ) {
    this.findings = new StoredFindingList(catalog);
  }

  async get(id: string): Promise<StoredTrajectory | undefined> {
    const stored = this.#find(id);
    const source = { requests: this.requests, settings: this.settings, attributes: this.attributes() };
    const trajectory = stored && (await rebuild(stored, source));
    if (!trajectory) return undefined;
    const isPartial = stored.record.expired || stored.record.overflowed;
    return { trajectory, verdicts: isPartial ? renumbered(viewsOf(stored), trajectory) : viewsOf(stored) };
  }

  async sizeBytes(id: string): Promise<number> {
    return bytesOf(this.#find(id)?.traces.flatMap(({ pieces }) => pieces) ?? []);
  }

  async list(filter: Filter, limit: number, after?: Cursor): Promise<ListEntry[]> {
    const listed: ListEntry[] = [];
    const pace = pacer();
    const { time = 'start' } = filter;
    let listedBytes = 0;
    for await (const window of this.#windows(filter, after)) {
      const sql = `SELECT ${time}_ms, key ${inWindow(time)} ORDER BY ${time}_ms DESC, key DESC LIMIT ?9`;
      const rows = this.catalog.database.all<[number, string]>(sql, ...window, limit);
      for (const [atMs, key] of rows) {
        const stored = this.catalog.conversation(key);
        if (!stored?.record.summary) continue;
        const verdicts = viewsOf(stored);
        const kept = new Set(stored.traces.map((trace) => trace.traceId));
        const traceIds = stored.record.summary.trace_ids.filter((traceId) => kept.has(traceId));
        const summary = { ...stored.record.summary, trace_ids: traceIds, grades: gradesByKind(verdicts), verdicts };
        const entry = { summary, cursor: { atMs, key } };
        const items = verdicts.reduce((count, { findings }) => count + 1 + findings.length, 0);
        listedBytes += stringifyJson(stored.record.summary).length + ITEM_BYTES * items;
        if (listedBytes > MAX_LIST_BYTES) return [...listed, { ...entry, isCutAfter: true }];
        if (listed.push(entry) === limit) return listed;
        await pace();
      }
    }
    return listed;
  }

  async tally(filter: Filter, periodMs: number): Promise<GradeTally[]> {
    const { time = 'start' } = filter;
    const counters = new Map<string, GradeTally>();
    const gradesById = new Map<number, GradeTally['grades']>();
    for await (const window of this.#windows(filter)) {
      const sql = `SELECT ${time}_ms - ${time}_ms % ?9, outcome_id, service, agent, version, count(*) ${inWindow(time)} GROUP BY 1, 2, 3, 4, 5`;
      for (const row of this.catalog.database.all<TallyRow>(sql, ...window, periodMs)) {
        const [periodStartMs, gradeSetId, service, agent, version, count] = row;
        const grades = gradesById.get(gradeSetId) ?? this.catalog.gradeSets.gradesOf(gradeSetId);
        gradesById.set(gradeSetId, grades);
        const group = JSON.stringify(row.slice(0, -1));
        const trajectories = count + (counters.get(group)?.trajectories ?? 0);
        counters.set(group, { periodStartMs, service, agent, version, trajectories, grades });
      }
    }
    return [...counters.values()];
  }

  #find(id: string): StoredConversation | undefined {
    const key = this.catalog.keyOf(id);
    return key === undefined ? undefined : this.catalog.conversation(key);
  }

  /** The values of `inWindow` for each stretch of the index, newest first. */
  async *#windows(filter: Filter, after?: Cursor): AsyncGenerator<SqlValue[]> {
    const { service = null, agent = null, version = null, sinceMs = -FAR_FUTURE_MS, untilMs = FAR_FUTURE_MS } = filter;
    const gradeSets = this.catalog.gradeSets.matching(filter);
    if (gradeSets?.length === 0) return;
    const conditions = [gradeSets && JSON.stringify(gradeSets), service, agent, version];
    const { time = 'start' } = filter;
    const sql = `
      SELECT ${time}_ms, key FROM conversations INDEXED BY conversations_by_${time}
      WHERE (${time}_ms, key) < (?, ?) AND ${time}_ms >= ? ORDER BY ${time}_ms DESC, key DESC LIMIT 1 OFFSET ${WINDOW}`;
    let upper: [number, string] | undefined = after && after.atMs < untilMs ? [after.atMs, after.key] : [untilMs, ''];
    while (upper) {
      const lower: [number, string] | undefined = this.catalog.database.get(sql, ...upper, sinceMs);
      yield [...upper, ...(lower ?? [sinceMs, '']), ...conditions];
      upper = lower;
      await setImmediate();
    }
  }
}

/** Steps are numbered from the first that is still kept. So older findings need their new numbers. */
function renumbered(verdicts: readonly VerdictView[], { steps }: Trajectory): VerdictView[] {
  const bySpan = new Map(steps.map((step) => [`${step.traceId} ${step.spanId}`, step.index]));
  return verdicts.map((verdict) => ({
    ...verdict,
    findings: verdict.findings.map((finding) => ({
      ...finding,
      step: finding.span_id === null ? null : (bySpan.get(`${finding.trace_id} ${finding.span_id}`) ?? null),
    })),
  }));
}
