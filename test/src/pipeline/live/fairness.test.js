import { expect, onTestFinished, test, vi } from 'vitest';
import { openRig, WAITS } from '../../../support/live-grader.js';
import { SHOP } from '../../../support/shop.js';
import { call, trace } from '../../../support/spans.js';

const runs = (count, steps) => Array.from({ length: count }, () => trace(steps).spans).flat();
const tinyTraces = (count) =>
  Array.from({ length: count }, (_, i) => ({ traceId: `${i + 1}`.padStart(32, '0'), spanId: '1'.repeat(16) }));

/** Each run of the service `slow` takes 10 ms to grade. */
async function withSlowRule() {
  const rig = await openRig(SHOP);
  rig.slowDown((run) => (run.service === 'slow' ? 10 : 0));
  return rig;
}

/** A turn has room for one step, so routing a flood takes many turns. */
async function withSlowRouting() {
  const rig = await openRig(SHOP);
  rig.clock.msPerReading = 20;
  return rig;
}

const alertedServices = (rig) => rig.sent.alerts.map(({ subject }) => subject.service);

test("a service's alert does not wait for another's slow rule, and only the other is behind", async () => {
  const rig = await withSlowRule();
  await rig.add(runs(200, ['drop']), 'slow');
  await rig.wait(1000);
  await rig.add(trace(['drop']).spans, 'other');
  const before = rig.sent.alerts.length;
  expect([rig.live().backlogMs('slow') > 900, rig.live().backlogMs('other')]).toEqual([true, 0]);
  await rig.wait(0);
  expect(alertedServices(rig).indexOf('other') - before).toBe(0);

  await rig.crash();
  await rig.live().flush();
  expect(new Set(rig.sent.alerts.map(({ finding }) => finding.id)).size).toBe(201);
  expect(rig.sent.alerts).toHaveLength(201);
});

test("a finding that waits for `settle` does not also wait for another service's slow rule", async () => {
  const rig = await withSlowRule();
  await rig.send(trace(['refund']).spans);
  for (let sent = 0; sent < 3; sent++) await rig.add(runs(100, ['lookup']), 'slow');
  await rig.wait(WAITS.settleMs);
  expect([rig.alerted(), rig.live().backlogMs('slow') > 0]).toEqual([['firing approval'], true]);
});

test("a request overtakes another service's flood, and the position waits for the flood", async () => {
  const rig = await withSlowRouting();
  const flooded = rig.add(tinyTraces(8000), 'flood');
  await rig.send(trace(['drop']).spans);
  await rig.wait(0);
  expect([rig.alerted(), rig.catalog.position(0)]).toEqual([['firing no-drop'], -1]);
  await Promise.all([rig.live().flush(), flooded]);
  expect([rig.alerted(), rig.catalog.position(0)]).toEqual([['firing no-drop'], 1]);
});

test("an approval that waits in another service's backlog, in a trace not seen yet, is not taken for missing", async () => {
  const rig = await withSlowRouting();
  const approval = trace(['approve'], { conversation: 'c1' });
  let isRouted = false;
  void rig.add([...tinyTraces(8000), ...approval.spans], 'flood').then(() => {
    isRouted = true;
  });
  await rig.send(trace(['refund'], { conversation: 'c1', startMs: 60_000 }).spans);
  await rig.wait(WAITS.idleMs);
  expect(isRouted).toBe(false);
  await rig.live().flush();
  await rig.wait(WAITS.settleMs);
  expect([rig.alerted(), (await rig.verdict('c1', 'approval')).grade]).toEqual([[], 'pass']);
});

test("a trace's later spans bring along its earlier ones from another service's backlog", async () => {
  const rig = await withSlowRouting();
  const { traceId, spans } = trace(['approve', 'refund']);
  void rig.add([...tinyTraces(8000), spans[0]], 'flood');
  await rig.send(spans.slice(1));
  await rig.wait(0);
  expect([(await rig.archive.get(traceId)).trajectory.steps.length, rig.catalog.position(0)]).toEqual([2, -1]);
});

test('expiry waits only for the conversations that it may touch, and an erasure for all', async () => {
  const rig = await withSlowRule();
  await rig.send(trace(['lookup'], { conversation: 'old' }).spans);
  await rig.add(runs(50, ['drop']), 'slow');
  await rig.add(trace(['drop'], { conversation: 'old', startMs: 60_000 }).spans);
  const stateBefore = (position) =>
    rig.live().exclusively(position, async () => [rig.sent.alerts.length, rig.catalog.position(0)]);
  expect(await stateBefore(1)).toEqual([1, 0]);
  expect(await stateBefore(Number.POSITIVE_INFINITY)).toEqual([51, 2]);
});

test.each([
  [400, 800],
  [4000, 5000],
])('after a step of %i ms a service rests for %i, but only beside another', async (stepMs, restMs) => {
  const rig = await openRig(SHOP);
  rig.slowDown((run) => (run.service === 'large' ? stepMs : 0));
  const alertsAfter = async (ms) => {
    await rig.wait(ms);
    return alertedServices(rig).join(' ');
  };
  await rig.add(runs(5, ['drop']), 'large');
  expect([await alertsAfter(0), await alertsAfter(0)]).toEqual(['large', 'large large']);

  rig.sent.alerts.length = 0;
  await rig.add(runs(1, ['drop']), 'other');
  for (let ticks = 0; ticks < 3; ticks++) await rig.wait(0);
  expect(await alertsAfter(restMs - 1)).toBe('other large');
  expect(await alertsAfter(1)).toBe('other large large');
});

test('a span of megabytes waits for the requests that came just after it, but only beside another service', async () => {
  const rig = await openRig(SHOP);
  const large = () => trace([call('drop', {}, { attributes: { padding: 'x'.repeat(5_000_000) } })]).spans;
  await rig.add(large(), 'large');
  await rig.add(runs(1, ['lookup']), 'other');
  await rig.wait(0);
  expect(alertedServices(rig)).toEqual(['large']);

  const routed = rig.add(large(), 'large');
  await rig.add(runs(1, ['drop']), 'other');
  for (const ms of [0, 99]) await rig.wait(ms);
  expect(alertedServices(rig)).toEqual(['large', 'other']);
  await rig.wait(1);
  await routed;
  await rig.wait(0);
  expect(alertedServices(rig)).toEqual(['large', 'other', 'large']);
});

test('a result of megabytes is parsed once, though another service is graded between its routing and its grading', async () => {
  const rig = await openRig({ rules: [{ id: 'results', type: 'no_secrets', in: ['result'] }] });
  const result = JSON.stringify({
    rows: Array.from({ length: 9000 }, (_, id) => ({ id, note: 'a note '.repeat(140) })),
  });
  await rig.add(trace([call('query', {}, { result: { note: 'a note '.repeat(140) } })]).spans, 'other');
  const parse = vi.spyOn(JSON, 'parse');
  onTestFinished(() => parse.mockRestore());
  const large = trace([call('query', {}, { result })]);
  void rig.add(large.spans, 'large');
  for (const ms of [100, 0, WAITS.settleMs]) await rig.wait(ms);
  expect(parse.mock.calls.filter(([text]) => text === result).length).toBe(1);
  expect((await rig.verdict(large.traceId, 'results')).grade).toBe('pass');
});
