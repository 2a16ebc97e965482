import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Database } from '../../../../src/backends/storage/database.js';
import { cli } from '../../../support/cli.js';
import { command } from '../../../support/command.js';
import { scratch } from '../../../support/scratch.js';
import { eventually } from '../../../support/service.js';
import { openShop } from '../../../support/shop.js';
import { call, request, trace } from '../../../support/spans.js';
import { appendUngraded, filesIn, flipBitOf } from '../../../support/store.js';

async function openWithRuns() {
  const shop = await openShop();
  const { service } = shop;
  await service.send(request(trace([call('lookup', { amount: 'ten' })], { conversation: 'c1' }).spans));
  await service.send(request(trace(['refund'], { conversation: 'c2' }).spans));
  await service.reaches('c2', 'approval', 'fail');
  await eventually(() => expect(shop.alerted()).toHaveLength(1));
  const storeBy =
    (run) =>
    (...args) =>
      run(['store', ...args, '--config', service.configFile]);
  // `beside` starts a process, for the tests of how two processes share a store.
  return { ...shop, store: storeBy(command), beside: storeBy(cli) };
}

test('check passes a sound store beside its service, and then names a damaged request', async () => {
  const { service, store, beside } = await openWithRuns();
  expect(await beside('check')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('is sound: 2 sound requests'),
  });
  flipBitOf(service.storePath, 'ten"');
  const { code, stdout } = await store('check', '--format', 'json');
  const [file] = readdirSync(join(service.storePath, 'journal'));
  expect([code, JSON.parse(stdout)]).toMatchObject([
    1,
    { ok: false, requests: 1, damage: [{ file, offset: 0, requests: 1 }] },
  ]);
  expect(existsSync(join(service.storePath, 'damaged'))).toBe(false);
});

test('a damaged index is named by check and by serve, and rebuild mends it', async () => {
  const { service, store, beside, sink, alerted } = await openWithRuns();
  expect(await beside('rebuild')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('another trailcheck is using'),
  });
  sink.status = 503;
  await service.send(request(trace(['drop']).spans));
  const before = await service.reaches('c2', 'no-drop', 'pass');
  await service.restart(async () => {
    rmSync(join(service.storePath, 'index.db'));
    writeFileSync(join(service.storePath, 'index.db'), Buffer.alloc(8192, 'noise'));
    const remedy = expect.stringContaining('trailcheck store rebuild');
    expect(await store('check')).toMatchObject({ code: 1, stdout: remedy });
    expect(await cli(['serve', '--config', service.configFile])).toMatchObject({ code: 2, stderr: remedy });
    expect(await store('rebuild')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('with 3 runs'),
      stderr: '',
    });
    expect((await store('check')).code).toBe(0);
    sink.status = 200;
  });
  await eventually(async () => expect(await service.trajectory('c2')).toEqual(before));
  await eventually(() => expect(alerted()).toContain('firing no-drop'));
});

test('a backup taken under traffic restores all that was acknowledged before it', async () => {
  const { service, beside, sink } = await openWithRuns();
  const to = join(scratch().path, 'monday');
  const sent = [];
  const send = async () => {
    const { traceId, spans } = trace(['drop']);
    await service.send(request(spans));
    sent.push(traceId);
  };
  sink.status = 503;
  for (let i = 0; i < 20; i++) await send();
  const before = [...sent];
  let result;
  void beside('backup', to).then((each) => {
    result = each;
  });
  while (!result) await send();
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('is sound') });
  expect([to, ...filesIn(to)].filter((path) => statSync(path).mode & 0o077)).toEqual([]);

  await service.restart(() => {
    rmSync(service.storePath, { recursive: true });
    renameSync(to, service.storePath);
    sink.status = 200;
  });
  await service.reaches('c2', 'approval', 'fail');
  await eventually(() =>
    expect(sink.alerts().map(({ finding }) => finding.trace_id)).toEqual(expect.arrayContaining(before)),
  );
  expect(await service.metric('trailcheck_damaged')).toBe(0);
});

test('mistakes are named, and change nothing', async () => {
  const { service, store } = await openWithRuns();
  const { path, write } = scratch();
  const cluster = write('cluster.json', { cluster: { servers: ['nats://127.0.0.1:1'] } });
  for (const [result, cause] of [
    [await store('backup', path), 'this exists'],
    [await store('backup', join(service.storePath, 'copy')), 'outside the store'],
    [await command(['store', 'rebuild'], { cwd: path }), 'no store here'],
    [await command(['store', 'check', '--config', cluster]), "a cluster's data is in NATS"],
  ]) {
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  }
  expect(readdirSync(path)).toEqual(['cluster.json']);
});

test('check and the service both report an oldest file that is gone', async () => {
  const { service } = await openShop({ storage: { max_size: '16MiB' } });
  for (const text of ['x '.repeat(600_000), 'short'])
    await service.send(request(trace([call('lookup', { text })]).spans));
  await service.restart(async () => {
    rmSync(filesIn(join(service.storePath, 'journal')).sort()[0]);
    expect(await command(['store', 'check', '--config', service.configFile])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('1 request lost'),
    });
  });
  expect(await service.metric('trailcheck_damaged')).toBe(1);
});

test('check names a file that it cannot read', async () => {
  const { service, store } = await openWithRuns();
  const unreadable = join(service.storePath, 'journal', '9000000-9-9.seg'.padStart(24, '0'));
  mkdirSync(join(unreadable, 'a name long enough to give the folder a size'), { recursive: true });
  const { code, stderr } = await store('check');
  expect([code, stderr.trim().split('\n')]).toEqual([2, [expect.stringContaining(unreadable)]]);
});

test.each([
  ['an open trace', "traces SET record = 'k' || record WHERE NOT closed"],
  ["the journal's end", "marks SET value = 'k' || value WHERE owner = 'journal'"],
  ["an exporter's offset", "marks SET value = 'k' || value WHERE owner = 'places'"],
])('damage inside the row of %s is named by check and by serve, with its remedy', async (_name, update) => {
  const { service, store } = await openWithRuns();
  const { spans } = trace(['approve', 'refund']);
  await service.send(request(spans.slice(0, 1)));
  await service.restart(async () => {
    await appendUngraded(service.storePath, spans.slice(1));
    const database = Database.open(service.storePath);
    database.run(`UPDATE ${update}`);
    database.close();
    const remedy = expect.stringContaining('trailcheck store rebuild');
    expect(await store('check')).toMatchObject({ code: 1, stdout: remedy });
    expect(await cli(['serve', '--config', service.configFile])).toMatchObject({ code: 2, stderr: remedy });
    expect((await store('rebuild')).code).toBe(0);
  });
  await service.reaches(spans[0].traceId, 'approval', 'pass');
});
