import { describe, expect, test } from 'vitest';
import { conversationKey, isConversationKey } from '../../../../src/contracts/records.js';
import { loadGrader } from '../../../../src/loading/rules/load.js';
import { stillFiring } from '../../../support/agreement.js';
import { openRig, WAITS } from '../../../support/live-grader.js';
import { DAILY, HOUR_MS, pay, paying } from '../../../support/payments.js';
import { scratch } from '../../../support/scratch.js';
import { turn } from '../../../support/spans.js';

const LOOPS = { id: 'loops', type: 'no_loops' };
const FOR_EVER = { ...DAILY, window: undefined };

async function openQuotaRig(rules = [DAILY], settings = {}) {
  const rig = await openRig({ rules }, settings);
  const close = async () => {
    await rig.wait(0);
    await rig.wait(WAITS.settleMs);
    await rig.live().publishDue();
  };
  return Object.assign(rig, {
    close,
    /** Sends one run, and waits until it has closed and all that follows from it is published. */
    async pay(...run) {
      await rig.send(paying(...run));
      await close();
    },
    async reload(others, set) {
      const file = scratch().write('rules.json', { name: 'test', ...set, rules: others });
      rig.grader = await loadGrader({ ruleFiles: [file] });
    },
    grades: async (...ids) => (await Promise.all(ids.map((id) => rig.verdict(id, 'daily')))).map((each) => each?.grade),
    explanation: async (id) => (await rig.verdict(id, 'daily')).explanation,
    alertsBy: () => rig.sent.alerts.map(({ status, subject }) => `${status} ${subject.trajectoryId}`),
    count: (table) => rig.catalog.database.get(`SELECT count(*) FROM ${table}`)[0],
    /** Lets retention take all that is stored, up to the time `sinceMs`. */
    expireAll(sinceMs) {
      rig.storedSinceMs = sinceMs;
      return rig.exclusively(() => rig.catalog.expire(rig.batches.length, 1000));
    },
  });
}

/** The time of day at which `paying` starts a run, given its `startMs`. */
const timeOf = (startMs) => Number(BigInt(paying('any', startMs, []).at(-1).startTimeUnixNano) / 1_000_000n);

test('a step over the limit alerts at once, even beside the one that it follows', async () => {
  const rig = await openQuotaRig();
  await rig.send([...paying('a', 0, 60), ...paying('b', 100, 60, { ended: false })]);
  expect(rig.alertsBy()).toEqual(['firing b']);
  expect(rig.count('quota_sweeps')).toBe(0);
});

test('a late step revises closed conversations after it, and their sums, but alerts once for each', async () => {
  const rig = await openQuotaRig();
  for (const [id, hour] of [
    ['c', 3],
    ['d', 4],
    ['next day', 28],
  ])
    await rig.pay(id, hour * HOUR_MS, 45);
  await rig.pay('b', 2 * HOUR_MS, 20);
  await rig.pay('a', HOUR_MS, 1);
  expect(await rig.grades('a', 'b', 'c', 'd', 'next day')).toEqual(['pass', 'pass', 'pass', 'fail', 'pass']);
  expect(await rig.verdict('d', 'daily')).toMatchObject({
    revision: 2,
    explanation: expect.stringContaining('to 111,'),
  });
  expect(rig.alertsBy()).toEqual(['firing d']);
  expect(rig.count('quota_sweeps')).toBe(0);
});

test('a late step grades again only the conversations whose verdict it changes', async () => {
  const rig = await openQuotaRig();
  await rig.send([1, 2, 3].flatMap((hour) => paying(`c${hour}`, hour * HOUR_MS, 30)));
  await rig.close();
  rig.watched.length = 0;
  await rig.pay('late', 0, 20);
  expect(rig.watched.filter(isConversationKey)).toEqual(['late', 'c3'].map(conversationKey));
});

test('a revision of a closed run does not try the other rules that have been added since', async () => {
  const rig = await openQuotaRig();
  await rig.pay('b', HOUR_MS, 60);
  await rig.reload([DAILY, { id: 'never', type: 'forbidden_tools', calls: { where: 'args.amount == 60' } }]);
  await rig.pay('a', 0, 50);
  expect(rig.alerted()).toEqual(['firing daily']);
  expect(await rig.verdict('b', 'never')).toBeUndefined();
});

