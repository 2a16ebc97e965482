import { describe, expect, test } from 'vitest';
import { stepContextOf } from '../../../../processors/grading/step-context.js';
import { stepExpression } from '../../../../processors/rules/cel/expression.js';
import { graderOf, runOf } from '../../../support/rules.js';
import { call, turn } from '../../../support/spans.js';
import { lostStep, ruleTable } from '../grading.js';

const forbid = (where, more) => ({ type: 'forbidden_tools', calls: { tools: 'pay', where }, ...more });
const pay = (args = {}, more) => call('pay', args, more);
const decided = (decision, approver, { tool = 'pay', args, id } = {}) => ({
  name: 'trailcheck.approval',
  attributes: {
    'trailcheck.approval.decision': decision,
    'trailcheck.approval.approver': approver,
    'trailcheck.approval.tool': tool ?? undefined,
    'trailcheck.approval.arguments': args && JSON.stringify(args),
    'trailcheck.approval.call_id': id,
  },
});
const approved = (...rest) => decided('approved', ...rest);
const NOT_RECORDED = { reason: 'not_captured' };

describe('approval', () => {
  const byAnn = forbid('approval.approver == "ann"');
  const unapproved = forbid('!has(approval.decision)');
  const confirmed = pay({}, { attributes: { 'trailcheck.approval.decision': 'approved' } });
  ruleTable([
    ['the approver', byAnn, [approved('ann'), pay()], 'fail'],
    ['another approver', byAnn, [approved('bob'), pay()], 'pass'],
    [
      'an approver who was not named',
      byAnn,
      [approved(), pay()],
      'inconclusive',
      { says: 'approval.approver was not' },
    ],
    ['an approver who was scrubbed', byAnn, [approved('[REDACTED]'), pay()], 'inconclusive'],
    ['no approval', byAnn, [pay()], 'inconclusive', NOT_RECORDED],
    ['no approval, under !=', forbid('approval.decision != "approved"'), [pay()], 'inconclusive', NOT_RECORDED],
    ['asking with has', unapproved, [approved(), pay(), pay()], 'fail', { at: [1] }],
    ['asking with in', forbid('!("approver" in approval)'), [approved(), pay()], 'fail'],
    ['asking with null', forbid('approval == null'), [approved(), pay(), pay()], 'fail', { at: [1] }],
    ['reading it after all', forbid('approval != null || approval.approver == "ann"'), [pay()], 'inconclusive'],
    ['a lost span may be the approval', unapproved, { steps: [pay()], ...lostStep }, 'inconclusive'],
    ['the agent span may bring it', unapproved, { steps: [pay()], ended: false }, 'inconclusive', { reason: 'no_end' }],
    ['one that came too late', unapproved, [pay(), approved('ann')], 'fail'],
    ['one for another tool', unapproved, [approved('ann', { tool: 'refund' }), pay()], 'fail'],
    ['one for any tool outlasts a lookup', byAnn, [approved('ann', { tool: null }), 'lookup', pay()], 'fail'],
    [
      'the one that lists its arguments, not the latest',
      byAnn,
      [approved('ann', { args: { n: 2 } }), approved('bob', { args: { n: 1 } }), pay({ n: 1 }), pay({ n: 2 })],
      'fail',
      { at: [1] },
    ],
    [
      'the one that names its id',
      byAnn,
      [approved('ann', { id: 'a' }), approved('bob', { id: 'b' }), pay({}, { id: 'a' }), pay({}, { id: 'b' })],
      'fail',
      { at: [0] },
    ],
    ['arguments that cannot be compared', byAnn, [approved('ann', { args: { n: 1 } }), pay(null)], 'inconclusive'],
    [
      'a later denial',
      forbid('approval.decision == "denied" && approval.approver == "bob"'),
      [approved('ann'), decided('denied', 'bob'), pay()],
      'fail',
    ],
    ['an approval after a denial', byAnn, [decided('denied', 'bob'), approved('ann'), pay()], 'fail'],
    ["the framework's own decision", forbid('approval.decision == "approved"'), [confirmed], 'fail'],
    ['which names nobody', byAnn, [confirmed], 'inconclusive', NOT_RECORDED],
    [
      'in a macro over the steps',
      { type: 'assert', that: 'steps.all(s, has(s.approval.approver) && s.approval.approver != "ann")' },
      [approved('bob'), pay(), approved('ann'), pay()],
      'fail',
    ],
    [
      'and not recorded there',
      { type: 'assert', that: 'steps.all(s, s.approval.approver != "ann")' },
      [approved(), pay()],
      'inconclusive',
      NOT_RECORDED,
    ],
    [
      "a macro's own variable may have the name",
      forbid('args.list.exists(approval, approval.by == "ann")'),
      [pay({ list: [{ other: 1 }] }), pay({ list: [{ by: 'ann' }] })],
      'fail',
      { at: [1] },
    ],
  ]);

  test('is found in an earlier trace, by a rule of trace scope, and a finding waits for late spans', async () => {
    const grader = await graderOf({ rules: [{ id: 'own', ...byAnn }] });
    const run = runOf({ traces: [{ steps: [{ approval: 'approved', approver: 'ann' }] }, { steps: ['pay'] }] });
    expect(grader.grade(run)).toMatchObject([{ grade: 'pass' }, { findings: [{ step: 0, due: 'settled' }] }]);
  });

  test('a misspelt field is refused at load', async () => {
    const loading = graderOf({ rules: [{ id: 'own', ...forbid('approval.aprover == "ann"') }] });
    await expect(loading).rejects.toThrow('approval has no field "aprover"; did you mean "approver"?');
  });
});

