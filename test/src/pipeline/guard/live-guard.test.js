import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { conversationKey } from '../../../../src/contracts/records.js';
import { loadGrader } from '../../../../src/loading/rules/load.js';
import { decodeRequest } from '../../../../src/otlp/decode.js';
import { encodeRecord } from '../../../../src/pipeline/guard/encode.js';
import { TestGuard } from '../../../support/guard.js';
import { GUARDED, withAttempt } from '../../../support/guarded.js';
import { openRig, WAITS } from '../../../support/live-grader.js';
import { scratch } from '../../../support/scratch.js';
import { call, EPOCH_MS, trace, turn } from '../../../support/spans.js';

const ORDER = { order: 1 };
const pay = (amount) => ({ vendor: 'V', amount });

async function open(rules = GUARDED, settings = {}) {
  const rig = await openRig(rules, settings);
  // The spans of the tests began ten minutes ago.
  rig.clock.advance(Date.now() - rig.clock.nowMs());
  const verbs = ['check', 'result', 'approval'].map((verb) => [verb, (request) => rig.guard[verb](request)]);
  return { rig, guard: withAttempt(Object.fromEntries(verbs)) };
}

/** Keeps grading busy, so that what is added meanwhile has been acknowledged and not routed. Gives the function that ends it. */
const occupy = (rig) => new Promise((onBusy) => void rig.live().exclusively(-1, () => new Promise(onBusy)));

/** Asks while `acknowledge` has left requests waiting. */
async function askBehind(rig, acknowledge, ask) {
  const release = await occupy(rig);
  acknowledge();
  const answer = ask();
  await setImmediate();
  release();
  return answer;
}

describe('a span that was acknowledged before the check counts', () => {
  test.each([
    ['of its own service, however long it has waited', 'shop', 5000],
    ['of another service that keeps up', 'approvals', 0],
  ])('%s', async (_, service, waitedMs) => {
    const { rig, guard } = await open();
    const acknowledge = () => {
      void rig.add(trace([call('approve', ORDER)], { conversation: 'c' }).spans, service);
      void rig.add(trace([call('pay', pay(60))], { conversation: 'unguarded' }).spans, service);
      rig.clock.advance(waitedMs);
    };
    const ask = () =>
      Promise.all(
        [ORDER, pay(41)].map((args, at) => guard.attempt('c', ['refund', 'pay'][at], args, { service: 'shop' })),
      );
    expect(await askBehind(rig, acknowledge, ask)).toEqual(['allow', 'deny']);
    expect(await guard.attempt('c', 'pay', pay(40))).toBe('allow');
  });

  test('in the trace that the check names, though no span has said whose it is', async () => {
    const { rig, guard } = await open();
    const { traceId, spans } = trace([call('cancel', ORDER)], { ended: false });
    const acknowledge = () => {
      void rig.add(spans, 'tools');
      rig.clock.advance(5000);
    };
    expect(await askBehind(rig, acknowledge, () => guard.attempt('c', 'update', ORDER, { trace: traceId }))).toBe(
      'deny',
    );
    expect(await guard.attempt('c', 'update', ORDER)).toBe('deny');
  });
});

test.each([
  ["a neighbour's backlog does not stand before a check", 'shop', 'refund'],
  ['nor does its own, before a call that no rule judges', 'noisy', 'lookup'],
])('%s', async (_, service, tool) => {
  const { rig, guard } = await open();
  const acknowledge = () => {
    for (let i = 0; i < 50; i++) void rig.add(trace(['lookup']).spans, 'noisy');
    void rig.add(trace([call('approve', ORDER)], { conversation: 'c' }).spans);
    rig.clock.advance(1000);
  };
  const backlogs = [];
  rig.beforeRecord = () => backlogs.push(rig.live().backlogMs('noisy'));
  const ask = () => guard.check({ conversation: 'c', callId: 'r', tool, args: ORDER, service });
  expect(await askBehind(rig, acknowledge, ask)).toMatchObject({ decision: 'allow' });
  expect(backlogs).toEqual([1000]);
});

test('a check that cannot catch up in time is refused with its cause, and leaves nothing behind', async () => {
  const { rig, guard } = await open();
  const release = await occupy(rig);
  const timeout = new AbortController();
  const spy = vi.spyOn(AbortSignal, 'timeout').mockReturnValueOnce(timeout.signal);
  onTestFinished(() => spy.mockRestore());
  const attempt = guard.attempt('c', 'pay', pay(100));
  await setImmediate();
  timeout.abort();
  await expect(attempt).rejects.toMatchObject({ reason: 'backlog' });
  release();
  expect([await guard.attempt('d', 'pay', pay(100)), rig.batches.length]).toEqual(['allow', 2]);
});

