import { z } from 'zod';
import { defineRule } from './define.js';
import { assuming, seen } from './observations.js';
import { anyCalls } from './selector.js';

export const forbiddenTools = defineRule({
  type: 'forbidden_tools',
  kind: 'invariant',
  options: z.strictObject({ calls: anyCalls.prefault({}) }),
  check: (evidence, { calls }) =>
    calls.select(evidence).map(({ step, matched }) => {
      const verb = step.status === 'ok' || step.status === 'error' ? 'called' : 'asked for';
      const { agent, effect, trusted, where } = calls.parts;
      if (where?.meaning)
        return assuming(matched, seen(step, `${step.tool} was ${verb}, which breaks ${where.quoted}`));
      const ban =
        agent || effect || where || trusted !== undefined
          ? `any ${calls.description} is forbidden`
          : 'it is a forbidden tool';
      return assuming(matched, seen(step, `${step.tool} was ${verb}, and ${ban}`));
    }),
});
