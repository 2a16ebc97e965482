import { expect, test } from 'vitest';
import { openRig, WAITS } from '../../support/live-grader.js';
import { EACH_PLANT, leaksIn, runWith } from '../../support/planted.js';
import { gradeOne, graderOf } from '../../support/rules.js';
import { call, trace } from '../../support/spans.js';
import { verdictOf } from '../rules/grading.js';

const noPay = { type: 'forbidden_tools', calls: 'pay' };
const ARGS = {
  vendor: 'acme',
  amount: 500,
  big: 2n ** 63n,
  ids: [1, 2],
  blank: '',
  none: null,
  hidden: '[REDACTED]',
  long: `a${'😀'.repeat(500)}`,
};

test.each([
  ['args.vendor', 'acme'],
  ['args.amount', '500'],
  ['args.big', '9223372036854775808'],
  ['args.ids', '[1,2]'],
  ['args.amount > 100', 'true'],
  ['tool + "/" + args.vendor', 'pay/acme'],
  ['args.long', `a${'😀'.repeat(49)}…`],
  ['args.blank', undefined],
  ['args.none', undefined],
  ['args.absent', undefined],
  ['args.hidden', undefined],
  ['args.vendor > 3', undefined],
  ['attributes["tenant.id"]', undefined],
  ['result.total', undefined],
])('%s gives the label %s, and the finding either way', async (source, value) => {
  const run = [{ tool: 'pay', args: ARGS, result_state: 'not_captured' }];
  const { findings } = await gradeOne(noPay, run, { alert_labels: { x: source, tool: 'tool' } });
  expect(findings.map(({ labels }) => labels)).toEqual([{ x: value, tool: 'pay' }]);
});

test.each(['b"x"', 'duration("1s")', 'timestamp(0)', 'type(1)', '1.0 / 0.0', '1u', '{1: 2}'])(
  '%s breaks no rule',
  async (x) => {
    expect((await gradeOne(noPay, ['pay'], { alert_labels: { x } })).grade).toBe('fail');
  },
);

test.each([
  ['args.iban.substring(4)', '[masked:iban]'],
  ['args.iban.lowerAscii()', '[masked:iban]'],
  ['args.iban.startsWith("GB")', 'true'],
])('%s, of a sensitive value, gives %s', async (x, label) => {
  const run = [{ tool: 'pay', args: { iban: 'GB29NWBK60161331926819' } }];
  const { findings } = await gradeOne(noPay, run, { alert_labels: { x } });
  expect(findings[0].labels).toEqual({ x: label });
});

test('each finding has the labels of its own step, and one with no step has none', async () => {
  const set = { alert_labels: { vendor: 'args.vendor' } };
  const run = ['a', 'b'].map((vendor) => ({ tool: 'pay', args: { vendor } }));
  expect((await gradeOne(noPay, run, set)).findings.map(({ labels }) => labels.vendor)).toEqual(['a', 'b']);
  expect((await gradeOne({ type: 'must_call', calls: 'log' }, run, set)).findings[0]).not.toHaveProperty('labels');
});

test('an attribute that only a label names is kept', async () => {
  const run = [call('pay', {}, { attributes: { 'tenant.id': 't-7' } })];
  const { findings } = await verdictOf(noPay, run, { alert_labels: { tenant: 'attributes["tenant.id"]' } });
  expect(findings).toMatchObject([{ labels: { tenant: 't-7' } }]);
});

test.each(EACH_PLANT)('no label gives away $value under $key', async (plant) => {
  const key = JSON.stringify(plant.key);
  const alert_labels = {
    a: `args[${key}]`,
    b: 'args',
    c: `attributes[${key}]`,
    d: `"${'x '.repeat(46)}" + result[${key}]`,
  };
  const { findings } = await gradeOne({ type: 'forbidden_tools', calls: 'save' }, runWith(plant), { alert_labels });
  expect(Object.keys(findings[0].labels)).toEqual(['a', 'b', 'c', 'd']);
  expect(leaksIn(JSON.stringify(findings.map(({ labels }) => labels)), plant.value, 7)).toEqual([]);
});

test.each([
  [{ 'a:b': 'tool' }, 'no ":"'],
  [{ a: 'output' }, 'output'],
  [Object.fromEntries(Array.from({ length: 21 }, (_, at) => [`l${at}`, 'tool'])), 'at most 20'],
])('%j is refused', (alert_labels, words) => expect(graderOf({ alert_labels, rules: [] })).rejects.toThrow(words));

test('a retraction has the labels that its alert had, though the finding has moved to another step', async () => {
  const rule = { id: 'r', type: 'budget', max_calls: 1, when: 'size(steps) < 4' };
  const rig = await openRig({ alert_labels: { vendor: 'args.vendor' }, rules: [rule] });
  const [a, b, ...rest] = trace(
    [...'abcd'].map((vendor) => call('pay', { vendor })),
    { conversation: 'c1' },
  ).spans;
  for (const spans of [rest, [b], [a]]) {
    await rig.send(spans);
    await rig.wait(WAITS.settleMs + 1);
  }
  expect(rig.sent.alerts.map(({ status, finding }) => [status, finding.labels])).toEqual([
    ['firing', { vendor: 'd' }],
    ['retracted', { vendor: 'd' }],
  ]);
});
