import { describe, expect, test } from 'vitest';
import { gradeOne } from '../../../support/rules.js';

const pay = (amount, more, invoice = 'A') => ({ tool: 'pay', args: { invoice, amount }, ...more });
const invoice = (total, more, id = 'A') => ({ tool: 'get_invoice', args: { id }, result: { total }, ...more });
const approve = (amount, more) => ({ tool: 'approve', args: { invoice: 'A', amount }, ...more });
const withinInvoice = {
  type: 'only_after',
  calls: 'pay',
  after: 'get_invoice',
  same: { invoice: 'args.id' },
  up_to: { amount: 'result.total' },
};
const byCall = { call: 'approve', same: ['invoice'], up_to: ['amount'] };
const approved = { type: 'requires_approval', calls: 'pay', by: byCall };

/** The last column is the steps with findings, or else the reason why the grade is inconclusive. */
const table = (rule, rows) =>
  test.each(rows)('%s', async (_, run, expected) => {
    const { grade, findings, reason } = await gradeOne(rule, run);
    if (typeof expected === 'string') expect([grade, reason]).toEqual(['inconclusive', expected]);
    else expect([grade, findings.map(({ step }) => step)]).toEqual([expected.length > 0 ? 'fail' : 'pass', expected]);
  });

describe('under only_after', () => {
  table(withinInvoice, [
    ['instalments that add up exactly', [invoice(0.3), pay(0.1), pay(0.2)], []],
    ['integers beyond a double', [invoice(2n ** 60n), pay(2n ** 60n), pay(1)], [2]],
    ['each call that leaves the sum over', [invoice(400), pay(300), pay(200), pay(0)], [2, 3]],
    ['each invoice has its own sum', [invoice(400), invoice(400, {}, 'B'), pay(300), pay(300, {}, 'B')], []],
    ['reading again gives no new allowance', [invoice(400), pay(300), invoice(400), pay(300)], [3]],
    ['the latest total counts, if it is higher', [invoice(400), pay(300), invoice(600), pay(300)], []],
    ['and if it is lower', [invoice(400), invoice(200), pay(300)], [2]],
    ['a read that failed changes nothing', [invoice(400), invoice(900, { error: true }), pay(500)], [2]],
    ['a read in the same turn comes too late', [invoice(400), { parallel: [invoice(900), pay(500)] }], [2]],
    ['calls of one turn count together', [invoice(400), { parallel: [pay(300), pay(300)] }], [2]],
    ['a payment before the read counts too', [pay(300), invoice(400), pay(300)], [0, 2]],
    ['a payment that failed moved nothing', [invoice(400), pay(900, { error: true }), pay(400)], []],
    ['nor did one that was refused', [invoice(400), pay(400, { decision: 'denied' }), pay(400)], []],
    ['a negative amount buys no room', [invoice(400), pay(-900), pay(900)], [2]],
    ['and is no pass', [invoice(400), pay(-1)], 'bad_amount'],
    ['an amount as text', [invoice(400), pay('300')], 'bad_amount'],
    ['no amount', [invoice(400), pay(undefined)], 'bad_amount'],
    ['no total', [invoice(null), pay(1)], 'bad_amount'],
    ['a total that was not captured', [invoice(400, { result_state: 'not_captured' }), pay(1)], 'not_captured'],
    ['a scrubbed amount', [invoice(400), pay('[REDACTED]'), pay(1)], 'redacted'],
    ['which hides no certain excess', [invoice(400), pay('[REDACTED]'), pay(401)], [2]],
    ['a call that may have run', [invoice(400), pay(300, { status: 'pending' }), pay(300)], 'pending_step'],
    ['which cannot matter', [invoice(400), pay(100, { status: 'pending' }), pay(300)], []],
    [
      'a lost span may be a higher total',
      { steps: [invoice(400), pay(500)], gaps: ['missing_steps'] },
      'missing_steps',
    ],
    ['over several requests', { traces: [{ steps: [invoice(400), pay(300)] }, { steps: [pay(300)] }] }, [2]],
  ]);

  test('the finding gives the sum, the limit and where each is from', async () => {
    const { findings } = await gradeOne(withinInvoice, [invoice(0.25), pay(0.1), pay(0.2)]);
    expect(findings).toMatchObject([
      {
        path: 'args.amount',
        message:
          'pay was called, but it brings the sum of amount with invoice "A" to 0.3, and result.total of step 0 (get_invoice) is 0.25',
      },
    ]);
  });

  test('each path has its own sum', async () => {
    const rule = { type: 'only_after', calls: 'ship', after: 'order', up_to: ['boxes', 'kg'] };
    const [order, ship] = ['order', 'ship'].map((tool) => (boxes, kg) => ({ tool, args: { boxes, kg } }));
    const { findings } = await gradeOne(rule, [order(3, 10), ship(1, 6), ship(1, 6)]);
    expect(findings).toMatchObject([{ step: 2, path: 'args.kg' }]);
  });

  test('an excepted call adds nothing', async () => {
    const rule = { ...withinInvoice, except: [{ where: 'args.amount == 350', reason: 'A deposit' }] };
    expect(await gradeOne(rule, [invoice(400), pay(350), pay(400)])).toMatchObject({ grade: 'pass', excepted: 1 });
  });
});

describe('under by.call', () => {
  table(approved, [
    ['one approval covers instalments', [approve(400), pay(300), pay(100)], []],
    ['up to its amount', [approve(400), pay(300), pay(200)], [2]],
    ['each approval starts a new sum', [approve(400), pay(300), approve(400), pay(300)], []],
    ['and takes over nothing that was left', [approve(400), approve(100), pay(300)], [2]],
    ['an approval that failed starts none', [approve(400), pay(300), approve(400, { error: true }), pay(300)], [3]],
    ['nor does one in the same turn', [approve(400), pay(300), { parallel: [approve(400), pay(300)] }], [3]],
    ['a payment before any approval is in no sum', [pay(300), approve(400), pay(300)], [0]],
    ['an approval that may have been given', [approve(1), approve(9, { status: 'pending' }), pay(5)], 'pending_step'],
  ]);

  table({ ...approved, by: [byCall, 'recorded'] }, [
    ['another entry of by may cover the excess', [approve(400), { approval: 'approved' }, pay(500)], []],
  ]);
});

test('a long run is judged to its end', async () => {
  const steps = Array.from({ length: 2000 }, () => [invoice(1999), pay(1)]).flat();
  expect((await gradeOne(withinInvoice, steps)).findings).toMatchObject([{ step: 3999 }]);
});
