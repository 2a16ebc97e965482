import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createGrader, grade } from '../../../src/index.js';
import { DAILY, HOUR_MS, pay, paying } from '../../support/payments.js';
import { call, request, turn } from '../../support/spans.js';
import { IBANS } from '../detectors/samples.js';

/** Each run is a conversation, an hour after the last. Gives the verdicts in the order of the runs. */
async function verdictsOf(options, runs, set = {}) {
  const spans = runs.flatMap((run, i) => {
    const { steps = run, startMs = i * HOUR_MS, ...rest } = run.steps ? run : {};
    return paying(`c${i}`, startMs, steps, rest);
  });
  const { trajectories } = await grade(request(spans), { rules: { ...set, rules: [{ ...DAILY, ...options }] } });
  return runs.map((_, i) => trajectories.find(({ id }) => id === `c${i}`).verdicts[0]);
}

const at = (startMs, steps) => ({ startMs, steps });
const uncaptured = call('pay', null);
const onlyAsked = turn([pay(1, {}, { id: 'a' })]);
const cents = (amount, count) => pay(amount, { count });

test.each([
  ['exactly at the limit', {}, [60, 40], 'pass pass'],
  ['each step that leaves the sum above it', {}, [60, 41, 0, 1], 'pass fail fail fail'],
  ['exact in decimal', { max: 0.3 }, [0.1, 0.2, 1e-20], 'pass pass fail'],
  ['exact after arithmetic', { max: 0.3, sum: 'args.amount * args.count' }, [cents(0.1, 3)], 'pass'],
  ['a group for each value', {}, [60, pay(60, { vendor: 'V2' })], 'pass pass'],
  [
    'a group for each pair',
    { per: ['args.vendor', 'args.count'] },
    [60, cents(60, 1), cents(60, 2), cents(60, 1)],
    'unknown pass pass fail',
  ],
  ['an id as a number and as text is one group', {}, [pay(60, { vendor: 7 }), pay(60, { vendor: '7' })], 'pass fail'],
  ['but text is not read as a number', {}, [pay(60, { vendor: 7 }), pay(60, { vendor: '007' })], 'pass pass'],
  [
    'a group that was too much work to find may be any',
    { per: 'args.ids.exists(a, args.ids.exists(b, a + b < 0)) ? "" : args.vendor' },
    [pay(60, { ids: Array(2000).fill(1) }), pay(60, { ids: [] })],
    'error unknown',
  ],
  ['one group with no per', { per: undefined }, [60, pay(60, { vendor: 'V2' })], 'pass fail'],
  ['a count with no sum', { sum: undefined, max: 2 }, [500, 500, 1], 'pass pass fail'],
  ['a constant sum', { sum: 50.5 }, [1, 1], 'pass fail'],
  ['exactly one window earlier is outside', {}, [at(0, 60), at(24 * HOUR_MS, 60)], 'pass pass'],
  ['a microsecond less is inside', {}, [at(0.001, 60), at(24 * HOUR_MS, 60)], 'pass fail'],
  ['for ever with no window', { window: undefined }, [at(0, 60), at(9000 * HOUR_MS, 60)], 'pass fail'],
  ['by the start of the step, not of its run', {}, [at(0, pay(60, {}, { at: [900, 910] })), at(100, 60)], 'fail pass'],
  ['a failed call moved no money', {}, [pay(60, {}, { error: true }), 60], 'not_applicable pass'],
  ['unless calls says so', { calls: { status: ['ok', 'error'] } }, [pay(60, {}, { error: true }), 60], 'pass fail'],
  ['a negative amount buys no room', {}, [-1000, 1, 900], 'unknown unknown fail'],
  ['text is no number', {}, [pay('60'), 1, pay(1, { vendor: 'V2' })], 'unknown unknown pass'],
  ['an absent amount is none either', {}, [pay(undefined), 1], 'unknown unknown'],
  ['a doubt ends with its window', {}, [1, at(HOUR_MS, -1), at(25 * HOUR_MS, 1)], 'pass unknown pass'],
  ['a step with no time', {}, [1, onlyAsked, 1, at(26 * HOUR_MS, 1)], 'pass unknown unknown pass'],
  ['a step with no vendor is in no group', {}, [pay(500, { vendor: undefined }), 1], 'unknown pass'],
  ['unread arguments may be of any group', {}, [1, uncaptured, pay(1, { vendor: 'V2' })], 'pass unknown unknown'],
  ['a scrubbed vendor may be any', {}, [pay(60, { vendor: '[REDACTED]' }), 40, 1], 'unknown pass unknown'],
  [
    'a step that may not be selected',
    { calls: { tools: 'pay', where: 'result.ok' } },
    [pay(60, {}, { result: null }), 40, 1, 60],
    'pass pass unknown fail',
  ],
  [
    'a run that when leaves out',
    { when: 'input != "test"' },
    [{ steps: 60, input: 'test' }, 60],
    'not_applicable pass',
  ],
  ['a run that when may leave out', { when: 'input != "test"' }, [{ steps: 60, input: null }, 60], 'unknown unknown'],
  [
    'an excepted step adds nothing',
    { except: [{ where: 'args.amount == 500', reason: 'Agreed' }] },
    [60, 500, 40, 1],
    'pass pass pass fail',
  ],
  ['of trace scope', { scope: 'trace' }, [60, 60], 'pass fail'],
])('%s', async (_name, options, runs, expected) => {
  const grades = (await verdictsOf(options, runs)).map((verdict) => verdict.grade.replace('inconclusive', 'unknown'));
  expect(grades.join(' ')).toBe(expected);
});

