/** Findings across all runs, and what people made of them. The field names of the records are in users' stores. */

import type { Mode, Scope, Severity } from '../../processors/model/verdict.js';
import type { Subject } from '../../processors/publishing/notices.js';
import type { OffendingCall } from '../../processors/publishing/offending-call.js';
import type { FindingView } from '../../processors/views/types.js';

export const JUDGEMENTS = ['confirmed', 'false_alarm', 'accepted'] as const;
/** `open` undoes the review before it. */
export const REVIEW_STATUSES = ['open', ...JUDGEMENTS] as const;
export const FINDING_STATUSES = [...REVIEW_STATUSES, 'retracted'] as const;

export type ReviewStatus = (typeof REVIEW_STATUSES)[number];
export type FindingStatus = (typeof FINDING_STATUSES)[number];

/** Its texts are masked. */
export interface Review {
  readonly status: ReviewStatus;
  readonly by: string;
  readonly note: string | null;
  /** An RFC 3339 time. */
  readonly at: string;
}

/** A finding as it was last published. All of it is masked. */
export interface FindingRecord {
  readonly view: FindingView;
  readonly ruleset: string;
  readonly rulesetHash: string;
  readonly mode: Mode;
  readonly rule: string;
  readonly severity: Severity;
  readonly scope: Scope;
  /** The key of its conversation. */
  readonly key: string;
  readonly subject: Subject;
  /** It is null if the finding has no step, or if its step could not be read. */
  readonly call: OffendingCall | null;
  /** When its step began; else when the span that it is about ended. */
  readonly atMs: number;
  readonly blocked: boolean;
  /** A `firing` alert went out. */
  readonly alerted: boolean;
  /** It is in its verdict. This is false once it has been retracted. */
  readonly holds: boolean;
  /** Every id that it has had, or could have had. Grading the same run again gives a finding with one of these ids. */
  readonly aliases: readonly string[];
}

export interface StoredFinding extends FindingRecord {
  /** That of its last review. If that is `open`, or there is none, this says whether it holds. That of an
   * approved call starts as `accepted`. */
  readonly status: FindingStatus;
  /** Oldest first. */
  readonly reviews: readonly Review[];
}

/** A finding matches if it meets every field that is set. Those of shadow sets match only `ruleset`, `ids` or `trajectory`. */
export interface FindingFilter {
  readonly ids?: readonly string[] | undefined;
  /** A conversation id, or the id of one of its traces. */
  readonly trajectory?: string | undefined;
  readonly status?: FindingStatus | undefined;
  readonly ruleset?: string | undefined;
  readonly rule?: string | undefined;
  readonly severity?: Severity | undefined;
  readonly tool?: string | undefined;
  readonly blocked?: true | undefined;
  /** Each is `KEY:VALUE`. */
  readonly labels?: readonly string[] | undefined;
  readonly service?: string | undefined;
  readonly agent?: string | undefined;
  readonly version?: string | undefined;
  readonly sinceMs?: number | undefined;
  readonly untilMs?: number | undefined;
}

/** A place in the list of findings, which is sorted by these two fields, descending. */
export interface FindingCursor {
  readonly atMs: number;
  readonly id: string;
}

export interface FindingPage {
  readonly findings: readonly StoredFinding[];
  /** How many match the filter, on all pages. */
  readonly total: number;
  readonly next: FindingCursor | null;
}

/** How many matching findings have just these values. Several tallies may share them: add those up. */
export interface FindingTally {
  readonly ruleset: string;
  readonly rule: string;
  readonly severity: Severity;
  readonly tool: string | null;
  readonly service: string | null;
  readonly agent: string | null;
  readonly version: string | null;
  readonly status: FindingStatus;
  readonly findings: number;
  readonly latestMs: number;
}

/** Neither call takes longer as findings are added, unless the filter has several labels. */
export interface FindingList {
  /** Newest first. */
  page(filter: FindingFilter, limit: number, after?: FindingCursor): Promise<FindingPage>;
  tally(filter: FindingFilter): Promise<FindingTally[]>;
}

export type ReviewResult =
  | { readonly findings: readonly StoredFinding[] }
  /** No finding has these ids, so nothing has changed. */
  | { readonly unknownIds: readonly string[] };

/** Resolves once the review is durable. Rejects with `Overloaded` if that is not sure: it has then changed all or none. */
export type Reviewer = (ids: readonly string[], review: Omit<Review, 'at'>) => Promise<ReviewResult>;
