/** What an agent asks a guard. The guard in process, the service and the wrappers all speak this. */

/** Where a call comes from. With a result or an approval, this only tells apart tenants that use the same ids. */
export interface GuardSource {
  readonly service?: string | undefined;
  readonly agent?: string | undefined;
  readonly version?: string | undefined;
  readonly environment?: string | undefined;
  /** These are read as the attributes of the call's span are, such as `tenant.id` or `trailcheck.tool.effect`. */
  readonly attributes?: Readonly<Record<string, string | number | boolean>> | undefined;
}

interface CallReference extends GuardSource {
  readonly conversation: string;
  readonly callId: string;
}

export interface GuardMessage {
  readonly role: 'user' | 'system';
  readonly content: string;
}

export interface GuardCheck extends CallReference {
  readonly tool: string;
  readonly args: unknown;
  /** These are the user's and system messages so far. They are matched by position with those of earlier checks. */
  readonly messages?: readonly GuardMessage[] | undefined;
  /** Says which request this is, for rules of trace scope. The wrappers give the OpenTelemetry trace id. */
  readonly trace?: string | undefined;
}

export interface GuardResult extends CallReference {
  readonly result?: unknown;
  /** The call failed, with this error or message. Null means that it did not. */
  readonly error?: unknown;
}

export interface GuardApproval extends CallReference {
  readonly decision: 'approved' | 'denied';
  readonly approver?: string | undefined;
}

export interface GuardFinding {
  readonly ruleset: string;
  readonly rule: string;
  readonly message: string;
}

export interface GuardDecision {
  readonly decision: 'allow' | 'ask' | 'deny';
  /** The reason is written for the model, and is null when the call is allowed. */
  readonly reason: string | null;
  readonly findings: readonly GuardFinding[];
}

export interface Guard {
  /** Asks whether a call may run. From then on an allowed call counts against others. */
  check(call: GuardCheck): Promise<GuardDecision>;
  /** Says how an allowed call ended. */
  result(outcome: GuardResult): Promise<void>;
  /** Answers an `ask`. Check the call again afterwards, since the other rules are asked again. */
  approval(answer: GuardApproval): Promise<void>;
}
