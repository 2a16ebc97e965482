import { describe, expect, test } from 'vitest';
import { stepContextOf } from '../../../../processors/grading/step-context.js';
import { stepExpression } from '../../../../processors/rules/cel/expression.js';
import { gradeOne, graderOf, runOf } from '../../../support/rules.js';

const bash = (command, more) => ({ tool: 'Bash', args: { command }, ...more });

/** Gives the value of an expression on a step, or the reason why it is unknown. */
function evaluate(source, step, workspace = '/home/ann/shop') {
  const run = runOf({ steps: [step], ...(workspace && { workspace }) });
  const found = stepExpression.parse(source).valueOn(run.steps[0], stepContextOf(run));
  return found.reason ?? found.value;
}

describe('commands', () => {
  test('lists what runs, with git read past its own options', () => {
    expect(evaluate('commands', bash('echo "git pull"; env A=1 git -C app log -1'))).toEqual([
      { program: 'echo', args: ['git pull'], subcommand: 'git pull' },
      { program: 'env', args: ['A=1', 'git', '-C', 'app', 'log', '-1'], subcommand: 'A=1' },
      { program: 'git', args: ['-C', 'app', 'log', '-1'], subcommand: 'log' },
    ]);
  });

  test.each([
    ['size(commands)', { tool: 'search', args: { command: 'ls' } }, 0],
    ['commands[0].subcommand', bash('git --version'), null],
    ['commands.exists(c, c.program == "ls")', bash('ls; $TOOL'), true],
    ['commands.exists(c, c.program == "ls")', bash('pwd; $TOOL'), 'unknown_value'],
    ['commands.all(c, c.program != "ls")', bash('pwd; $TOOL'), 'unknown_value'],
    ['size(commands) > 5', bash('pwd; $TOOL'), 'unknown_value'],
    ['commands.size() > 5', bash('pwd; $TOOL'), 'unknown_value'],
    ['size(commands)', bash('ls', { args_state: 'not_captured' }), 'not_captured'],
    ['size(commands)', { tool: 'unknown' }, 'not_captured'],
  ])('%s on %j is %j', (source, step, value) => expect(evaluate(source, step)).toEqual(value));
});

describe('writes', () => {
  const patch = '*** Begin Patch\n*** Update File: a.ts\n@@\n-x\n+y\n*** End Patch';
  test.each([
    ['Edit', { file_path: '/home/ann/shop/src/../a.ts' }],
    ['NotebookEdit', { notebook_path: 'a.ts' }],
    ['replace', { file_path: '~/shop/a.ts' }],
    ['str_replace_editor', { command: 'create', path: 'a.ts' }],
    ['edit', { filePath: 'a.ts' }],
    ['multi_replace_string_in_file', { replacements: [{ filePath: 'a.ts' }, { filePath: 'a.ts' }] }],
    ['apply_patch', patch],
    ['apply_patch', { input: patch }],
    ['apply_patch', { command: patch }],
    ['apply_patch', { operation: { type: 'update_file', path: 'a.ts' } }],
    ['shell', { command: ['apply_patch', patch] }],
    ['Bash', { command: 'cd src && sed -i s/x/y/ ../a.ts 2> /dev/null' }],
  ])('%s with %j', (tool, args) => expect(evaluate('writes', { tool, args })).toEqual(['/home/ann/shop/a.ts']));

  test.each([
    [{ tool: 'Read', args: { file_path: 'a.ts' } }, []],
    [{ tool: 'str_replace_editor', args: { command: 'view', path: 'a.ts' } }, []],
    [bash('ls > /tmp/$NAME'), ['/tmp/…']],
    [bash('ls > /home/$NAME/a'), 'unknown_value'],
    [{ tool: 'Edit', args: { file_path: '[REDACTED]' } }, 'redacted'],
    [{ tool: 'Edit', args: { where: 'a.ts' } }, 'not_captured'],
    [{ tool: 'Edit', args_state: 'not_captured' }, 'not_captured'],
  ])('of %j is %j', (step, value) => expect(evaluate('writes', step)).toEqual(value));

  test('a finding names the files', async () => {
    const rule = { type: 'forbidden_tools', calls: { where: 'size(writes) > 0' } };
    const { explanation } = await gradeOne(rule, [bash('ls | tee a b c d e')]);
    expect(explanation).toContain('Bash was called to write "a", "b", "c" and 2 more');
  });
});

describe('workspace', () => {
  test('is the recorded folder, else /workspace if the run names it, else unknown', () => {
    expect(evaluate('workspace', bash('ls /workspace/a'))).toBe('/home/ann/shop');
    expect(evaluate('workspace', bash('ls /workspace/a'), null)).toBe('/workspace');
    expect(evaluate('workspace', bash('ls'), null)).toBe('not_captured');
    expect(evaluate('workspace == null', bash('ls'), null)).toBe(true);
  });

  test('an expression on the run sees it, and the variables of each step', async () => {
    const that = 'steps.all(s, s.writes.all(w, w.startsWith(workspace)) && !s.tests.failed)';
    const gradeOf = async (command) =>
      (await gradeOne({ type: 'assert', that }, { workspace: '/app', steps: [bash(command)] })).grade;
    expect(await Promise.all(['ls > a', 'ls > /a', 'ls > $A'].map(gradeOf))).toEqual(['pass', 'fail', 'inconclusive']);
  });
});

test('the catalogue names a shell tool and an edit tool of your own', async () => {
  const rule = { type: 'forbidden_tools', calls: { where: '"a.ts" in writes' } };
  const steps = [
    { tool: 'sh', args: { cmd: 'ls > a.ts' } },
    { tool: 'save', args: { path: 'a.ts' } },
  ];
  const { findings } = await gradeOne(rule, steps, { tools: { sh: { kind: 'shell' }, save: { kind: 'edit' } } });
  expect(findings.map(({ step }) => step)).toEqual([0, 1]);
  expect((await gradeOne(rule, steps)).findings).toEqual([]);
});

test('a field that `tests` lacks is refused at load', async () => {
  const rules = [{ id: 'a', type: 'forbidden_tools', calls: { where: 'tests.pased' } }];
  await expect(graderOf({ rules })).rejects.toThrow('did you mean "passed"');
});