test('while one record is being synced, other conversations are answered and count its share', async () => {
  const { rig, guard } = await open();
  let fail;
  rig.beforeRecord = () => {
    rig.beforeRecord = undefined;
    return new Promise((_, reject) => (fail = reject));
  };
  const slow = guard.attempt('slow', 'pay', pay(60));
  await vi.waitFor(() => expect(fail).toBeDefined());
  expect([await guard.attempt('a', 'pay', pay(41)), await guard.attempt('b', 'pay', pay(40))]).toEqual([
    'deny',
    'allow',
  ]);
  fail(new Error('the disk is gone'));
  await expect(slow).rejects.toThrow('the disk is gone');
  expect(await guard.attempt('a', 'pay', pay(60))).toBe('allow');
});

test.each([false, true])(
  'a call that the model has asked for counts once, and its siblings not yet; trace ended: %s',
  async (ended) => {
    const { rig, guard } = await open();
    const calls = [call('pay', pay(60), { id: 'a' }), call('pay', pay(60), { id: 'b' })];
    const { traceId, spans } = trace([turn(calls)], { conversation: 'c', ended });
    await rig.send(spans);
    const attempt = (callId) => guard.attempt('c', 'pay', pay(60), { callId, trace: traceId });
    expect([await attempt('a'), await attempt('b')]).toEqual(['allow', 'deny']);
  },
);

test('an allowed call keeps its share when a later span of a service that is behind brings its record along', async () => {
  const { rig, guard } = await open();
  const { traceId, spans } = trace(['lookup'], { ended: false });
  let release;
  rig.beforeRecord = async () => {
    rig.beforeRecord = undefined;
    release = await occupy(rig);
    void rig.add(trace(['lookup']).spans, 'noisy');
  };
  await guard.check({ conversation: 'c', callId: 'a', tool: 'pay', args: pay(60), trace: traceId });
  const routed = rig.add(spans, 'noisy');
  release();
  await routed;
  rig.clock.advance(1000);
  expect(await guard.attempt('d', 'pay', pay(41), { service: 'shop' })).toBe('deny');
});

test('two conversations that name one trace each keep their own history, whatever its root says', async () => {
  const { rig, guard } = await open();
  const { traceId, spans } = trace([], { conversation: 'third' });
  const attempt = (conversation, tool, order) => guard.attempt(conversation, tool, { order }, { trace: traceId });
  await Promise.all([attempt('a', 'cancel', 1), attempt('b', 'cancel', 2)]);
  await rig.send(spans);
  const updates = [
    ['a', 1],
    ['a', 2],
    ['b', 1],
    ['b', 2],
  ].map(([conversation, order]) => attempt(conversation, 'update', order));
  expect(await Promise.all(updates)).toEqual(['deny', 'allow', 'allow', 'deny']);
});

test('a conversation that was set aside is refused with that cause, unless no rule guards', async () => {
  const { rig, guard } = await open();
  rig.standings.set(conversationKey('c'), 'set_aside');
  const check = { conversation: 'c', callId: 'a', tool: 'pay', args: pay(1) };
  expect(await guard.check(check)).toMatchObject({ decision: 'deny', reason: expect.stringContaining('set aside') });
  expect(await guard.result(check)).toMatchObject({ recorded: false, reason: expect.stringContaining('set aside') });
  rig.grader = await loadGrader({ ruleFiles: [scratch().write('rules.json', { ...GUARDED, mode: 'shadow' })] });
  expect(await guard.check(check)).toMatchObject({ decision: 'allow' });
});

test('a check waits until a new quota has counted the stored traffic', async () => {
  const { rig, guard } = await open({ rules: GUARDED.rules.slice(0, 1) });
  await rig.send(trace([call('pay', pay(60))], { conversation: 'earlier' }).spans);
  rig.grader = await loadGrader({ ruleFiles: [scratch().write('rules.json', { name: 'test', ...GUARDED })] });
  let decision;
  void guard.attempt('c', 'pay', pay(41)).then((decided) => (decision = decided));
  await setImmediate();
  await rig.wait(50);
  await vi.waitFor(() => expect(decision).toBe('deny'));
});

