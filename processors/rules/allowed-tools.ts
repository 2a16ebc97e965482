import { z } from 'zod';
import { globs } from '../util/glob.js';
import { defineRule } from './define.js';
import { seen, undecided, unreadableName } from './observations.js';
import { name } from './options.js';
import { anyCalls, judgeEach } from './selector.js';

export const allowedTools = defineRule({
  type: 'allowed_tools',
  kind: 'invariant',
  options: z.strictObject({ tools: z.union([name, z.array(name)]), calls: anyCalls.prefault({}) }),
  prepare: ({ tools, calls }) => ({ calls, isAllowed: globs([tools].flat()), allowsAny: tools.length > 0, tools }),
  guarding: ({ calls, tools }) => ({
    calls,
    lookBack: 0,
    advice: ({ tool }) => `${tool} is not an allowed tool; you may use ${[tools].flat().join(', ') || 'none'}`,
  }),
  check: (evidence, { calls, isAllowed, allowsAny }) =>
    judgeEach(calls.select(evidence), (step) => {
      if (isAllowed(step.tool)) return null;
      const unknown = allowsAny && unreadableName(step);
      return unknown ? undecided(step, unknown) : seen(step, `${step.tool} is not an allowed tool`);
    }),
});
