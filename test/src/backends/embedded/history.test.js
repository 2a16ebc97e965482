import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { checkpointFile } from '../../../../src/backends/embedded/checkpoint.js';
import { eventually } from '../../../support/service.js';
import { openShop, takeUpRoom } from '../../../support/shop.js';
import { call, request, trace } from '../../../support/spans.js';
import { loseIndex, spoil } from '../../../support/store.js';

const alertedTraces = (sink) => sink.alerts().map(({ finding }) => finding.trace_id);
const idsOf = (spans) => spans.map(({ spanId }) => spanId);

async function withDeliveredRun(settings) {
  const shop = await openShop(settings);
  const old = trace(['refund']);
  await shop.service.send(request(old.spans));
  await eventually(() => expect([shop.sink.alerts().length, shop.sink.spans().length]).toEqual([1, 4]));
  await eventually(async () => expect(await shop.service.metric('trailcheck_exporter_queue_items')).toBe(0));
  await shop.service.restart();
  return { ...shop, old };
}

test.each([
  ['queued', 503],
  ['parked', 500],
])('a lost index is built again: what was %s goes out, and what was delivered does not', async (_name, status) => {
  const { service, sink, old } = await withDeliveredRun();
  const before = await service.trajectory(old.traceId);
  sink.status = status;
  const waiting = [trace(['refund']), trace(['drop'])];
  await service.send(request(waiting.flatMap(({ spans }) => spans)));
  await service.reaches(waiting[0].traceId, 'approval', 'fail');
  await service.restart(() => {
    loseIndex(service.storePath);
    sink.status = 200;
  });

  await eventually(() =>
    expect(alertedTraces(sink)).toEqual([old, ...waiting.toReversed()].map(({ traceId }) => traceId)),
  );
  expect(await service.trajectory(old.traceId)).toEqual(before);
  expect(await service.metric('trailcheck_findings_total')).toBe(2);
  expect(idsOf(sink.spans()).filter((id) => id === old.spans[0].spanId)).toHaveLength(1);
  if (status === 503)
    await eventually(() => expect(idsOf(sink.spans())).toEqual(expect.arrayContaining(idsOf(waiting[1].spans))));
});

test('with the checkpoint lost too, all is delivered again, under the same ids', async () => {
  const { service, sink } = await withDeliveredRun();
  await service.restart(() => {
    loseIndex(service.storePath);
    rmSync(checkpointFile(service.storePath));
  });
  await eventually(() => expect([sink.alerts().length, sink.spans().length]).toEqual([2, 8]));
  expect(sink.alerts()[1].finding.id).toBe(sink.alerts()[0].finding.id);
});

test('a finding whose wait began again at a start is not taken for delivered', async () => {
  const { service, sink } = await openShop({ assembly: { settle: '3s' } });
  const { traceId, spans } = trace(['refund']);
  await service.send(request(spans));
  const sentMs = Date.now();
  while (Date.now() < sentMs + 3500 && sink.alerts().length === 0) await service.restart();
  await service.restart(() => loseIndex(service.storePath));
  await eventually(() => expect(alertedTraces(sink)).toContain(traceId));
});

test('a rebuild does not fail a conversation for an approval that has expired', async () => {
  const { service, alerted } = await openShop({ storage: { max_size: '4MiB' } });
  await service.send(request(trace(['approve'], { conversation: 'c1' }).spans));
  while ((await service.metric('trailcheck_expired_trajectories_total')) === 0) {
    await takeUpRoom(service);
  }
  await service.send(request(trace(['refund'], { conversation: 'c1', startMs: 60_000 }).spans));
  await service.restart(() => loseIndex(service.storePath));
  await service.reaches('c1', 'approval', 'inconclusive');
  expect(alerted()).toEqual([]);
});

test('a record that the first release erased is no damage', async () => {
  const { service } = await openShop();
  const [doomed, spared] = [
    trace([call('lookup', { note: 'doomed' })], { ended: false }),
    trace(['approve', 'refund']),
  ];
  await service.send(request([...doomed.spans, ...spared.spans]));
  await service.restart(() => {
    loseIndex(service.storePath);
    // It left field 15 full of zeros in the span's place, and the checksum as it was.
    spoil(service.storePath, Buffer.from(doomed.traceId, 'hex'), (bytes, at) => {
      const length = (bytes[at - 4] & 0x7f) + (bytes[at - 3] << 7);
      bytes.fill(0, at - 2, at - 2 + length)[at - 5] = (15 << 3) | 2;
    });
  });
  await service.reaches(spared.traceId, 'approval', 'pass');
  expect([
    await service.metric('trailcheck_damaged'),
    (await service.get(`/api/v1/trajectories/${doomed.traceId}`)).status,
  ]).toEqual([0, 404]);
});
