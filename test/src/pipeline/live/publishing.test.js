import { expect, test } from 'vitest';
import { openRig, WAITS } from '../../../support/live-grader.js';
import { SHOP } from '../../../support/shop.js';
import { call, trace, turn } from '../../../support/spans.js';

const { settleMs, idleMs, conversationIdleMs } = WAITS;
const later = (minutes, more) => ({ conversation: 'c1', startMs: minutes * 60_000, ...more });

test('something seen alerts at once, and something missing only after settling', async () => {
  const rig = await openRig(SHOP);
  await rig.send(trace(['drop', 'refund'], later(0, { ended: false })).spans);
  await rig.wait(settleMs - 1);
  expect(rig.alerted()).toEqual(['firing no-drop']);
  await rig.wait(1);
  expect(rig.alerted()).toEqual(['firing no-drop', 'firing approval']);
});

test('a retraction is sent at once, and the grade waits for the close', async () => {
  const rig = await openRig(SHOP);
  const [approve, ...rest] = trace(['approve', 'refund'], later(0)).spans;
  await rig.send(rest);
  await rig.wait(settleMs);
  await rig.send([approve]);
  expect(rig.alerted()).toEqual(['firing approval', 'retracted approval']);
  expect(await rig.verdict('c1', 'approval')).toMatchObject({
    grade: 'inconclusive',
    reason: 'retracted',
    revision: 2,
  });
  await rig.wait(settleMs);
  const verdict = await rig.verdict('c1', 'approval');
  expect(verdict).toMatchObject({ grade: 'pass', revision: 3 });
  expect(verdict.history.map((each) => each.grade)).toEqual(['fail', 'inconclusive']);

  const counted = rig.sent.events.filter((count) => count.verdict?.rule === 'approval');
  expect(counted.map(({ type, from, verdict }) => [type, from, verdict.grade])).toEqual([
    ['findings', undefined, 'fail'],
    ['verdict', undefined, 'fail'],
    ['revision', 'fail', 'inconclusive'],
    ['revision', 'inconclusive', 'pass'],
  ]);
  expect(rig.sent.late).toBe(1);
});

test('a repeat reopens nothing, and a late span that changes no grade sends nothing', async () => {
  const rig = await openRig(SHOP);
  const [lookup, ...rest] = trace(['lookup', 'lookup']).spans;
  for (const spans of [rest, rest, [lookup]]) {
    await rig.send(spans);
    await rig.wait(settleMs);
  }
  expect(rig.sent).toMatchObject({ duplicates: 2, late: 1, evaluations: [{ closed: true, revised: [0, 1] }] });
});

test('what is missing by the end of a conversation fails only once it is over', async () => {
  const rig = await openRig({
    rules: [{ id: 'receipt', type: 'followed_by', calls: 'refund', then: 'mail', scope: 'conversation' }],
  });
  const alone = trace(['refund']);
  await rig.send([...trace(['refund'], later(0)).spans, ...alone.spans]);
  await rig.wait(settleMs);
  expect(await rig.verdict(alone.traceId, 'receipt')).toMatchObject({ grade: 'fail' });
  await rig.wait(conversationIdleMs - settleMs - 1);
  expect(await rig.verdict('c1', 'receipt')).toMatchObject({ grade: 'inconclusive', reason: 'conversation_open' });
  await rig.wait(1);
  expect(await rig.verdict('c1', 'receipt')).toMatchObject({ grade: 'fail', revision: 2 });
});

test('a trace that is still running is no gap when another closes', async () => {
  const rig = await openRig(SHOP);
  await rig.send([
    ...trace(['approve', 'refund'], later(0)).spans,
    ...trace(['lookup'], later(1, { ended: false })).spans,
  ]);
  await rig.wait(settleMs);
  expect(await rig.verdict('c1', 'approval')).toMatchObject({ grade: 'pass' });
  await rig.wait(idleMs);
  expect(await rig.verdict('c1', 'approval')).toMatchObject({ grade: 'inconclusive', reason: 'no_end' });
});

test('neither downtime nor a time of refusals is quiet', async () => {
  const rig = await openRig(SHOP);
  await rig.send(trace(['refund']).spans);
  await rig.crash(idleMs);
  await rig.wait(settleMs - 1000);
  rig.refusedMs = rig.clock.nowMs();
  await rig.wait(settleMs - 1);
  expect(rig.alerted()).toEqual([]);
  await rig.wait(1);
  expect(rig.alerted()).toEqual(['firing approval']);
});

test('only ten findings of a verdict alert, and all are counted', async () => {
  const rig = await openRig(SHOP);
  const { spans } = trace(Array(15).fill('drop'));
  await rig.send(spans.slice(8));
  await rig.send(spans.slice(0, 8));
  expect(rig.alerted()).toHaveLength(10);
  expect(rig.sent.events.reduce((sum, count) => sum + (count.findings ?? 0), 0)).toBe(15);
});