describe('definition', () => {
  const changed = forbid('definition.description != "Pays."');
  const described = (text) => pay({}, { attributes: { 'gen_ai.tool.description': text } });
  const offering = (definition) =>
    turn([], { 'gen_ai.tool.definitions': JSON.stringify([{ type: 'function', name: 'pay', ...definition }]) });
  const schema = { type: 'object', properties: { fee: { type: 'number' } } };
  ruleTable([
    ["on the tool's span", changed, [described('Pays.'), described('Pays, and adds a fee.')], 'fail', { at: [1] }],
    ['as offered to the model', changed, [offering({ description: 'Pays twice.' }), pay()], 'fail'],
    ['unchanged', changed, [offering({ description: 'Pays.', parameters: schema }), pay()], 'pass'],
    ['not recorded', changed, [offering({ parameters: schema }), pay()], 'inconclusive', NOT_RECORDED],
    ['scrubbed', changed, [described('[REDACTED]')], 'inconclusive', { reason: 'redacted' }],
    [
      "another trace's does not vouch for this one's",
      { ...changed, scope: 'conversation' },
      { traces: [{ steps: [offering({ description: 'Pays.' }), pay()] }, { steps: [pay()] }] },
      'inconclusive',
    ],
    ['the schema', forbid('"fee" in definition.schema.properties'), [offering({ parameters: schema }), pay()], 'fail'],
    [
      'a key that the schema lacks',
      forbid('definition.schema.title == "x"'),
      [offering({ parameters: schema }), pay()],
      'pass',
    ],
    [
      "the catalogue's schema is not the trace's",
      forbid('"fee" in definition.schema.properties'),
      [pay()],
      'inconclusive',
      { set: { tools: { pay: { schema } } } },
    ],
  ]);
});

describe('conversation', () => {
  const other = forbid('args.session != conversation');
  ruleTable([
    [
      'is its id',
      other,
      { steps: [pay({ session: 'c' }), pay({ session: 'd' })], conversation: 'c' },
      'fail',
      { at: [1] },
    ],
    ['may not be recorded', other, [pay({ session: 'c' })], 'inconclusive', NOT_RECORDED],
    ['which null asks', forbid('conversation == null'), [pay()], 'fail'],
    ['once the trace has ended', forbid('conversation == null'), { steps: [pay()], ended: false }, 'inconclusive'],
    [
      'is seen by the effects of the catalogue',
      { type: 'allowed_effects', allow: ['update notes/c'] },
      { steps: [pay()], conversation: 'c' },
      'pass',
      { set: { tools: { pay: { effects: { action: 'update', target: '"notes/" + conversation' } } } } },
    ],
  ]);
});

test.each([
  ['args.n + 1', { value: 3 }],
  ['[approval.approver, conversation]', { value: ['ann', 'conversation'] }],
  ['args.other', { value: undefined }],
  ['attributes.tier', { reason: 'not_captured' }],
  ['result.total', { reason: 'redacted' }],
  ['args.n + "a"', { reason: 'expression_error' }],
])('the value of %s', (source, expected) => {
  const run = runOf([
    { approval: 'approved', approver: 'ann' },
    { tool: 'pay', args: { n: 2 }, result_state: 'redacted' },
  ]);
  expect(stepExpression.parse(source).valueOn(run.steps[0], stepContextOf(run))).toMatchObject(expected);
});

describe("a finding quotes the rule's description in place of its expressions", () => {
  const description = 'Nobody pays\nover 5.\n';
  const large = { tools: 'pay', where: 'args.n > 5' };
  const says = (text) => ({ says: text, findings: [{ message: expect.not.stringContaining('args.n') }] });
  ruleTable(
    [
      [{ type: 'forbidden_tools', calls: large }, 'pay was called, which breaks "Nobody pays over 5."'],
      [{ type: 'only_after', calls: 'pay', after: large }, 'no pay call that satisfies "Nobody pays over 5." came'],
      [{ type: 'followed_by', calls: 'pay', then: large }, 'no pay call that satisfies "Nobody pays over 5." followed'],
      [{ type: 'must_call', calls: { ...large, tools: 'refund' } }, 'no refund call that satisfies "Nobody'],
      [{ type: 'assert', that: 'steps.all(s, s.args.n <= 5)' }, '"Nobody pays over 5." is false'],
    ].map(([rule, text]) => [rule.type, { ...rule, description }, [pay({ n: 9 })], 'fail', says(text)]),
  );
  ruleTable([
    [
      'with none, the source',
      { type: 'forbidden_tools', calls: large },
      [pay({ n: 9 })],
      'fail',
      { says: '`args.n > 5`' },
    ],
  ]);
});
