import { defineRule } from './define.js';
import { whyNotBefore } from './guarding.js';
import { undecided } from './observations.js';
import { contributionsOf, readStep } from './quotas/counting.js';
import { adviceOf, caveatOf, observationOf } from './quotas/messages.js';
import { quotaOptions } from './quotas/options.js';
import { judgeEach } from './selector.js';

export const quota = defineRule({
  type: 'quota',
  kind: 'invariant',
  scope: 'conversation',
  options: quotaOptions,
  summing: {
    limitOf: ({ max, window = Number.POSITIVE_INFINITY }) => ({ max, windowUs: window * 1000 }),
    subjectOf: ({ calls: { parts }, per, sum }) => [
      [parts.tools, parts.agent, parts.effect, parts.status, parts.where?.source].map((part) => part ?? null),
      per.map(({ source }) => source),
      sum?.source ?? '1',
      ...(parts.trusted === undefined ? [] : [parts.trusted]),
    ],
    contributionsOf,
  },
  guarding(quota) {
    const { calls, per, sum } = quota;
    const why = [...per.map((each) => whyNotBefore('per', each)), whyNotBefore('sum', sum)].find(Boolean);
    return why ?? { calls, lookBack: 0, advice: (step, evidence) => adviceOf(step, evidence, quota) };
  },
  check(evidence, quota, standings) {
    const selected = quota.calls.select(evidence);
    const counted = selected.filter(({ step }) => !evidence.isExcepted(step));
    const doubts = new Map(counted.map((each) => [each.step, readStep(each, evidence, quota).doubt]));
    const assessment = judgeEach(selected, (step) => {
      const [doubt, standing] = [doubts.get(step), standings?.get(step.index)];
      if (doubt) return undecided(step, doubt);
      return standing ? observationOf(step, standing, evidence, quota) : null;
    });
    const isPass = assessment.observations?.length === 0;
    return isPass ? { ...assessment, explanation: caveatOf(standings?.values() ?? []) } : assessment;
  },
});
