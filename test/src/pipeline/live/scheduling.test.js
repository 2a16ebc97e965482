import { expect, onTestFinished, test, vi } from 'vitest';
import { loadGrader } from '../../../../src/loading/rules/load.js';
import { openRig, WAITS } from '../../../support/live-grader.js';
import { scratch } from '../../../support/scratch.js';
import { SHOP } from '../../../support/shop.js';
import { trace } from '../../../support/spans.js';

test('a request with very many traces is committed in parts, and a crash between two repeats no alert', async () => {
  const rig = await openRig(SHOP, { maxMemoryBytes: 2 ** 20 });
  const plain = Array.from({ length: 6000 }, (_, i) => ({
    traceId: `${i + 1}`.padStart(32, '0'),
    spanId: '1'.repeat(16),
  }));
  const [first, last] = [trace(['drop']), trace(['drop'])];
  const alerted = () => rig.sent.alerts.map((alert) => alert.finding.trace_id);
  await rig.add([...first.spans, ...plain, ...last.spans]);
  expect(alerted()).toEqual([first.traceId]);
  expect(rig.memoryBytes()).toBeLessThanOrEqual(2 ** 20);
  await rig.crash();
  expect([alerted(), rig.sent.duplicates]).toEqual([[first.traceId, last.traceId], 0]);
});

test('a conversation that is slow to grade is throttled, even while new traces join it, and delays no other', async () => {
  const rig = await openRig(SHOP);
  const quick = rig.grader;
  let gradings = 0;
  const grade = (run) => {
    if (run.id === 'c1') rig.clock.workedMs = 1000 * ++gradings;
    return quick.grade(run);
  };
  rig.grader = { ...quick, grade };
  for (const tool of ['lookup', 'lookup', 'drop', 'lookup']) {
    await rig.add(trace([tool], { conversation: 'c1' }).spans);
    await rig.wait(50);
  }
  const other = trace(['drop']);
  await rig.send(other.spans);
  expect([gradings, rig.sent.alerts.map(({ finding }) => finding.trace_id)]).toEqual([1, [other.traceId]]);
  await rig.wait(4000);
  expect([gradings, rig.alerted()]).toEqual([2, ['firing no-drop', 'firing no-drop']]);
});

test('a conversation is also throttled for the time that it takes to store', async () => {
  const rig = await openRig(SHOP);
  rig.slowDown(() => 100);
  rig.beforeWrite = () => {
    rig.clock.workedMs += 200;
  };
  for (const tool of ['lookup', 'drop']) await rig.send(trace([tool], { conversation: 'c1', ended: false }).spans);
  await rig.wait(700);
  expect(rig.alerted()).toEqual([]);
  await rig.wait(700);
  expect(rig.alerted()).toEqual(['firing no-drop']);
});

test('what a throttled conversation has not committed is replayed after a crash', async () => {
  const rig = await openRig(SHOP);
  rig.slowDown((run) => (run.id === 'c1' ? 1000 : 0));
  for (const tool of ['lookup', 'drop']) await rig.send(trace([tool], { conversation: 'c1' }).spans);
  await rig.send(trace(['lookup']).spans);
  expect(rig.alerted()).toEqual([]);
  await rig.crash();
  expect(rig.alerted()).toEqual(['firing no-drop']);
});

test('however busy a tick is, a forbidden call in a trace that is still arriving alerts on it', async () => {
  const rig = await openRig(SHOP);
  const running = (steps, conversation) => trace(steps, { conversation, ended: false }).spans;
  const crowd = Array.from({ length: 20 }, (_, i) => running(Array(15).fill('approve'), `c${i}`));
  await rig.send([...crowd.flat(), ...running(['drop'], 'last')]);
  expect(rig.alerted()).toEqual(['firing no-drop']);
});

test('traces that waited for a rule which was removed are not given to a later one', async () => {
  const asked = vi.fn(() => new Promise(() => {}));
  vi.stubGlobal('readBack', asked);
  onTestFinished(() => vi.unstubAllGlobals());
  const folder = scratch();
  const module = folder.write('state.mjs', 'export default () => globalThis.readBack();');
  const rig = await openRig({ rules: [{ id: 'real', type: 'verify', calls: 'refund', module, that: 'state.done' }] });
  const consulting = rig.grader;
  await rig.send(trace(['refund']).spans);
  await rig.wait(WAITS.settleMs);
  await vi.waitFor(() => expect(asked).toHaveBeenCalledOnce());

  rig.grader = await loadGrader({ ruleFiles: [folder.write('rules.json', { name: 'test', ...SHOP })] });
  await rig.crash();
  await rig.wait(50);
  rig.grader = consulting;
  asked.mockReturnValue({ done: false });
  const later = trace(['refund']);
  await rig.send(later.spans);
  await rig.wait(WAITS.settleMs);
  await vi.waitFor(() => expect(rig.sent.alerts).not.toEqual([]));
  expect(rig.sent.alerts.map((alert) => alert.finding.trace_id)).toEqual([later.traceId]);
  expect(asked).toHaveBeenCalledTimes(2);
});