describe('under conversation_namespace', () => {
  const settings = { conversationNamespace: ['service.name', 'tenant.id'] };
  const of = (tenant) => ({ service: 'shop', attributes: { 'tenant.id': tenant } });

  test("tenants share no history, and a result goes to its check's", async () => {
    const { rig, guard } = await open(GUARDED, settings);
    await guard.attempt('1', 'approve', ORDER, of('acme'));
    expect([
      await guard.attempt('1', 'refund', ORDER, of('other')),
      await guard.attempt('1', 'refund', ORDER, of('acme')),
    ]).toEqual(['deny', 'allow']);
    await rig.wait(50);
    expect((await rig.archive.get('shop/acme/1')).trajectory.steps.map(({ status }) => status)).toEqual(['ok', 'ok']);
  });

  test('an approval of a call that was never checked goes to the tenant that it names', async () => {
    const { guard } = await open(
      { rules: [{ id: 'ok', type: 'requires_approval', guard: 'deny', calls: 'wire', scope: 'conversation' }] },
      settings,
    );
    await guard.approval({ conversation: '1', callId: 'w', decision: 'approved', ...of('acme') });
    const wire = (tenant) => guard.attempt('1', 'wire', {}, { callId: 'w', ...of(tenant) });
    expect([await wire('other'), await wire('acme')]).toEqual(['deny', 'allow']);
  });

  test("a request that does not say whose it is never reaches another tenant's call", async () => {
    const { rig, guard } = await open(GUARDED, settings);
    const asked = { conversation: '1', callId: 'a' };
    const approve = (origin) => guard.check({ ...asked, tool: 'approve', args: ORDER, ...origin });
    await expect(approve({ service: 'shop' })).rejects.toThrow('"tenant.id"');
    await approve(of('acme'));
    expect((await guard.result({ ...asked, ...of('other') })).recorded).toBe(false);
    await approve(of('other'));
    await expect(guard.result(asked)).rejects.toThrow('"service.name", "tenant.id"');
    await rig.crash();
    expect(await guard.result(asked)).toMatchObject({
      recorded: false,
      reason: expect.stringContaining('"tenant.id"'),
    });
    expect((await guard.result({ ...asked, ...of('acme') })).recorded).toBe(true);
  });
});

const NUM_RUNS = Number(process.env.FUZZ_RUNS ?? 12);
const someCall = fc.record({
  conversation: fc.constantFrom('a', 'b', 'c'),
  tool: fc.constantFrom('approve', 'refund', 'refund', 'pay', 'pay'),
  amount: fc.integer({ min: 1, max: 40 }),
  fails: fc.boolean(),
  sendsSpan: fc.boolean(),
});
const someRound = fc.record({
  calls: fc.array(someCall, { minLength: 1, maxLength: 5 }),
  next: fc.constantFrom('nothing', 'tick', 'crash', 'evict', 'close'),
});

test('calls at once get just what is left, through spans, crashes and evictions, and only blocked calls have findings', async () => {
  const holds = async (rounds) => {
    const { rig, guard } = await open();
    const approvals = { a: 0, b: 0, c: 0 };
    let [spent, denials] = [0, 0];
    for (const [round, { calls, next }] of rounds.entries()) {
      const checks = calls.map(({ conversation, tool, amount }, at) => ({
        conversation,
        callId: `${round}-${at}`,
        tool,
        args: tool === 'pay' ? pay(amount) : ORDER,
      }));
      const answers = await Promise.all(checks.map((check) => guard.check(check)));
      const isAllowed = (at) => answers[at].decision === 'allow';
      for (const [at, { conversation, tool }] of calls.entries()) {
        if (tool === 'refund') expect(isAllowed(at)).toBe(approvals[conversation] > 0);
        if (tool === 'refund' && isAllowed(at)) approvals[conversation]--;
        if (tool === 'pay' && isAllowed(at)) spent += calls[at].amount;
      }
      expect(spent).toBeLessThanOrEqual(100);
      for (const [at, { tool, amount }] of calls.entries()) {
        if (tool === 'pay' && !isAllowed(at)) expect(spent + amount).toBeGreaterThan(100);
        denials += Number(!isAllowed(at));
      }
      for (const [at, { conversation, tool, amount, fails, sendsSpan }] of calls.entries()) {
        if (!isAllowed(at)) continue;
        const { callId, args } = checks[at];
        const error = tool === 'pay' && fails ? 'declined' : undefined;
        await guard.result({ conversation, callId, ...(error ? { error } : { result: { ok: true } }) });
        if (error) spent -= amount;
        if (tool === 'approve') approvals[conversation]++;
        const startMs = rig.clock.nowMs() - EPOCH_MS - 30;
        if (sendsSpan) void rig.add(trace([call(tool, args, { id: callId, error })], { conversation, startMs }).spans);
      }
      rig.clock.advance(1000);
      if (next === 'crash') await rig.crash();
      else if (next === 'evict') await rig.exclusively(() => {});
      else if (next !== 'nothing') await rig.wait(next === 'tick' ? 50 : WAITS.idleMs);
    }
    await rig.wait(50);
    await rig.wait(WAITS.conversationIdleMs);
    await rig.live().publishDue();
    const { findings } = await rig.archive.findings.page({}, 1000);
    expect(findings.map(({ blocked, status }) => `${blocked} ${status}`)).toEqual(Array(denials).fill('true open'));
    expect(new Set(rig.sent.alerts.map(({ finding }) => finding.id)).size).toBe(rig.sent.alerts.length);
  };
  await fc.assert(fc.asyncProperty(fc.array(someRound, { minLength: 3, maxLength: 8 }), holds), {
    seed: 20,
    numRuns: NUM_RUNS,
  });
});