test.each([
  ['its selector', { trusted: true }, { pay: { trusted: false } }, { trusted: false }, { pay: { trusted: false } }],
  ['the catalogue', { trusted: false }, { pay: { trusted: true } }, { trusted: false }, { pay: { trusted: false } }],
])('a change of `trusted` in %s counts the stored traffic again', async (_name, calls, tools, newCalls, newTools) => {
  const rig = await openQuotaRig();
  await rig.reload([{ ...DAILY, calls }], { tools });
  await rig.pay('a', 0, 60);
  await rig.reload([{ ...DAILY, calls: newCalls }], { tools: newTools });
  await rig.pay('b', HOUR_MS, 60);
  expect(await rig.grades('a', 'b')).toEqual(['not_applicable', 'fail']);
});

test('a sweep over many pages goes on after a crash at any tick', async () => {
  const rig = await openQuotaRig([{ ...FOR_EVER, max: 300 }]);
  const many = (id, startMs) => paying(id, startMs, Array(100).fill(pay(1)));
  await rig.send(['b', 'c', 'd'].flatMap((id, i) => many(id, (i + 1) * HOUR_MS)));
  await rig.close();
  await rig.send(paying('a', 0, 50));
  for (let tick = 0; tick < 4; tick++) await rig.crash();
  await rig.close();
  const { findings } = await rig.verdict('d', 'daily');
  expect(findings.map(({ step }) => step)).toEqual(Array.from({ length: 50 }, (_, i) => 50 + i));
  expect(stillFiring(rig.sent.alerts)).toHaveLength(10);
});

test('a trace that joins its conversation counts once, and keeps its alert', async () => {
  const rig = await openQuotaRig();
  await rig.pay('a', 0, 50);
  const [call, root] = paying('b', HOUR_MS, 51, { idOnRoot: true });
  for (const span of [call, root, call]) await rig.send([span]);
  await rig.close();
  expect(await rig.explanation('b')).toContain('to 101,');
  expect(rig.alerted()).toEqual(['firing daily']);
});

test('a call that is in flight leaves other conversations alone, until its trace goes idle without it', async () => {
  const rig = await openQuotaRig();
  await rig.send(paying('a', 0, turn([pay(1, {}, { id: 'asked' })]), { ended: false }));
  await rig.pay('b', HOUR_MS, 1);
  expect(await rig.grades('b')).toEqual(['pass']);
  await rig.wait(WAITS.idleMs);
  await rig.close();
  expect(await rig.verdict('b', 'daily')).toMatchObject({ grade: 'inconclusive', reason: 'unknown_sum' });
});

test('a step that its agent span will except raises no alert in another conversation meanwhile', async () => {
  const except = [{ where: 'attributes["tenant.id"] == "payroll"', reason: 'Agreed' }];
  const rig = await openQuotaRig([{ ...DAILY, except }]);
  const [call, root] = paying('a', 0, 90, { attributes: { 'tenant.id': 'payroll' } });
  await rig.send([call]);
  await rig.pay('b', HOUR_MS, 20);
  await rig.send([root]);
  await rig.close();
  expect(await rig.verdict('a', 'daily')).toMatchObject({ grade: 'pass', excepted: 1 });
  expect(rig.alerted()).toEqual([]);
});

test('a shadow set has sums of its own, and sends nothing', async () => {
  const rig = await openQuotaRig();
  await rig.reload([DAILY], { name: 'next', mode: 'shadow' });
  await rig.pay('b', HOUR_MS, 60);
  await rig.pay('a', 0, 60);
  expect(await rig.verdict('b', 'daily')).toMatchObject({ mode: 'shadow', grade: 'fail' });
  expect(rig.alerted()).toEqual([]);
});

test('the steps that a long trace has let go still count', async () => {
  const rig = await openQuotaRig([DAILY], { maxSteps: 10 });
  for (const span of paying('a', 0, Array(50).fill(pay(2)))) await rig.send([span]);
  await rig.pay('b', HOUR_MS, 1);
  expect((await rig.archive.get('a')).trajectory.gaps).toContain('overflow');
  expect(await rig.explanation('b')).toContain('to 101,');
});

