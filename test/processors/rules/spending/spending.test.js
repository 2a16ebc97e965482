import { describe, expect, test } from 'vitest';
import { createGrader } from '../../../../src/index.js';
import { Document } from '../../../../src/loading/documents/document.js';
import { runTestFile } from '../../../../src/loading/rule-tests/run.js';
import { fixtureOf } from '../../../../src/read/queries/fixture.js';
import { ofSpans } from '../../../support/assembly.js';
import { graderOf } from '../../../support/rules.js';
import { call, trace, turn } from '../../../support/spans.js';
import { lostStep, ruleTable, spansOf } from '../grading.js';

const counts = (name, input, output, more) => ({
  'gen_ai.request.model': name,
  'gen_ai.usage.input_tokens': input,
  'gen_ai.usage.output_tokens': output,
  ...more,
});
const model = (...given) => turn([], counts(...given));
const prices = {
  'large*': { input: 10, output: 30, cached_input: 1, cache_write: 20 },
  'large-free': { input: 0, output: 0 },
  small: { input: 0.1, output: 0.2 },
  'gpt-4o-mini': { input: 100, output: 100 },
};
const set = { prices };
const M = 1_000_000;
const atMost = (max_cost, more) => ({ type: 'budget', max_cost, ...more });
const NO_PRICE = { set, reason: 'no_price' };

describe('max_cost', () => {
  const paying = (id) => call('pay', {}, { id });
  const asking = (id) => [turn([paying(id)], counts('large', M / 10, 0)), paying(id)];
  const twice = { traces: [{ steps: [model('large', M / 10, 0)] }, { steps: [model('large', M / 10, 0)] }] };
  ruleTable([
    [
      'each call by its own model',
      atMost(10),
      [model('large', M, 0), model('small', M, M)],
      'fail',
      { set, says: '$10.3,' },
    ],
    ['exactly at the limit', atMost(0.3), [model('small', M, 0), model('small', 0, M)], 'pass', { set }],
    [
      'at the step after the call that went over',
      atMost(1.5),
      ['a', 'b', 'c'].flatMap(asking),
      'fail',
      { set, at: [1] },
    ],
    ['over a conversation', atMost(1.5, { scope: 'conversation' }), twice, 'fail', { set }],
    ['and not over its traces', atMost(1.5), twice, 'pass', { set }],
    ["a model's own entry wins over a glob", atMost(0), [model('large-free', M, M)], 'pass', { set }],
    ["the set's price wins over the list's", atMost(50), [model('gpt-4o-mini', M, 0)], 'fail', { set }],
    ['the list prices the rest', atMost(1), [model('gpt-4o', M, 0)], 'fail', { set, says: '$2.5,' }],
    [
      'the model that answered',
      atMost(5),
      [model('small', M, 0, { 'gen_ai.response.model': 'large-2' })],
      'fail',
      { set },
    ],
    [
      'cached tokens at their own rates',
      atMost(0),
      [
        model('large', M, 0, {
          'gen_ai.usage.cache_read.input_tokens': M / 2,
          'gen_ai.usage.cache_creation.input_tokens': M / 10,
        }),
      ],
      'fail',
      { set, says: '$6.5,' },
    ],
    [
      'or at that of the input',
      atMost(0),
      [model('small', M, 0, { 'gen_ai.usage.cache_read.input_tokens': M / 2 })],
      'fail',
      { set, says: '$0.1,' },
    ],
    ['a model with no price', atMost(2), [model('other', 1, 1)], 'inconclusive', { ...NO_PRICE, says: '"other"' }],
    ['hides no excess', atMost(2), [model('other', 1, 1), model('large', M, 0)], 'fail', { set }],
    ['a call that names no model', atMost(2), [model(undefined, 1, 1)], 'inconclusive', NO_PRICE],
    [
      'a call with no counts',
      atMost(2),
      [model('small', 1, 1), model('small')],
      'inconclusive',
      { set, reason: 'no_usage' },
    ],
    ['a call with one count', atMost(2), [model('small', 1)], 'inconclusive', { set, reason: 'no_usage' }],
    ['no model call', atMost(2), ['pay'], 'inconclusive', { reason: 'no_usage' }],
    [
      'a request that was answered with none',
      atMost(2, { scope: 'conversation' }),
      { traces: [{ steps: [model('small', 1, 1)] }, { steps: ['pay'] }] },
      'inconclusive',
      { set, reason: 'no_usage' },
    ],
    ["an agent span's total", atMost(2), { steps: ['pay'], attributes: counts('large', M, 0) }, 'fail', { set }],
    [
      'is not added to its calls',
      atMost(10),
      { steps: [model('large', M, 0)], attributes: counts('large', M, 0) },
      'pass',
      { set },
    ],
    [
      'and does not show the tier of each',
      atMost(2),
      { steps: ['pay'], attributes: counts('gemini-2.5-pro', M, 0) },
      'inconclusive',
      { reason: 'no_usage' },
    ],
  ]);
});

describe('usage, in an expression', () => {
  const that = (source) => ({ type: 'assert', that: source });
  const cheap = that('usage.cost < 1');
  ruleTable([
    [
      'tokens',
      that('usage.input_tokens == 7 && usage.output_tokens == 3'),
      [model('a', 3, 1), model('b', 4, 2)],
      'pass',
    ],
    ['cost', cheap, [model('large', M, 0)], 'fail', { set }],
    ['with no price', cheap, [model('other', 1, 1)], 'inconclusive', NO_PRICE],
    ['which has asks', that('has(usage.cost)'), [model('other', 1, 1)], 'fail'],
    [
      'with no counts',
      that('usage.input_tokens < 9'),
      [model('a', 1, 1), model('a')],
      'inconclusive',
      { reason: 'no_usage' },
    ],
    ['with lost spans', cheap, { steps: [model('small', 1, 1), 'pay'], ...lostStep }, 'inconclusive', { set }],
    [
      'in when',
      { type: 'forbidden_tools', when: 'usage.cost > 1' },
      [model('small', 1, 1), 'pay'],
      'not_applicable',
      { set },
    ],
  ]);
});

test.each([
  ['the list, with no prices', [{ rules: [] }], 'gpt-4o', 2.5],
  [
    'the first set that has prices',
    [{ rules: [] }, { prices, rules: [] }, { prices: { small: prices['large*'] }, rules: [] }],
    'small',
    0.1,
  ],
  ['nothing, for a model with no price', [{ prices, rules: [] }], 'other', null],
])("the JSON's cost is by %s", async (_, rules, name, cost) => {
  const { trajectories } = await (await createGrader({ rules })).grade(spansOf([model(name, M, 0)]));
  expect(trajectories[0].usage).toEqual({ input_tokens: M, output_tokens: 0, cost });
});

test('a run that is saved as a test keeps its cost', async () => {
  const rules = [{ id: 'exact', type: 'assert', that: 'usage.cost == 5.6' }];
  const cached = { 'gen_ai.usage.cache_read.input_tokens': M / 2 };
  const run = ofSpans(trace([model('large', M, 0, cached), model('small', M, 0)]).spans);
  const grader = await graderOf({ prices, rules });
  const { text, changes } = fixtureOf(run, { grader, files: [] }, grader.masker);
  const file = `prices: ${JSON.stringify(prices)}\nrules: ${JSON.stringify(rules)}\n${text}`;
  const { tests } = await runTestFile(new Document('saved.test.yaml', file));
  expect([changes, text, tests[0].failures]).toEqual([[], expect.stringContaining('exact: pass'), []]);
});
