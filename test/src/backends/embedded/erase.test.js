import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { expect, test, vi } from 'vitest';
import { checkStore } from '../../../../src/backends/embedded/check.js';
import { damageFolder } from '../../../../src/backends/embedded/damage-log.js';
import { erasePieces } from '../../../../src/backends/embedded/erase.js';
import { Journal } from '../../../../src/backends/embedded/journal.js';
import { journalFolder } from '../../../../src/backends/embedded/segments.js';
import { Catalog } from '../../../../src/backends/storage/catalog.js';
import { Database } from '../../../../src/backends/storage/database.js';
import { piecesOf } from '../../../../src/contracts/pieces.js';
import { decodeJsonRequest } from '../../../../src/otlp/decode.js';
import { scratch } from '../../../support/scratch.js';
import { eventually } from '../../../support/service.js';
import { openShop, takeUpRoom } from '../../../support/shop.js';
import { openSink } from '../../../support/sink.js';
import { call, request, trace } from '../../../support/spans.js';
import { appendUngraded, flipBitOf, holds, loseIndex } from '../../../support/store.js';

const auth = { admin_token: 'admin-0123456789abcdef' };

test('an erasure that a crash cut short stops no grading, and can be asked for again', async () => {
  const { service } = await openShop({ auth });
  const { traceId, spans } = trace(['approve', 'refund'], { conversation: 'c1' });
  await service.send(request(spans.slice(0, 1)));
  await service.restart(async () => {
    const catalog = new Catalog(Database.open(service.storePath));
    const journal = await Journal.open(journalFolder(service.storePath), { segmentBytes: 2 ** 20 });
    await erasePieces(journal, catalog.trace(traceId, 0).pieces);
    await journal.close();
    catalog.database.close();
  });
  await service.send(request(spans.slice(1)));
  expect((await service.reaches('c1', 'approval', 'inconclusive')).gaps).toContain('missing_steps');
  expect((await service.erase('c1')).ok).toBe(true);
});

test('an erasure reaches an alert that a webhook has parked', async () => {
  const { service, sink } = await openShop({ auth });
  const [doomed, spared] = [trace(['drop']), trace(['drop'])];
  const parked = () => service.metric('trailcheck_exporter_queue_items', 'parked');
  sink.status = 500;
  await service.send(request([...doomed.spans, ...spared.spans]));
  await eventually(async () => expect(await parked()).toBe(1));
  await service.erase(doomed.traceId);
  expect(await parked()).toBe(0);

  await service.restart(() => {
    sink.status = 200;
  });
  await eventually(() => expect(sink.alerts().map((alert) => alert.finding.trace_id)).toEqual([spared.traceId]));
  expect(await parked()).toBe(0);
});

test('an erasure ends the re-sending of an alert to Alertmanager', async () => {
  const sink = await openSink();
  const exporters = [{ type: 'alertmanager', url: sink.otlp.endpoint, resend_interval: '1s' }];
  const { service } = await openShop({ auth, exporters });
  const [doomed, spared] = [trace(['drop']), trace(['drop'])];
  const lastSent = () =>
    sink
      .at('/api/v2/alerts')
      .at(-1)
      .map((alert) => alert.annotations.trace_id);
  await service.send(request([...doomed.spans, ...spared.spans]));
  await eventually(async () => expect(await service.metric('trailcheck_exporter_sent_total')).toBe(2));
  expect(lastSent()).toEqual([doomed.traceId, spared.traceId]);
  await service.erase(doomed.traceId);
  await eventually(() => expect(lastSent()).toEqual([spared.traceId]));
});

test.each(['traces', 'carried'])(
  'a record of %s stays sound whichever write of an erasure is the last',
  async (kind) => {
    const [doomed, spared] = [trace(['approve', 'refund']), trace([call('lookup', { note: 'spared' })])];
    const batch = decodeJsonRequest('traces', request([...doomed.spans, ...spared.spans]));
    const fields = batch.items.map(({ location: { item } }) =>
      batch.body.subarray(item.offset, item.offset + item.length),
    );
    const [body, piece] =
      kind === 'traces'
        ? [batch.body, piecesOf(0, kind, batch.items.slice(0, 3))[0]]
        : [Buffer.concat(fields), [0, 0, 0, 0, 0, 0, 0, fields[0].length, fields[0].length, fields[1].length]];
    const someFile = await open(import.meta.filename);
    const prototype = Object.getPrototypeOf(someFile);
    const { write } = prototype;
    await someFile.close();

    for (let allowed = 0, isDone = false; !isDone; allowed++) {
      const journal = await Journal.open(scratch().path, { segmentBytes: 2 ** 20 });
      await journal.append(kind, body);
      let writes = 0;
      const spy = vi.spyOn(prototype, 'write').mockImplementation(function (...args) {
        return writes++ < allowed ? write.apply(this, args) : Promise.reject(new Error('killed'));
      });
      isDone = await erasePieces(journal, [piece]).then(
        () => true,
        () => false,
      );
      spy.mockRestore();
      expect(journal.entryAt(0).kind, `after ${allowed} writes`).toBe(kind);
      if (isDone) {
        // The checksum protects the rest of the record again.
        const file = journal.segments.pathOf(journal.segments.all[0]);
        writeFileSync(file, readFileSync(file, 'latin1').replace('spared', 'sparex'), 'latin1');
        expect([allowed > 4, journal.entryAt(0).kind]).toEqual([true, 'damage']);
      }
      await journal.close();
    }
  },
);

