import { z } from 'zod';
import type { Gap, Step } from '../model/trajectory.js';
import { findLastIndexSorted, getOrCreate } from '../util/lists.js';
import { durationMs } from '../util/units.js';
import { defineRule, type Evidence } from './define.js';
import { isUnknown, missingBefore, type Truth, undecided, unreadable } from './observations.js';
import { oneOrMore } from './options.js';
import { adviceOn, gapsIgnoredBy } from './order/advice.js';
import { type Coverage, coverageOf, type Uncovered } from './order/coverage.js';
import { same, upTo } from './order/join-key.js';
import { unknownOrder } from './order/moments.js';
import type { Requirement } from './order/prerequisites.js';
import { recordedApprovals } from './order/recorded-approvals.js';
import { type Pattern, pattern } from './pattern.js';
import { callsThatRan, judgeEach, okCalls } from './selector.js';

const approver = z.union([
  z.string().pipe(z.literal('recorded')),
  z.strictObject({ call: okCalls, same, up_to: upTo, once: z.boolean().default(false), within: durationMs.optional() }),
  z.strictObject({ user_says: pattern }),
]);

/** These gaps can hide a user's message. A lost step cannot. */
const HIDING_MESSAGES: readonly Gap[] = ['missing_traces', 'overflow'];
const NO_MESSAGE = unreadable('not_captured', "the user's message");

function userSays(consent: Pattern, evidence: Evidence): Coverage {
  const messages = evidence.messages.filter(({ role }) => role === 'user');
  const withMessage = new Set(messages.map(({ traceId }) => traceId));
  const truths = new Map<number, Truth>();
  const lastBefore = (step: Step): number =>
    findLastIndexSorted(messages, (each) => evidence.order(each, step) === 'before');
  const consents = (position: number): Truth => {
    const text = messages[position]?.text;
    return getOrCreate(truths, position, () => (text === null ? NO_MESSAGE : text !== undefined && consent.test(text)));
  };
  let changes: readonly number[] | undefined;
  /** Whether the messages from `first` to `last` give one answer, so that it does not matter which was the latest. */
  const agree = (first: number, last: number): boolean => {
    changes ??= [...messages.keys()].filter((position) => consents(position) !== consents(position - 1));
    return (changes[findLastIndexSorted(changes, (position) => position <= last)] ?? first) <= first;
  };
  return {
    covers(step: Step): Truth {
      // Each trace is a request, so a trace with no user message has lost it. Only a resumed call needs no new one.
      if (!withMessage.has(step.traceId) && !(step.paused && messages.length > 0) && !step.guard?.knowsMessages) {
        return evidence.hasEnded(step.traceId) ? NO_MESSAGE : { ...NO_MESSAGE, reason: 'no_end' };
      }
      const sure = lastBefore(step);
      const possible = findLastIndexSorted(messages, (each) => evidence.order(each, step) !== 'not_before');
      return possible <= sure || agree(sure, possible) ? consents(sure) : unknownOrder("the user's message", step);
    },
    explain(step: Step): Uncovered {
      const text = messages[lastBefore(step)]?.text;
      if (typeof text !== 'string') return { text: 'the user had said nothing before it' };
      return { text: `the user's latest message, ${evidence.quote(text)}, does not match \`${consent.pattern()}\`` };
    },
  };
}

type Approver = z.output<typeof approver>;

const requirementOf = (by: Extract<Approver, { call: unknown }>): Requirement => ({
  ...by,
  after: by.call,
  renews: true,
});

function adviceFor(by: Approver, step: Step, evidence: Evidence): string {
  if (by === 'recorded') return "a person's approval of this very call";
  return 'call' in by
    ? adviceOn(requirementOf(by), step, evidence)
    : "the user's consent in their latest message, so ask them";
}

/** Whatever withdraws an approval comes after it, and so is not among the oldest steps. */
const survivesOverflow = (by: Approver): boolean =>
  by === 'recorded' || !('call' in by) || gapsIgnoredBy(requirementOf(by)).includes('overflow');

export const requiresApproval = defineRule({
  type: 'requires_approval',
  kind: 'invariant',
  scope: 'conversation',
  options: z.strictObject({ calls: callsThatRan.prefault({}), by: oneOrMore(approver).prefault(['recorded']) }),
  guarding: ({ calls, by }) => ({
    calls,
    lookBack: Number.POSITIVE_INFINITY,
    despite: by.every(survivesOverflow) ? ['overflow'] : [],
    advice: (step, evidence) => `${step.tool} needs ${by.map((each) => adviceFor(each, step, evidence)).join(', or ')}`,
  }),
  check(evidence, { calls: selector, by }) {
    const calls = selector.select(evidence);
    if (calls.length === 0) return { applies: false };
    const coverages = by.map((each) => {
      if (each === 'recorded') return recordedApprovals(calls, evidence);
      return 'call' in each ? coverageOf(calls, requirementOf(each), evidence) : userSays(each.user_says, evidence);
    });
    const mayComeOnAgentSpan = by.some((each) => each === 'recorded' || 'user_says' in each);
    const restsOnMessages = by.every((each) => each !== 'recorded' && 'user_says' in each);
    return judgeEach(calls, (step) => {
      const truths = coverages.map(({ covers }) => covers(step));
      if (truths.includes(true)) return null;
      const unknown = truths.find(isUnknown);
      if (unknown) return undecided(step, unknown);
      const reasons = coverages.map(({ explain }) => explain(step));
      const message = `${step.tool} was not approved: ${reasons.map(({ text }) => text).join(', and ')}`;
      return missingBefore(step, message, {
        path: reasons.find(({ path }) => path)?.path,
        anyPath: true,
        due: mayComeOnAgentSpan ? 'ended' : 'settled',
        clearedBy: restsOnMessages && evidence.hasEnded(step.traceId) ? HIDING_MESSAGES : undefined,
      });
    });
  },
});
