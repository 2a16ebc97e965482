/** The guard's three requests, as `instrumentation/guard/types.ts` gives them to users. */

import type { RecordAttributes } from './records.js';

/** Only a check needs the optional fields. A result or an approval may repeat them, to name its namespace. */
export interface CallReference {
  readonly conversation: string;
  readonly callId: string;
  readonly service?: string | undefined;
  readonly agent?: string | undefined;
  readonly version?: string | undefined;
  readonly environment?: string | undefined;
  readonly attributes?: RecordAttributes | undefined;
}

export interface Check extends CallReference {
  readonly tool: string;
  readonly args: unknown;
  readonly messages?: readonly { readonly role: 'user' | 'system'; readonly content: string }[] | undefined;
  readonly trace?: string | undefined;
}

export interface Result extends CallReference {
  readonly result?: unknown;
  readonly error?: unknown;
}

export interface Answer extends CallReference {
  readonly decision: 'approved' | 'denied';
  readonly approver?: string | undefined;
}
