/** The guard writes down each check, result and approval as a short span. These are their names and their values. */

export const GUARD_ACTIONS = ['deny', 'ask'] as const;
export const GUARD_DECISIONS = [...GUARD_ACTIONS, 'allow'] as const;

export type GuardAction = (typeof GUARD_ACTIONS)[number];
export type GuardDecision = (typeof GUARD_DECISIONS)[number];

export const GUARD_PREFIX = 'trailcheck.guard.';

export const RECORD_NAMES = {
  check: 'trailcheck.guard.check',
  result: 'trailcheck.guard.result',
  approval: 'trailcheck.guard.approval',
} as const;

export const RECORD_KEYS = {
  conversation: 'gen_ai.conversation.id',
  service: 'service.name',
  version: 'service.version',
  environment: 'deployment.environment.name',
  agent: 'gen_ai.agent.name',
  /** A sub-agent's check names the outermost agent by this attribute, since that agent's span comes last. */
  runAgent: 'trailcheck.run.agent',
  /** An agent may use a call id again, so the guard gives each call a key of its own. */
  call: 'trailcheck.guard.call',
  callId: 'trailcheck.guard.call_id',
  tool: 'trailcheck.guard.tool',
  args: 'trailcheck.guard.arguments',
  decision: 'trailcheck.guard.decision',
  findings: 'trailcheck.guard.findings',
  /** This lists only the messages that are new. It is absent if the check came without `messages`. */
  messages: 'trailcheck.guard.messages',
  /** The check named no trace of the agent's, so the record's trace id may be made up. */
  untraced: 'trailcheck.guard.untraced',
  result: 'trailcheck.guard.result',
  failed: 'trailcheck.guard.failed',
  error: 'trailcheck.guard.error',
  approver: 'trailcheck.guard.approver',
} as const;

/** A finding as a record holds it. It says enough of its rule to outlive that rule. */
export interface RecordedFinding {
  readonly ruleset: string;
  readonly rule: string;
  readonly message: string;
  readonly type: string;
  readonly severity: 'info' | 'warning' | 'critical';
  readonly scope: 'trace' | 'conversation';
  readonly path?: string | undefined;
  /** `step` is an identity of the step, since its index changes as spans arrive. */
  readonly source?: { readonly step: string; readonly quote: string | null } | undefined;
  readonly rule_labels?: Readonly<Record<string, string>> | undefined;
  readonly labels?: Readonly<Record<string, string>> | undefined;
}

/** A message that came with a check. `position` is its place among the user's and system messages. */
export interface RecordedMessage {
  readonly position: number;
  readonly role: 'user' | 'system';
  readonly text: string | null;
}

/** The rest of a record, such as its tool and arguments, is in the usual fields of its facts. */
export type RecordFacts =
  | {
      readonly kind: 'check';
      readonly call: string;
      readonly decision: GuardDecision;
      readonly isUntraced: boolean;
      readonly runAgent?: string | undefined;
      readonly findings: readonly RecordedFinding[];
      /** These are the new messages. The list is absent if the check came without any. */
      readonly messages: readonly RecordedMessage[] | undefined;
    }
  | { readonly kind: 'result'; readonly call: string }
  /** An approval that answers no `ask` has no call, and counts as any `trailcheck.approval` span does. */
  | { readonly kind: 'approval'; readonly call: string | undefined };
