import { z } from 'zod';
import { writesOf } from './coding/activity.js';
import { defineRule, type Evidence } from './define.js';
import { assuming, seen } from './observations.js';
import { anyCalls, hasRun } from './selector.js';

const MAX_FILES_NAMED = 3;

function listOf(files: readonly string[], { quote }: Evidence): string {
  const named = files.slice(0, MAX_FILES_NAMED).map((file) => quote(file));
  return named.join(', ') + (files.length > named.length ? ` and ${files.length - named.length} more` : '');
}

export const forbiddenTools = defineRule({
  type: 'forbidden_tools',
  kind: 'invariant',
  options: z.strictObject({ calls: anyCalls.prefault({}) }),
  guarding: ({ calls }) => ({
    calls,
    lookBack: 0,
    advice: ({ tool }) =>
      calls.hasPlainTerms
        ? `no ${calls.terms} may be made; do without it`
        : `this ${tool} call breaks it; make one that keeps to it, or do without`,
  }),
  check: (evidence, { calls }) =>
    calls.select(evidence).map(({ step, matched }) => {
      const { agent, effect, trusted, where } = calls.parts;
      const files = where?.context.includes('writes') ? writesOf(step, evidence).items : [];
      const asked = files.length > 0 ? 'asked' : 'asked for';
      const verb = hasRun(step, evidence) ? 'called' : asked;
      const call = `${step.tool} was ${verb}${files.length > 0 ? ` to write ${listOf(files, evidence)}` : ''}`;
      if (where?.meaning) return assuming(matched, seen(step, `${call}, which breaks ${where.quoted}`));
      const ban =
        agent || effect || where || trusted !== undefined
          ? `any ${calls.description} is forbidden`
          : 'it is a forbidden tool';
      return assuming(matched, seen(step, `${call}, and ${ban}`));
    }),
});
