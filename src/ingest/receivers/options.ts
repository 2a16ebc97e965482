import type { Logger } from 'pino';
import type { Intake } from '../../contracts/backend.js';
import type { AuthConfig, ReceiversConfig } from './config.js';
import type { RefusalReason } from './refusal.js';

export interface ReceiverOptions {
  readonly receivers: ReceiversConfig;
  readonly auth: AuthConfig;
  /** Where people reach this service, if the config says so. */
  readonly publicUrl?: string | undefined;
  /** TLS file paths are relative to this folder, or else to the working directory. */
  readonly baseDir?: string;
  readonly intake: Intake;
  readonly log: Logger;
  /** While this returns false, OTLP senders are told to retry. */
  isReady(): boolean;
  /** While this is true `/readyz` fails. Requests still go to the intake, which knows the cause and may have recovered. */
  isBroken?(): boolean;
  /** This is called once for each refused OTLP request. */
  onRefused(reason: RefusalReason): void;
}

/** How long a listener that is closing waits for the requests in flight. */
export const CLOSE_GRACE_MS = 5000;
