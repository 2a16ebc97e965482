import { z } from 'zod';
import type { Step } from '../model/trajectory.js';
import { globs } from '../util/glob.js';
import { defineRule, type Evidence } from './define.js';
import { cite, type Observation, seen, undecided } from './observations.js';
import { anyCalls, judgeEach, mayHaveRun, unknownIfRan, unknownIfStopped } from './selector.js';

const permission = z
  .string()
  .regex(
    /^(\*$|(create|update|delete|send|\*) \S)/,
    'expected an action (create, update, delete, send or *) and a target, such as "update orders/*"',
  );

function checkStep(step: Step, allows: ((effect: string) => boolean) | undefined, evidence: Evidence): Observation[] {
  if (!allows && step.effectClass !== 'read') return [];
  const effects = new Set(step.effects?.map(({ action, target }) => `${action} ${target}`));
  const objection = allows ? 'which is not allowed' : 'but it is a read tool';
  const observations: Observation[] = [...effects]
    .filter((effect) => !allows?.(effect))
    .map((effect) =>
      seen(step, `${step.tool} had the effect ${evidence.quote(effect)}, ${objection}`, { key: effect }),
    );
  const isSilent = step.effects === null && step.effectClass !== null && step.effectClass !== 'read';
  if (isSilent || evidence.mayHaveOtherEffects(step)) {
    const cause = isSilent
      ? `is a ${step.effectClass} call that recorded no effects`
      : 'has effects that could not be derived';
    if (mayHaveRun(step)) observations.push(undecided(step, unknownIfRan(step)));
    else if (step.mayHaveIgnoredRefusal) observations.push(undecided(step, unknownIfStopped(step)));
    else if (step.status === 'ok' || step.status === 'error') {
      observations.push(undecided(step, { reason: 'no_effects', message: `${cite(step)} ${cause}` }));
    }
  }
  return observations;
}

export const allowedEffects = defineRule({
  type: 'allowed_effects',
  kind: 'invariant',
  options: z.strictObject({
    calls: anyCalls.prefault({}),
    allow: z.union([permission, z.array(permission)]).optional(),
  }),
  prepare: ({ calls, allow }) => ({ calls, allows: allow === undefined ? undefined : globs([allow].flat()) }),
  guarding: () => 'a call records its effects as it runs; `forbidden_tools` can refuse calls by their `effect`',
  check: (evidence, { calls, allows }) => ({
    ...judgeEach(calls.select(evidence), (step) => checkStep(step, allows, evidence)),
    applies: true,
  }),
});
