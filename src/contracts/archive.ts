/** Stored traffic, as the API, the page, `replay` and `compare` read it. The embedded store and the cluster each provide it. */

import type { Trajectory } from '../../processors/model/trajectory.js';
import type { Grade, Kind, Mode } from '../../processors/model/verdict.js';
import type { Alert } from '../../processors/publishing/notices.js';
import type { SummaryView, VerdictView } from '../../processors/views/types.js';
import type { FindingList, Reviewer } from './findings.js';

/** A trajectory's `end` is that of its latest span, so it moves on for as long as the conversation does. */
export const RUN_TIMES = ['start', 'end'] as const;
export type RunTime = (typeof RUN_TIMES)[number];

/** A trajectory matches if it meets every field that is set. Times are epoch milliseconds. */
export interface Filter {
  /** Which of a trajectory's times is bounded, sorted by and counted in periods. The default is its start. */
  readonly time?: RunTime;
  /** With `rule`, a grade which that rule gave; alone, a grade which any active rule gave. */
  readonly grade?: Grade;
  /** Like `grade`, but it must be the worst that those rules gave. Alone, that is the trajectory's own grade. */
  readonly worstGrade?: Grade;
  readonly rule?: string;
  readonly ruleset?: string;
  readonly service?: string;
  readonly agent?: string;
  readonly version?: string;
  readonly sinceMs?: number;
  readonly untilMs?: number;
}

/** A place in the list of trajectories, which is sorted by these two fields, descending. */
export interface Cursor {
  readonly atMs: number;
  readonly key: string;
}

export interface ListEntry {
  /** Masked, with `input` and `output` shortened. Its first trace id always finds it again; a masked id may not. */
  readonly summary: SummaryView;
  readonly cursor: Cursor;
  /** The list stops at this entry because it has grown large, and there may be more. */
  readonly isCutAfter?: true;
}

export interface StoredTrajectory {
  /** It is not masked. */
  readonly trajectory: Trajectory;
  /** The verdicts that have been published so far. */
  readonly verdicts: readonly VerdictView[];
}

/** How many trajectories of one period and one agent got just these grades. */
export interface GradeTally {
  readonly periodStartMs: number;
  readonly service: string | null;
  readonly agent: string | null;
  readonly version: string | null;
  readonly trajectories: number;
  /** Each rule's worst grade on the trajectory. */
  readonly grades: readonly { ruleset: string; rule: string; kind: Kind; mode: Mode; grade: Grade }[];
}

/** No call blocks ingest, however much is stored. */
export interface Archive {
  readonly findings: FindingList;
  /** `id` is a conversation id or a trace id. */
  get(id: string): Promise<StoredTrajectory | undefined>;
  /** How many bytes the spans take that `get` would read; 0 if there are none. */
  sizeBytes(id: string): Promise<number>;
  /** Newest first. Fewer than `limit` means that there are no more, unless the last has `isCutAfter`. */
  list(filter: Filter, limit: number, after?: Cursor): Promise<ListEntry[]>;
  /** Several entries may share a period, an agent and grades: add them up. */
  tally(filter: Filter, periodMs: number): Promise<GradeTally[]>;
}

export type ArchiveEvent =
  | { readonly type: 'alert'; readonly alert: Alert }
  /** Stored trajectories changed. One event may stand for several changes. */
  | { readonly type: 'stored' };

/** The archive of a running service. */
export interface LiveArchive extends Archive {
  /** Returns the function that ends the watch. */
  watch(listener: (event: ArchiveEvent) => void): () => void;
  /** Erases a conversation, raw bytes included. False if there is none by that id. */
  erase(id: string): Promise<boolean>;
  readonly review: Reviewer;
}