test.each([
  ['goes on', true],
  ['has expired whole', false],
])('an erasure reaches the rest of a half-expired trace, in a conversation that %s', async (_name, goesOn) => {
  const { service } = await openShop({ auth, storage: { max_size: '8MiB' } });
  const fill = async (megabytes) => {
    for (let i = 0; i < megabytes; i++) {
      await takeUpRoom(service, 1_000_000);
    }
  };
  const old = trace(['lookup', call('save', { address: '12 Private Lane' })], { conversation: 'c1' });
  await service.send(request(old.spans.slice(0, 1)));
  await fill(4);
  await service.send(
    request([...old.spans.slice(1), ...(goesOn ? trace(['lookup'], { conversation: 'c1' }).spans : [])]),
  );
  await service.reaches('c1', 'no-drop', 'pass');
  await eventually(async () => expect(await service.metric('trailcheck_open_traces')).toBe(0));
  while ((await service.metric('trailcheck_expired_trajectories_total')) === 0) await fill(1);
  expect([(await service.get('/api/v1/trajectories/c1')).ok, holds(service.storePath, 'Private')]).toEqual([
    goesOn,
    true,
  ]);
  expect([(await service.erase('c1')).ok, holds(service.storePath, 'Private')]).toEqual([true, false]);
});

test('an erasure reaches damaged bytes, and their copy', async () => {
  const { service } = await openShop({ auth });
  await service.send(request(trace([call('save', { address: '12 Private Lane' })], { conversation: 'c1' }).spans));
  await service.send(request(trace(['lookup'], { conversation: 'c2' }).spans));
  await service.restart(() => flipBitOf(service.storePath, 'address'));
  expect([(await service.erase('c1')).ok, holds(service.storePath, 'Private')]).toEqual([true, false]);
  await service.restart();
  expect([await service.metric('trailcheck_damaged'), (await service.trajectory('c2')).step_count]).toEqual([0, 1]);
});

const privateRun = (conversation) =>
  trace([call('save', { address: `12 Private Lane, ${conversation}` })], { conversation });

test('an erasure reaches damaged bytes whose copy is gone', async () => {
  const { service } = await openShop({ auth });
  await service.send(request(privateRun('first').spans));
  await service.restart(() => flipBitOf(service.storePath, 'address'));
  rmSync(damageFolder(service.storePath), { recursive: true });
  expect([(await service.erase('first')).ok, holds(service.storePath, 'Private')]).toEqual([true, false]);
});

test('an erasure reaches a conversation that only a damaged request names', async () => {
  const { service } = await openShop({ auth });
  await service.restart(async () => {
    await appendUngraded(service.storePath, privateRun('first').spans, trace(['lookup']).spans);
    flipBitOf(service.storePath, 'address');
  });
  expect((await service.erase('unknown')).status).toBe(404);
  expect([(await service.erase('first')).ok, holds(service.storePath, 'Private')]).toEqual([true, false]);
});

test('an erasure spares the neighbours in a request that was damaged and has been mended', async () => {
  const { service } = await openShop({ auth });
  await service.send(request([...privateRun('first').spans, ...privateRun('second').spans]));
  for (let flips = 0; flips < 2; flips++) await service.restart(() => flipBitOf(service.storePath, 'Lane, second', -1));
  expect([(await service.erase('first')).ok, holds(service.storePath, 'Lane, first')]).toEqual([true, false]);
  expect((await service.trajectory('second')).step_count).toBe(1);
});

test.each([
  ['goes on', true],
  ['is known from the copies alone', false],
])('after a rebuild, an erasure reaches the carried spans of a conversation that %s', async (_name, goesOn) => {
  const { service } = await openShop({ auth, storage: { max_size: '4MiB' }, assembly: { idle: '1h' } });
  const open = (id) =>
    trace([call('save', { address: `12 Private Lane, ${id}` }, { attributes: { 'gen_ai.conversation.id': id } })], {
      conversation: id,
    });
  const [first, second] = [open('first'), open('second')];
  await service.send(request([first.spans[0], second.spans[0]]));
  while ((await service.metric('trailcheck_expired_trajectories_total')) === 0) {
    await takeUpRoom(service);
  }
  await service.restart(() => loseIndex(service.storePath));
  if (goesOn) await service.send(request(first.spans.slice(1)));
  if (goesOn) await eventually(() => service.trajectory('first'));
  const held = () => ['first', 'second'].map((id) => holds(service.storePath, `Lane, ${id}`));
  expect([held(), (await service.erase('first')).ok, held()]).toEqual([[true, true], true, [false, true]]);
  expect(checkStore(service.storePath, () => {}).damage).toEqual([]);
});
