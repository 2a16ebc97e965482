import { expect, test } from 'vitest';
import { stoppedCalls } from '../../../processors/guard/stopped.js';
import { graderOf, runOf } from '../../support/rules.js';

test('it counts every call beyond a limit, in a shadow set too, and says which calls it cannot judge', async () => {
  const grader = await graderOf({
    mode: 'shadow',
    rules: [
      { id: 'budget', type: 'budget', guard: 'deny', max_calls: 1 },
      { id: 'loops', type: 'no_loops', guard: 'ask', compare: 'args', repeats: 2 },
      { id: 'cap', type: 'forbidden_tools', guard: 'deny', calls: { tools: 'pay', where: 'args.n > 1' } },
      { id: 'watches', type: 'forbidden_tools' },
    ],
  });
  const run = runOf(['text', 'text', 'text', { tool: 'pay', args: { n: 'two' } }]);
  const calls = [...stoppedCalls(grader, run)].map(([{ id }, { stopped, undecided }]) => [
    id,
    [...stopped],
    [...undecided],
  ]);
  expect(calls).toEqual([
    ['budget', [1, 2, 3], []],
    ['loops', [1, 2], []],
    ['cap', [], [3]],
  ]);
});