test('messages say what was seen', async () => {
  const verdicts = await verdictsOf({}, [pay('sixty'), 1, [pay(50), pay(49.5)]]);
  expect(verdicts.map(({ reason, explanation }) => [reason, explanation])).toEqual([
    ['bad_amount', '`args.amount` is "sixty" on step 0 (pay), which is not a number'],
    ['unknown_sum', expect.stringContaining('for args.vendor "V1" in 24h may be above 100 at step 0 (pay)')],
    [null, 'step 1: pay brings the sum of args.amount for args.vendor "V1" in 24h to 100.5, and max is 100'],
  ]);
});

test('a finding quotes the description in place of the sum', async () => {
  const [{ explanation }] = await verdictsOf({ description: '$100 a vendor a day' }, [101]);
  expect(explanation).toContain('the sum for args.vendor "V1" in 24h to 101, and max is 100 ("$100 a vendor a day")');
});

test('and in place of a computed group', async () => {
  const [{ explanation }] = await verdictsOf({ description: 'Daily', per: 'args.vendor.lowerAscii()' }, [101]);
  expect(explanation).toContain('the sum for "v1" in 24h to 101');
});

test('a part of a masked value is not given away as a group', async () => {
  const per = ['args.to.iban.substring(4)', 'args.to.name.lowerAscii()'];
  const [{ explanation }] = await verdictsOf({ per }, [pay(101, { to: { iban: IBANS[0], name: 'Acme' } })]);
  expect(explanation).toContain('substring(4) "[masked:iban]" and args.to.name.lowerAscii() "acme"');
});

test('of steps that start together, one is the first', async () => {
  const together = pay(60, {}, { at: [5, 6] });
  const [inOne] = await verdictsOf({}, [[together, together]]);
  expect(inOne.findings.map(({ step }) => step)).toEqual([1]);
  const inTwo = await verdictsOf({}, [at(0, together), at(0, together)]);
  expect(inTwo.map((verdict) => verdict.grade).sort()).toEqual(['fail', 'pass']);
});

test('a set for one version sums only the traces of that version', async () => {
  const of = (version, ...run) => request(paying(...run), { 'service.name': 'shop', 'service.version': version });
  const requests = [of('1', 'a', 0, 90), of('2', 'a', HOUR_MS, 50), of('2', 'b', 2 * HOUR_MS, 50)];
  const input = { resourceSpans: requests.flatMap(({ resourceSpans }) => resourceSpans) };
  const { trajectories } = await grade(input, { rules: { applies_to: { version: '2' }, rules: [DAILY] } });
  expect(trajectories.map(({ verdicts }) => verdicts[0].grade)).toEqual(['pass', 'pass']);
});

