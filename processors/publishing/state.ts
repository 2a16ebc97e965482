/**
 * What has been published about one conversation. It is plain JSON, stored with the notices that it
 * accounts for, so that a restart neither repeats nor forgets one. Changing a shape here needs a store migration.
 */

import type { Severity } from '../model/verdict.js';
import type { FindingView, VerdictView } from '../views/types.js';
import { headingView, type VerdictHeading } from '../views/verdict-view.js';
import type { Parent, Subject } from './notices.js';
import type { OffendingCall } from './offending-call.js';

export interface PublishedFinding {
  readonly view: FindingView;
  readonly identities: readonly string[];
  readonly parent: Parent;
  /** A `firing` alert went out, so a retraction must follow if the finding stops holding. */
  readonly alerted: boolean;
  /** That of its trace. A finding that format 3 or an earlier one stored has neither this nor `call`. */
  readonly subject?: Subject;
  readonly call?: OffendingCall;
  /** An earlier form of its rule set raised it, and the present one has not found it again. */
  readonly inherited?: true;
  /** The severity with which it alerted, if its rule has been given another since. */
  readonly alertSeverity?: Severity;
}

export type FindingSetting = Pick<PublishedFinding, 'parent' | 'subject' | 'call'>;

export interface PublishedVerdict {
  readonly verdict: VerdictHeading;
  readonly findings: readonly PublishedFinding[];
  /** It has been through a close, and so is in the verdict counts. */
  readonly counted: boolean;
  /** It came from a rule that does I/O, so grading again does not replace it. */
  readonly consulted?: true;
  /** Findings came or went with a trace that changed conversation, and no revision says so yet. */
  readonly shifted?: true;
}

export interface TraceState {
  readonly traceId: string;
  /** When its latest new span arrived. */
  lastSpanMs: number;
  ended: boolean;
  closed: boolean;
  /** Whether its verdict span has been sent, and is still up to date. */
  verdictSpan: 'unsent' | 'sent' | 'outdated';
  /** The steps that have been counted as tool calls, by a hash of an identity. Older rows have none. */
  countedSteps?: readonly number[] | undefined;
  /** The verdicts of trace scope. */
  verdicts: readonly PublishedVerdict[];
}

export interface ConversationState {
  /** The verdicts of conversation scope. */
  verdicts: readonly PublishedVerdict[];
  /** Findings that are held back in case a span is merely late, each with the time when it was first seen. */
  waiting: readonly (readonly [identity: string, sinceMs: number])[];
  /** The earliest of those times among the findings that wait for nothing but `settle`. */
  settlingSinceMs: number | null;
  /** Something waits for the conversation to be over: a rule that will then fail, or a pending step to be counted. */
  awaitsEnd: boolean;
}

export const newTraceState = (traceId: string): TraceState => ({
  traceId,
  lastSpanMs: 0,
  ended: false,
  closed: true,
  verdictSpan: 'unsent',
  countedSteps: undefined,
  verdicts: [],
});

export const newConversationState = (): ConversationState => ({
  verdicts: [],
  waiting: [],
  settlingSinceMs: null,
  awaitsEnd: false,
});

export const publishedView = ({ verdict, findings }: PublishedVerdict, trajectoryId: string): VerdictView =>
  headingView(
    verdict,
    findings.map((finding) => finding.view),
    trajectoryId,
  );

export const ruleKey = (ruleset: string, rule: string): string => `${ruleset}\0${rule}`;

export const byRule = (verdicts: readonly PublishedVerdict[]): Map<string, PublishedVerdict> =>
  new Map(verdicts.map((each) => [ruleKey(each.verdict.ruleset, each.verdict.rule), each]));
