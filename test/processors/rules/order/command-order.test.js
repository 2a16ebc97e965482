import { describe, expect, test } from 'vitest';
import { gradeOne } from '../../../support/rules.js';

const bash = (command, result = '') => ({ tool: 'Bash', args: { command }, result });

describe('the commands of one step count in their order', () => {
  const rule = {
    type: 'only_after',
    calls: { where: 'commands.exists(c, c.program == "deploy")' },
    after: { where: 'tests.passed' },
    reset_by: { where: 'size(writes) > 0' },
  };
  test.each([
    [['pytest && deploy'], 'pass'],
    [[['pytest && deploy', '1 failed in 1s']], 'pass'],
    [[['pytest; deploy', '1 failed in 1s']], 'fail'],
    [[['pytest; deploy', '1 passed in 1s']], 'pass'],
    [['pytest; deploy'], 'inconclusive'],
    [['pytest || deploy'], 'inconclusive'],
    [['deploy && pytest'], 'fail'],
    [['ls > a && pytest && deploy'], 'pass'],
    [['pytest && ls > a && deploy'], 'fail'],
    [['pytest', 'deploy && ls > a'], 'pass'],
    [['pytest', 'deploy && ls > a && deploy'], 'fail'],
    [['ls > a && pytest', 'deploy'], 'pass'],
    [['pytest && ls > a', 'deploy'], 'fail'],
    [['pytest', '$EDIT; deploy'], 'inconclusive'],
  ])('%j is %s', async (lines, grade) => {
    const steps = lines.map((line) => bash(...[line].flat()));
    expect((await gradeOne(rule, steps)).grade).toBe(grade);
  });

  test('but a command cannot stand for a step whose values must match', async () => {
    expect((await gradeOne({ ...rule, same: ['command'] }, [bash('pytest && deploy')])).grade).toBe('fail');
  });
});

describe('only_if_reset', () => {
  const reset_by = { tools: 'edit', where: 'args.isCode' };
  const rule = { type: 'only_after', calls: 'push', after: 'check', reset_by, only_if_reset: true };
  const edit = { tool: 'edit', args: { isCode: true } };
  const unreadEdit = { tool: 'edit', args_state: 'not_captured' };
  test.each([
    [['push', edit], 'pass'],
    [[edit, 'push'], 'fail'],
    [[edit, 'check', 'push'], 'pass'],
    [[{ parallel: [edit, 'push'] }], 'fail'],
    [[unreadEdit, 'push'], 'inconclusive'],
    [[unreadEdit, edit, 'push'], 'fail'],
    [{ steps: ['push'], gaps: ['missing_steps'] }, 'inconclusive'],
  ])('%j is %s', async (run, grade) => expect((await gradeOne(rule, run)).grade).toBe(grade));

  test('needs reset_by', () => expect(gradeOne({ ...rule, reset_by: undefined }, [])).rejects.toThrow('reset_by'));
});