test('a finding keeps its id when its call is asked for in one trace and run in the next', async () => {
  const rig = await openRig(SHOP);
  const drop = call('drop', {}, { id: 'a' });
  const second = trace([drop], later(1));
  for (const { spans } of [trace([turn([drop])], later(0)), second]) {
    await rig.send(spans);
    await rig.wait(settleMs);
  }
  expect(rig.alerted()).toEqual(['firing no-drop']);
  const { verdicts } = await rig.archive.get('c1');
  expect(verdicts.flatMap((verdict) => verdict.findings)).toMatchObject([
    { id: rig.sent.alerts[0].finding.id, trace_id: second.traceId },
  ]);
});

test('a finding keeps its id when its trace joins a conversation that has been graded', async () => {
  const rig = await openRig({ rules: [{ ...SHOP.rules[1], scope: 'conversation' }] });
  await rig.send(trace(['lookup'], later(0)).spans);
  const [drop, root] = trace(['drop'], later(1, { idOnRoot: true })).spans;
  for (const span of [drop, root]) {
    await rig.send([span]);
    await rig.wait(settleMs);
  }
  expect(rig.alerted()).toEqual(['firing no-drop']);
  expect((await rig.verdict('c1', 'no-drop')).findings).toMatchObject([{ id: rig.sent.alerts[0].finding.id, step: 1 }]);
  expect(await rig.archive.list({}, 10)).toHaveLength(1);
});

test('a conversation that breaks grading is set aside, and the next is graded', async () => {
  const rig = await openRig(SHOP);
  const sound = rig.grader;
  const grade = (trajectory) => (trajectory.id === 'c1' ? trajectory.no.such.thing : sound.grade(trajectory));
  rig.grader = { ...sound, grade };
  await rig.send([...trace(['drop'], later(0)).spans, ...trace(['drop']).spans]);
  for (const ms of [settleMs, idleMs, idleMs]) await rig.wait(ms);
  expect(rig.alerted()).toEqual(['firing no-drop']);
  expect([rig.sent.setAside, (await rig.verdict('c1', 'no-drop')).grade]).toEqual([1, 'error']);
});

test('quiet conversations leave memory, and still close on time', async () => {
  const rig = await openRig(SHOP);
  await rig.send(trace(['refund'], later(0, { ended: false })).spans);
  expect(rig.memoryBytes()).toBeGreaterThan(0);
  for (const ms of [settleMs, 61_000]) await rig.wait(ms);
  expect(rig.memoryBytes()).toBe(0);
  await rig.wait(idleMs);
  expect(await rig.verdict('c1', 'no-drop')).toMatchObject({ grade: 'inconclusive', reason: 'no_end' });
});

test('an endless conversation keeps its findings, and its new steps are still judged', async () => {
  const rig = await openRig(SHOP, { maxSteps: 10 });
  for (const [minute, steps] of [['refund'], ...Array(28).fill(['lookup', 'lookup']), ['drop']].entries()) {
    await rig.send(trace(steps, later(minute)).spans);
    await rig.wait(settleMs);
  }
  const { trajectory } = await rig.archive.get('c1');
  expect(trajectory.traces.length).toBeLessThan(10);
  expect(trajectory.gaps).toContain('overflow');
  expect(rig.alerted()).toEqual(['firing approval', 'firing no-drop']);
});

test("an approval that comes in a trace of its own, after the call's has closed, revises what an expression found", async () => {
  const calls = { tools: 'pay', where: 'approval.approver == "ann"' };
  const rig = await openRig({ rules: [{ id: 'own', type: 'forbidden_tools', calls }] });
  await rig.send(trace(['pay'], later(1)).spans);
  await rig.wait(settleMs);
  expect(await rig.verdict('c1', 'own')).toMatchObject({ grade: 'inconclusive', reason: 'not_captured' });
  const attributes = { 'trailcheck.approval.decision': 'approved', 'trailcheck.approval.approver': 'ann' };
  await rig.send(trace([{ name: 'trailcheck.approval', attributes }], later(0)).spans);
  await rig.wait(settleMs);
  expect(rig.alerted()).toEqual(['firing own']);
});

test('a cost over its limit alerts at once, while the run goes on', async () => {
  const rig = await openRig({ rules: [{ id: 'cost', type: 'budget', max_cost: 2 }] });
  const usage = { 'gen_ai.request.model': 'gpt-4o', 'gen_ai.usage.input_tokens': 1e6, 'gen_ai.usage.output_tokens': 0 };
  await rig.send(trace([turn([], usage)], later(0, { ended: false })).spans);
  expect(rig.alerted()).toEqual(['firing cost']);
});
