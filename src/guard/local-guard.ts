/** A guard that decides for itself, wherever its history is kept. */

import type { Guard, GuardDecision } from '../../instrumentation/guard/types.js';
import { Decider, type Entry, type QuotaPort } from '../../processors/guard/decider.js';
import type { Trajectory } from '../../processors/model/trajectory.js';
import type { Setup } from '../loading/setup.js';
import { messageOf } from '../util/errors.js';
import { approvalOf, checkOf, resultOf } from './requests.js';

export interface HasEntry {
  readonly entry: Entry | undefined;
}

export type Change<T extends HasEntry> = (past: Trajectory | undefined, nowUs: number, quotas: QuotaPort) => T;

export interface Histories {
  /** A longer argument or result is not kept, and is a gap. */
  readonly maxValueLength: number;
  /** Runs `change` and keeps its entry, with no other change to the conversation or to a quota in between. */
  update<T extends HasEntry>(conversation: string, change: Change<T>): T | Promise<T>;
}

export function localGuard({ grader, assembly }: Setup, histories: Histories, service?: string): Guard {
  const decider = new Decider(grader, assembly);
  return {
    async check(request): Promise<GuardDecision> {
      try {
        const check = checkOf(request, histories.maxValueLength);
        const { decision, reason, findings } = await histories.update(check.conversation, (past, nowUs, quotas) =>
          decider.check(past, { ...check, service: check.service ?? service }, nowUs, quotas),
        );
        return { decision, reason, findings };
      } catch (error) {
        const reason = `This call was not run, because the guard could not check it: ${messageOf(error)}.`;
        return { decision: 'deny', reason, findings: [] };
      }
    },

    async result(request): Promise<void> {
      const result = resultOf(request, histories.maxValueLength);
      await histories.update(result.conversation, (past, nowUs) => ({ entry: decider.result(past, result, nowUs) }));
    },

    async approval(request): Promise<void> {
      const answer = approvalOf(request);
      await histories.update(answer.conversation, (past, nowUs) => ({ entry: decider.approval(past, answer, nowUs) }));
    },
  };
}