test('with no quota, nothing is asked of its tables after the start', async () => {
  const rig = await openQuotaRig([LOOPS]);
  rig.catalog.database.exec('DROP TABLE contributions; DROP TABLE quotas; DROP TABLE quota_sweeps');
  await rig.pay('a', 0, 60);
  expect((await rig.verdict('a', 'loops')).grade).toBe('pass');
});

test('a store that cannot be read stops grading, and sets no conversation aside', async () => {
  const rig = await openQuotaRig();
  rig.catalog.quotas.ofTraces = () => {
    throw new Error('disk I/O error');
  };
  await rig.add(paying('a', 0, 60));
  await rig.live().flush();
  await expect(rig.live().amend([])).rejects.toThrow('grading has stopped');
  expect(rig.sent.setAside).toBe(0);
});

describe('past retention', () => {
  test('a share still counts, once even if its trace is sent again, and beside a late span of that trace', async () => {
    const rig = await openQuotaRig([FOR_EVER]);
    const [first, second, root] = paying('a', 0, [pay(60), pay(30)]);
    await rig.send([first, root]);
    await rig.close();
    for (const again of [
      [first, root],
      [second, root],
    ]) {
      await rig.expireAll(timeOf(HOUR_MS));
      await rig.send(again);
      await rig.close();
    }
    await rig.pay('b', 9000 * HOUR_MS, 11);
    expect(await rig.explanation('b')).toContain('to 101,');
  });

  test('an erasure finds the share by conversation or by trace, and the steps after it pass', async () => {
    const rig = await openQuotaRig();
    const spans = paying('a', 0, 60);
    await rig.send(spans);
    await rig.close();
    await rig.expireAll(timeOf(HOUR_MS));
    await rig.pay('b', 2 * HOUR_MS, 60);
    expect(rig.catalog.keyToErase(spans[0].traceId)).toBe(conversationKey('a'));
    await rig.erase([rig.catalog.keyToErase('a')]);
    await rig.crash();
    await rig.close();
    expect(rig.alertsBy()).toEqual(['firing b', 'retracted b']);
    expect(await rig.grades('b')).toEqual(['pass']);
  });

  test('a share is dropped once no window can reach it, and a step that comes later still is told so', async () => {
    const rig = await openQuotaRig();
    await rig.pay('a', 0, 60);
    // However short retention is, a step may come a day late.
    rig.clock.advance(timeOf(47 * HOUR_MS) - rig.clock.nowMs());
    await rig.expireAll(timeOf(46 * HOUR_MS));
    await rig.close();
    expect(rig.count('contributions')).toBe(1);
    rig.clock.advance(100 * HOUR_MS);
    await rig.expireAll(timeOf(24 * HOUR_MS));
    await rig.close();
    expect(rig.count('contributions')).toBe(1);
    await rig.expireAll(timeOf(25 * HOUR_MS));
    await rig.close();
    expect(rig.count('contributions')).toBe(0);
    await rig.pay('late', HOUR_MS, 60);
    await rig.pay('new', 26 * HOUR_MS, 60);
    expect(await rig.explanation('late')).toContain('before what is known');
    expect(await rig.explanation('new')).toBe('no violation');
  });

  test('a share is kept for a stored step that is older than the journal', async () => {
    const rig = await openQuotaRig();
    await rig.pay('a', 0, 60);
    await rig.expireAll(timeOf(0));
    await rig.pay('backdated', HOUR_MS, 60);
    rig.storedSinceMs = timeOf(100 * HOUR_MS);
    rig.clock.advance(timeOf(200 * HOUR_MS) - rig.clock.nowMs());
    await rig.close();
    expect(rig.count('contributions')).toBe(2);
  });

  test('a removed quota keeps its sums for as long as the stored traffic covers its absence', async () => {
    const rig = await openQuotaRig([FOR_EVER]);
    await rig.pay('a', 0, 60);
    await rig.expireAll(rig.clock.nowMs());
    await rig.reload([LOOPS]);
    await rig.pay('b', HOUR_MS, 30);
    await rig.reload([FOR_EVER]);
    await rig.pay('c', 2 * HOUR_MS, 11);
    expect(await rig.explanation('c')).toContain('to 101,');
    await rig.reload([LOOPS]);
    await rig.close();
    rig.storedSinceMs = rig.clock.nowMs();
    await rig.close();
    expect([rig.count('contributions'), rig.count('quotas')]).toEqual([0, 0]);
  });
});

