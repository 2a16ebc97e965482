// These need Alertmanager, and root to mount a small tmpfs.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inScratch, MiB, mountSmallDisk, prepareService } from '../../../../bench/faults/harness.js';
import { startAlertmanager } from '../../../config/prometheus-stack.js';
import { cli } from '../../../support/cli.js';
import { launchService } from '../../../support/process.js';
import { clientOf, eventually } from '../../../support/service.js';
import { SHOP } from '../../../support/shop.js';
import { request, trace } from '../../../support/spans.js';
import { destination } from '../../export/exporters/rig.js';

const conversationsOf = (alerts) => alerts.map(({ annotations }) => annotations.trajectory_id).sort();

test('a review resolves the alert in Alertmanager, and neither a kill nor a rebuild nor an undo brings it back', async () => {
  const receiver = await destination();
  const alertmanager = await startAlertmanager(receiver.url);
  const exporters = [{ type: 'alertmanager', url: `http://${alertmanager.address}`, resend_interval: '200ms' }];
  const service = await launchService({ rules: SHOP, exporters });
  const firing = async () => conversationsOf(await alertmanager.alerts());
  const spans = ['false', 'true'].flatMap((conversation) => trace(['refund'], { conversation }).spans);
  await service.send(request(spans));
  await eventually(async () => expect(await firing()).toEqual(['false', 'true']));
  const told = () => receiver.accepted.flatMap(({ body }) => JSON.parse(body).alerts);
  await eventually(() => expect(conversationsOf(told())).toContain('false'));

  const idOf = async (conversation) => (await service.findings(`trajectory=${conversation}`)).findings[0].id;
  await service.review([await idOf('true')], 'confirmed');
  await service.review([await idOf('false')], 'false_alarm');
  await service.stop('SIGKILL');
  await service.start();
  await eventually(() =>
    expect(conversationsOf(told().filter(({ status }) => status === 'resolved'))).toEqual(['false']),
  );

  // Alertmanager forgets its alerts when it restarts, so all that it has afterwards was sent again.
  await service.send(request(spans));
  await alertmanager.restart();
  await eventually(async () => expect(await firing()).toEqual(['true']));

  await service.stop('SIGKILL');
  expect((await cli(['store', 'rebuild', '--config', service.configFile])).code).toBe(0);
  await service.start();
  expect((await service.findings()).findings.map(({ status }) => status).sort()).toEqual(['confirmed', 'false_alarm']);
  await service.review([await idOf('false')], 'open');
  await service.send(request(trace(['drop'], { conversation: 'later' }).spans));
  await eventually(async () => expect(await firing()).toEqual(['later', 'true']));
});

test('every review that was answered outlasts a kill, whenever that comes', async () => {
  const service = await launchService({ rules: SHOP });
  await service.send(request(trace(Array(200).fill('drop')).spans));
  await eventually(async () => expect((await service.findings()).total).toBe(200));
  const unreviewed = (await service.findings('limit=200')).findings.map(({ id }) => id);
  const answered = [];
  for (const killAfter of [1, 5, 10, 20]) {
    let answers = 0;
    const review = async (id) => {
      if ((await service.review([id], 'confirmed')).ok) answered.push(id);
      if (++answers === killAfter) service.signal('SIGKILL');
    };
    await Promise.allSettled(unreviewed.splice(0, 50).map(review));
    await service.exited();
    await service.start();
  }
  const { findings } = await service.findings('status=confirmed&limit=200');
  expect(answered.length).toBeGreaterThanOrEqual(36);
  expect(findings.map(({ id }) => id)).toEqual(expect.arrayContaining(answered));
  expect(findings.filter(({ reviews }) => reviews.length !== 1)).toEqual([]);
});

test('on a full disk a review is refused and changes nothing, and is taken once there is room', () =>
  inScratch(async (scratch) => {
    const disk = mountSmallDisk(scratch, 32 * MiB);
    const service = prepareService(scratch, { rules: SHOP, storage: { path: join(disk.path, 'store') } });
    await service.start();
    const client = clientOf(service.url);
    await client.send(request(trace(Array(20).fill('drop')).spans));
    await eventually(async () => expect((await client.findings()).total).toBe(20));
    const ids = (await client.findings()).findings.map(({ id }) => id);
    await client.review(ids.slice(0, 1), 'confirmed');

    await disk.fill();
    const reply = await client.review(ids, 'false_alarm');
    expect([reply.status, (await reply.json()).message]).toEqual([
      503,
      expect.stringMatching(/cannot write.*(no space|full)/),
    ]);
    await service.stop('SIGKILL');
    await service.start();
    const totals = async () =>
      Promise.all(
        ['confirmed', 'false_alarm'].map(async (status) => (await client.findings(`status=${status}`)).total),
      );
    expect(await totals()).toEqual([1, 0]);

    disk.free();
    await eventually(async () => expect((await client.review(ids, 'false_alarm')).status).toBe(200));
    expect(await totals()).toEqual([0, 20]);
  }));
