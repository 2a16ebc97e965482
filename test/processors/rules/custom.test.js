import { expect, test } from 'vitest';
import { RUN_VARIABLES, STEP_VARIABLES } from '../../../processors/rules/cel/variables.js';
import { scratch } from '../../support/scratch.js';
import { call } from '../../support/spans.js';
import { SSN } from '../detectors/samples.js';
import { graderOf, verdictOf } from './grading.js';

const custom = (source, options) => ({
  type: 'custom',
  module: scratch().write('rule.mjs', `export default ${source};`),
  options,
});
const limit = `{ kind: 'invariant', check: ({ steps }, { max }) =>
  steps.filter((step) => step.args.amount > max).map((step) => ({ step, message: 'too much for ' + step.args.id })) }`;
const pay = (amount) => call('pay', { amount, id: SSN });

test.each([
  [
    'a finding, masked',
    limit,
    [pay(1), pay(9)],
    { kind: 'invariant', findings: [{ step: 1, message: 'too much for [masked:ssn]' }] },
  ],
  ['a pass', limit, [pay(1)], { grade: 'pass' }],
  ['a gap', limit, { steps: [pay(1)], ended: false }, { grade: 'inconclusive', reason: 'no_end' }],
  [
    'reading what was not captured',
    '{ check: ({ steps }) => (steps[0].args, []) }',
    [call('a', null)],
    { reason: 'not_captured' },
  ],
  ['throwing after reading it', limit, [call('a', null)], { grade: 'inconclusive', reason: 'not_captured' }],
  ['not reading it', '{ check: ({ steps }) => (steps[0].tool, []) }', [call('a', null)], { grade: 'pass' }],
  [
    'an absence that a gap excuses',
    '{ check: () => [{ message: "no receipt" }] }',
    { steps: ['a'], ended: false },
    { grade: 'inconclusive' },
  ],
  ['a score', '{ scope: "conversation", check: () => ({ score: 0.5 }) }', ['a'], { scope: 'conversation', score: 0.5 }],
  ['not applying', '{ check: () => ({ applies: false }) }', ['a'], { grade: 'not_applicable' }],
  ['throwing', '{ check() { throw new Error("oops"); } }', ['a'], { grade: 'error', reason: 'rule_error' }],
  ['returning false', '{ check: () => false }', ['a'], { grade: 'error', reason: 'bad_report' }],
  ['being async', '{ check: async () => [] }', ['a'], { grade: 'error', reason: 'bad_report' }],
  ['citing no real step', '{ check: () => [{ step: 4, message: "" }] }', ['a'], { grade: 'error' }],
])('%s', async (_, source, run, verdict) => {
  expect(await verdictOf(custom(source, { max: 5 }), run)).toMatchObject(verdict);
});

test('cannot change what other rules see', async () => {
  const grade = await graderOf(custom('{ check: ({ steps }) => ((steps[0].args.amount = 0), []) }'));
  expect((await grade([pay(9)])).steps[0].args.amount).toBe(9);
});

test.each([
  ['{}', 'must export'],
  ['{ check: () => [], options: { parse() { throw new Error("max is missing"); } } }', 'max is missing'],
])('refuses to load %s', async (source, message) => {
  await expect(graderOf(custom(source))).rejects.toThrow(message);
});

test('reads results that are too large to hold at once, and cannot change them for another rule', async () => {
  const steps = [0, 1, 2, 3, 4].map((id) => call('report', {}, { result: { id, text: 'word '.repeat(200_000) } }));
  const rule = custom(`{ check: ({ steps }) => steps
    .filter((step) => step.result_state === 'present' && ++step.result.id === 4)
    .map((step) => ({ step, message: 'found' })) }`);
  const unchanged = { id: 'other', type: 'assert', that: 'steps.map(s, s.result.id) == [0, 1, 2, 3, 4]' };
  const { verdicts } = await (await graderOf(rule, { rules: [unchanged] }))(steps);
  expect(verdicts).toMatchObject([{ findings: [{ step: 3 }] }, { grade: 'pass' }]);
});

test('sees all that an expression sees', async () => {
  const rule = custom(`{ check(run) {
    const missing = [${JSON.stringify(STEP_VARIABLES)}.filter((name) => !(name in run.steps[0])),
      ${JSON.stringify(RUN_VARIABLES)}.filter((name) => !(name in run))];
    return missing.flat().map((message) => ({ message }));
  } }`);
  expect(await verdictOf(rule, ['a'])).toMatchObject({ grade: 'pass', findings: [] });
});

const approvedBy = (approver) => ({
  name: 'trailcheck.approval',
  attributes: { 'trailcheck.approval.decision': 'approved', 'trailcheck.approval.approver': approver },
});
const labelled = call('pay', {}, { attributes: { 'tenant.id': 'x', 'gen_ai.tool.description': 'x' } });

test.each([
  ['step.approval.approver === "x"', [approvedBy('x'), 'pay'], [approvedBy(undefined), 'pay']],
  ['step.definition.description === "x"', [labelled], ['pay']],
  [
    'step.attributes["tenant.id"] === "x"',
    [labelled],
    [call('pay', {}, { attributes: { 'tenant.id': '[REDACTED]' } })],
  ],
  ['step.conversation === "x"', { steps: ['pay'], conversation: 'x' }, ['pay']],
])('%s is read, and is inconclusive if it was not recorded', async (condition, recorded, unrecorded) => {
  const rule = custom(`{ attributes: ['tenant.id'],
    check: ({ steps }) => steps.filter((step) => ${condition}).map((step) => ({ step, message: 'found' })) }`);
  expect([(await verdictOf(rule, recorded)).grade, (await verdictOf(rule, unrecorded)).grade]).toEqual([
    'fail',
    'inconclusive',
  ]);
});

test('asking with `in`, or copying a step, reads nothing', async () => {
  const rule = custom(
    '{ check: ({ steps: [step] }) => ("approver" in step.approval, JSON.stringify({ ...step }), []) }',
  );
  expect((await verdictOf(rule, ['pay'])).grade).toBe('pass');
});

test.each([
  ['step.writes.includes("a.ts")', 'ls > a.ts', 'ls > b.ts', 'ls > b.ts > $FILE'],
  ['step.commands.some(({ program }) => program === "ls")', 'pwd; ls', 'pwd', 'pwd; $TOOL'],
  ['step.tests.passed', 'pytest', 'ls', 'pytest | tail'],
  ['run.workspace === "/workspace" && step.writes.length > 0', 'ls > /workspace/a', 'ls /workspace', 'ls'],
])('%s is read, and is inconclusive where the step does not show it', async (condition, ...commands) => {
  const grade = await graderOf(
    custom(`{ check: (run) => run.steps.filter((step) => ${condition}).map((step) => ({ step, message: 'x' })) }`),
  );
  const graded = await Promise.all(commands.map((command) => grade([call('Bash', { command })])));
  expect(graded.map(({ verdicts }) => verdicts[0].grade)).toEqual(['fail', 'pass', 'inconclusive']);
});