describe('a new or changed quota', () => {
  test('starts from the stored traffic, gives closed runs no verdict, and says how far back it knows', async () => {
    const rig = await openQuotaRig([LOOPS]);
    rig.storedSinceMs = timeOf(-HOUR_MS);
    for (const [i, id] of ['a', 'b'].entries()) await rig.pay(id, i * HOUR_MS, 60);
    await rig.reload([DAILY]);
    await rig.pay('over', 2 * HOUR_MS, 1);
    await rig.pay('early', 22 * HOUR_MS, pay(1, { vendor: 'V2' }));
    await rig.pay('later', 23 * HOUR_MS, pay(1, { vendor: 'V2' }));
    expect(rig.alertsBy()).toEqual(['firing over']);
    expect(await rig.grades('a', 'b')).toEqual([undefined, undefined]);
    expect(await rig.explanation('early')).toContain(`since ${new Date(rig.storedSinceMs).toISOString()}`);
    expect(await rig.explanation('later')).toBe('no violation');
  });

  test('revises the runs that closed while it was counting, across a crash', async () => {
    const rig = await openQuotaRig([LOOPS]);
    await rig.send(Array.from({ length: 40 }, (_, i) => paying(`old ${i}`, i * 100, 2.5)).flat());
    await rig.close();
    await rig.reload([DAILY]);
    rig.clock.msPerReading = 10;
    await rig.send([...paying('over', HOUR_MS, 1), ...paying('within', HOUR_MS, pay(1, { vendor: 'V2' }))]);
    await rig.live().flush();
    for (let tick = 0; tick < 4; tick++) await rig.wait(WAITS.settleMs);
    expect(await rig.explanation('over')).toContain('still being counted');
    await rig.crash();
    await rig.close();
    expect(await rig.explanation('over')).toContain('to 101,');
    expect(await rig.explanation('within')).toBe('no violation');
  });

  test.each([
    ['max', { max: 90 }, 'to 111,'],
    ['window', { window: '48h' }, 'to 111,'],
    ['except', { max: 90, except: [{ where: 'args.amount == 20', reason: 'Agreed' }] }, 'to 91,'],
    ['sum', { sum: 'args.amount * 1.0' }, 'before what is known'],
  ])('keeps the sums from before retention unless it sums something else: %s', async (_name, change, expected) => {
    const rig = await openQuotaRig();
    await rig.pay('expired', 0, 60);
    await rig.expireAll(timeOf(HOUR_MS));
    await rig.pay('stored', 2 * HOUR_MS, 20);
    await rig.reload([{ ...DAILY, ...change }]);
    await rig.pay('new', 3 * HOUR_MS, 31);
    expect(await rig.explanation('new')).toContain(expected);
  });

  test('raises no alert on a closed run when a later erasure has its group gone over again', async () => {
    const rig = await openQuotaRig();
    for (const [i, id] of ['a', 'b', 'c'].entries()) await rig.pay(id, i * HOUR_MS, 30);
    await rig.reload([{ ...DAILY, max: 50 }]);
    await rig.erase([conversationKey('a')]);
    await rig.close();
    expect(rig.alerted()).toEqual([]);
  });

  test('loses no revision that was waiting when the rules were loaded again', async () => {
    const rig = await openQuotaRig();
    await rig.pay('b', HOUR_MS, 60);
    await rig.send(paying('a', 0, 60));
    const { store } = rig.live();
    const conversations = store.conversations.bind(store);
    const reloaded = await loadGrader({ ruleFiles: [rig.rulesFile] });
    store.conversations = (keys) => {
      rig.grader = reloaded;
      return conversations(keys);
    };
    await rig.close();
    expect(rig.grader).toBe(reloaded);
    expect(rig.alertsBy()).toEqual(['firing b']);
  });

  test('raises no alert on a closed run when an exception is taken away', async () => {
    const rig = await openQuotaRig([{ ...DAILY, except: [{ where: 'args.amount == 90', reason: 'Agreed' }] }]);
    await rig.pay('a', 0, 90);
    await rig.pay('b', HOUR_MS, 20);
    await rig.reload([DAILY]);
    await rig.pay('c', 2 * HOUR_MS, 1);
    expect(rig.alertsBy()).toEqual(['firing c']);
  });
});