describe('when the span of a checked call comes in a trace that the check did not name', () => {
  const spanOf = (rig, tool, args) =>
    trace([call(tool, args, { id: 'a' })], { conversation: 'c', startMs: rig.clock.nowMs() - EPOCH_MS }).spans;
  const waits = [50, WAITS.idleMs];

  test.each(waits)('after %i ms, it counts once toward a quota', async (waitMs) => {
    const { rig, guard } = await open();
    const spans = spanOf(rig, 'pay', pay(60));
    await guard.attempt('c', 'pay', pay(60), { callId: 'a' });
    await rig.wait(50);
    await rig.wait(waitMs);
    await rig.send(spans);
    expect([await guard.attempt('d', 'pay', pay(41)), await guard.attempt('d', 'pay', pay(40))]).toEqual([
      'deny',
      'allow',
    ]);
  });

  test.each(['trace', 'conversation'].flatMap((scope) => waits.map((ms) => [ms, scope])))(
    'after %i ms, its blocked finding of %s scope stays the same one',
    async (waitMs, scope) => {
      const { rig, guard } = await open({ rules: [{ ...GUARDED.rules[0], scope }] });
      const spans = spanOf(rig, 'refund', ORDER);
      await guard.attempt('c', 'refund', ORDER, { callId: 'a' });
      await rig.wait(50);
      await rig.wait(waitMs);
      await rig.send(spans);
      await rig.wait(WAITS.conversationIdleMs);
      expect(rig.alerted()).toEqual(['firing approved']);
      const { id } = rig.sent.alerts[0].finding;
      expect((await rig.archive.findings.page({}, 9)).findings).toMatchObject([
        { view: { id, trace_id: spans[0].traceId }, status: 'open' },
      ]);
      expect((await rig.archive.get('c')).verdicts.map(({ grade, findings }) => [grade, findings.length])).toEqual([
        ['fail', 1],
      ]);
    },
  );
});

test("the records of a guard in the agent's process give the same findings and alerts, in any order", async () => {
  const holds = async (order) => {
    const rig = await openRig(GUARDED);
    const guard = new TestGuard(rig.grader);
    const messages = [{ role: 'user', content: 'Hi' }];
    const mail = (callId) => guard.attempt('mail', { to: 'someone@else.test' }, { callId, messages });
    expect([guard.attempt('refund', ORDER), mail('waits'), mail('yes')]).toEqual(['deny', 'ask', 'ask']);
    guard.answer('yes');
    expect([mail('yes'), guard.records.length]).toEqual(['allow', order.length]);
    for (const at of order) {
      await rig.addBatch(decodeRequest('traces', 'protobuf', encodeRecord(guard.records[at])));
      await rig.wait(50);
    }
    await rig.wait(WAITS.idleMs);
    await rig.wait(WAITS.conversationIdleMs);
    const { findings } = await rig.archive.findings.page({}, 9);
    expect(findings.map(({ rule, status, blocked }) => [rule, status, blocked]).sort()).toEqual([
      ['approved', 'open', true],
      ['recipient', 'accepted', false],
    ]);
    expect(rig.alerted()).toEqual(['firing approved']);
  };
  const inOrder = [0, 1, 2, 3, 4, 5];
  const orders = fc.shuffledSubarray(inOrder, { minLength: inOrder.length });
  await fc.assert(fc.asyncProperty(orders, holds), { seed: 20, numRuns: NUM_RUNS, examples: [[inOrder]] });
});

test("an approval that comes after its call's span has alerted ends that alert", async () => {
  const rig = await openRig({ rules: [{ id: 'wire', type: 'forbidden_tools', guard: 'ask', calls: 'wire' }] });
  const guard = new TestGuard(rig.grader);
  const { traceId, spans } = trace([call('wire', {}, { id: 'w' })], { conversation: 'c' });
  guard.nowMs = EPOCH_MS - 100;
  guard.attempt('wire', {}, { callId: 'w', trace: traceId });
  guard.answer('w');
  guard.attempt('wire', {}, { callId: 'w', trace: traceId });
  await rig.send(spans);
  for (const record of guard.records) await rig.addBatch(decodeRequest('traces', 'protobuf', encodeRecord(record)));
  await rig.wait(WAITS.idleMs);
  expect(rig.alerted()).toEqual(['firing wire', 'retracted wire']);
  expect((await rig.archive.findings.page({ status: 'accepted' }, 9)).total).toBe(1);
});
