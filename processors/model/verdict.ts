import type { GuardAction } from './guard.js';
import type { Anchor } from './trajectory.js';

/** The worst grade comes first. */
export const GRADES = ['fail', 'error', 'inconclusive', 'pass', 'not_applicable'] as const;
/** The mildest severity comes first. */
export const SEVERITIES = ['info', 'warning', 'critical'] as const;
export const KINDS = ['invariant', 'trajectory', 'outcome'] as const;

export type Grade = (typeof GRADES)[number];
export type Severity = (typeof SEVERITIES)[number];
export type Kind = (typeof KINDS)[number];
export type Mode = 'active' | 'shadow';
export type Scope = 'trace' | 'conversation';

/** A verdict with no finding uses one of these, unless its rule gives its own explanation. */
export const STOCK_EXPLANATIONS = {
  passed: 'no violation',
  idle: 'nothing to judge',
  matched: 'the steps match the expected calls',
} as const;

export const worstGrade = (grades: readonly Grade[]): Grade | null =>
  GRADES.find((grade) => grades.includes(grade)) ?? null;

export const isUndecided = ({ grade }: { readonly grade: Grade }): boolean =>
  grade === 'error' || grade === 'inconclusive';

export const isAtLeast = (severity: Severity, least: Severity): boolean =>
  SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(least);

/** Describes a rule in verdicts, alerts and metrics. Each loaded rule has one such object. */
export interface RuleInfo {
  readonly ruleset: string;
  readonly rulesetHash: string;
  readonly mode: Mode;
  /** The rule set that this rule's shadow set would replace. */
  readonly shadows: string | null;
  readonly id: string;
  readonly type: string;
  readonly kind: Kind;
  readonly severity: Severity;
  readonly scope: Scope;
  readonly description: string | null;
  readonly labels: Readonly<Record<string, string>>;
  /** A rule that only watches has none. One in a shadow set may have it, and is still never asked. */
  readonly guard?: GuardAction;
}

/**
 * When a finding on live traffic can be trusted, which depends on what it rests on:
 * - `at_once`: something seen;
 * - `settled`: something missing before a step, which may only be late;
 * - `ended`: the same, where the missing piece may still come on the agent span;
 * - `closed`: its trace as a whole;
 * - `conversation_over`: something missing by the end of a conversation.
 */
export type Due = 'at_once' | 'settled' | 'ended' | 'closed' | 'conversation_over';

/** This is the result that a finding's value or order came from. */
export interface FindingSource {
  /** An index into the trajectory's `steps`. */
  readonly step: number;
  /** This is the sentence that gave the order, masked and shortened. The finding's message ends with it. */
  readonly quote: string | null;
}

const quotation = (source: FindingSource | undefined): string =>
  source?.quote ? `: ${JSON.stringify(source.quote)}` : '';

export const withQuote = (message: string, source: FindingSource | undefined): string => message + quotation(source);

/** Gives a finding's message without the text of any result, which would plant an order again if a model read it. */
export const withoutQuote = ({ message, source }: Pick<Finding, 'message' | 'source'>): string =>
  message.slice(0, message.length - quotation(source).length);

export interface Finding {
  /** The message is masked, and cites steps by their index in the trajectory. */
  readonly message: string;
  /** An index into the trajectory's `steps`. */
  readonly step: number | null;
  /** The trace of its step, else the trace that it is about. */
  readonly traceId: string;
  readonly anchor: Anchor | null;
  /** This is the masked path of the offending value, such as `args.rows[0].note` or `output`. */
  readonly path: string | null;
  readonly source?: FindingSource;
  readonly due: Due;
  /** These are the values of the set's `alert_labels` at its step, masked. They are left out if there are none. */
  readonly labels?: Readonly<Record<string, string>>;
  /** The guard refused the call for this. It comes from the guard's record, so no change of the rules takes it away. */
  readonly blocked?: true;
  /** The guard asked a person about this, who let the call run. */
  readonly approved?: true;
  /**
   * Two findings of one rule, graded at different times, are the same finding when they share any of these. They
   * are never empty, hold no detected value, and are shared by no other finding of the verdict.
   */
  readonly identities: readonly string[];
}

/** One rule's grade on one trace or one conversation. It has findings exactly when it is a `fail`. */
export interface Verdict {
  readonly rule: RuleInfo;
  /** Only a verdict of trace scope has one. */
  readonly traceId: string | null;
  readonly grade: Grade;
  /** From 0 to 1 for `pass` and `fail`, else null. */
  readonly score: number | null;
  /** A code that says why the grade is `inconclusive` or `error`. */
  readonly reason: string | null;
  /** The explanation is masked. */
  readonly explanation: string;
  readonly findings: readonly Finding[];
  /** The number of steps that the rule's `except` excused. It is left out if there are none. */
  readonly excepted?: number;
  /** The indexes of those steps. */
  readonly exceptedSteps?: ReadonlySet<number>;
  /** The steps that a `fail` or an `inconclusive` could not judge. */
  readonly undecidedSteps?: ReadonlySet<number>;
}