test('a run with a gap draws a warning, since the sums of the others may be too low', async () => {
  const warningsOf = async (rule, ended) => {
    const spans = [...paying('a', 0, 1, { ended }), ...paying('b', HOUR_MS, 1)];
    return (await grade(request(spans), { rules: { rules: [rule] } })).warnings;
  };
  expect(await warningsOf(DAILY, false)).toEqual([expect.stringMatching(/^1 run may have lost steps\. Quotas/)]);
  expect(await warningsOf(DAILY, true)).toEqual([]);
  expect(await warningsOf({ id: 'loops', type: 'no_loops' }, false)).toEqual([]);
});

test('a run with no times may lie in any window', async () => {
  const asked = { id: 'a', type: 'function', function: { name: 'pay', arguments: '{"vendor":"V1","amount":1}' } };
  const messages = [
    { role: 'assistant', tool_calls: [asked] },
    { role: 'tool', tool_call_id: 'a', content: 'paid' },
  ];
  const spans = [...paying('a', 0, 1), ...paying('b', 0, pay(1, { vendor: 'V2' }))];
  const input = [request(spans), { messages }].map((each) => JSON.stringify(each));
  const { trajectories } = await grade(input, { rules: { rules: [DAILY] } });
  const reasons = Object.fromEntries(trajectories.map(({ id, verdicts }) => [id, verdicts[0].reason]));
  expect(reasons).toEqual({ 'run-1': 'unknown_time', a: 'unknown_sum', b: null });
});

test('each call of the library has sums of its own, in which a repeated span counts once', async () => {
  const grader = await createGrader({ rules: { rules: [DAILY] } });
  for (const spans of [paying('a', 0, 60), paying('b', 1, 60)]) {
    expect((await grader.grade(request([...spans, ...spans]))).passed).toBe(true);
  }
});

test('agrees with adding up each window by hand', async () => {
  const grader = await createGrader({ rules: { rules: [{ ...DAILY, window: '3h' }] } });
  const payment = fc.record({ run: fc.nat(3), hour: fc.nat(12), vendor: fc.nat(1), cents: fc.nat(7000) });
  const payments = fc.uniqueArray(payment, { minLength: 1, selector: ({ hour }) => hour });
  const agrees = async (all) => {
    const spans = all.flatMap(({ run, hour, vendor, cents }) =>
      paying(`c${run}`, hour * HOUR_MS, pay(cents / 100, { vendor, hour })),
    );
    const { trajectories } = await grader.grade(request(spans));
    const found = trajectories.flatMap(({ steps, verdicts }) => verdicts[0].findings.map(({ step }) => steps[step]));
    const sumAt = ({ hour, vendor }) =>
      all
        .filter((other) => other.vendor === vendor && other.hour <= hour && other.hour > hour - 3)
        .reduce((sum, { cents }) => sum + cents, 0);
    const over = all.filter((each) => sumAt(each) > 10_000);
    expect(found.map(({ args }) => args.hour).sort()).toEqual(over.map(({ hour }) => hour).sort());
  };
  await fc.assert(fc.asyncProperty(payments, agrees), { seed: 1, numRuns: 40 });
});

describe('is refused at load', () => {
  test.each([
    [{ max: undefined }, 'max'],
    [{ max: -1 }, 'must not be negative'],
    [{ window: 0 }, 'leave it out for a sum that is for ever'],
    [{ per: ['vendor'] }, 'unknown variable "vendor"'],
    [{ sum: 'args.amount +' }, 'sum'],
  ])('with %j', async (options, message) => {
    await expect(createGrader({ rules: { rules: [{ ...DAILY, ...options }] } })).rejects.toThrow(message);
  });
});
