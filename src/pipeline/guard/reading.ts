/** Reads a conversation for the guard, as the live grader has it now. */

import type { Grader } from '../../../processors/grading/grader.js';
import type { Trajectory } from '../../../processors/model/trajectory.js';
import { assemble } from '../../../processors/trajectory/assemble.js';
import type { LiveContext } from '../../contracts/partition.js';
import type { Need } from '../live/catch-up.js';
import type { Conversation } from '../live/conversation.js';
import type { LiveView } from '../live/live-grader.js';
import { cutTraceIds, trajectoryOf } from '../rebuild.js';

/** The conversation cannot be graded, so nothing can be decided in it. */
export class SetAside extends Error {
  constructor() {
    super('the conversation was set aside, because grading it broke or kept ending the process');
  }
}

export interface Reading {
  /** These are the rules that it was read for. */
  readonly grader: Grader;
  /** This is undefined if the conversation is new. */
  readonly trajectory: Trajectory | undefined;
  /** The trace that was named belongs to another conversation. */
  readonly isTraceTaken: boolean;
}

/** Gives a trace that another node of a cluster has, with the key of its conversation there. */
export type TraceElsewhere = (traceId: string) => Pick<Conversation, 'key' | 'load'> | undefined;

/** Passes the conversation to `use`. Throws `SetAside` if either step breaks, and what the store throws as it is. */
export function readConversation<T>(
  { conversations }: LiveView,
  { key, traceId }: Need,
  context: LiveContext,
  use: (reading: Reading) => T,
  elsewhere?: TraceElsewhere,
): Promise<T> {
  const { crashLog, settings, log } = context;
  const grader = context.grader();
  const conversation = conversations.get(key);
  const isHere = traceId === undefined || conversation.traces.some((trace) => trace.traceId === traceId);
  const home = isHere ? conversation : (elsewhere?.(traceId) ?? conversations.ofTrace(traceId));
  // A trace that no span has named a conversation for is about to join this one, by the check's record.
  const members = !isHere && [traceId, key].includes(home.key) ? [conversation, home] : [conversation];
  if (members.some((member) => crashLog.standing(member.key) === 'set_aside')) throw new SetAside();

  return crashLog.during('grading', key, async () => {
    const traces = (await Promise.all(members.map((member) => member.load(grader)))).flat();
    try {
      const { losses } = conversation;
      // A conversation that has lost all of its spans must not pass for a new one.
      const hasLost = losses.expired || losses.overflowed || cutTraceIds(traces).length > 0;
      const trajectory =
        trajectoryOf(losses, traces, settings) ?? (hasLost ? assemble([], settings, { expired: true }) : undefined);
      return use({ grader, trajectory, isTraceTaken: !members.includes(home) });
    } catch (cause) {
      log.error({ err: cause, trace_id: traceId }, 'the guard cannot read a conversation');
      throw new SetAside();
    }
  });
}
