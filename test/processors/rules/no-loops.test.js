import { expect, test } from 'vitest';
import { gradeOne } from '../../support/rules.js';

const rule = { type: 'no_loops', repeats: 3, reset_by: { tools: 'edit', where: 'args.n > 0' } };
const edit = (n) => ({ tool: 'edit', args: { n } });
const unreadEdit = { tool: 'edit', args_state: 'not_captured' };

test.each([
  ['a reset between the calls', ['build', 'build', edit(1), 'build', 'build'], 'pass'],
  ['a loop after the reset', ['build', edit(1), 'build', 'build', 'build'], 'fail'],
  ['a step that is no reset', ['build', edit(0), 'build', 'build'], 'fail'],
  ['a step that may be one', ['build', unreadEdit, 'build', 'build'], 'inconclusive'],
  ['two edits, back and forth', [edit(1), edit(2), edit(1), edit(2), edit(1)], 'fail'],
])('reset_by: %s', async (_, steps, grade) => expect((await gradeOne(rule, steps)).grade).toBe(grade));
