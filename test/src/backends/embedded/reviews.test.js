import {
  appendFileSync,
  cpSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { backUpStore } from '../../../../src/backends/embedded/backup.js';
import { checkStore } from '../../../../src/backends/embedded/check.js';
import { reviewLogFile } from '../../../../src/backends/embedded/review-log.js';
import { ReviewTable } from '../../../../src/backends/storage/review-table.js';
import { scratch } from '../../../support/scratch.js';
import { eventually } from '../../../support/service.js';
import { openShop, SHOP } from '../../../support/shop.js';
import { call, request, trace } from '../../../support/spans.js';
import { holds, loseIndex } from '../../../support/store.js';

const AUTH = { review_token: 'review-token', admin_token: 'admin-token' };
const RULES = { ...SHOP, alert_labels: { table: 'args.table' } };
const check = (path) => checkStore(path, () => {});

/** A service on which the conversations `c0`, `c1` and so on have each alerted once, and closed. */
async function withAlerts(count, settings) {
  const { service, sink } = await openShop({ rules: RULES, auth: AUTH, ...settings });
  const runs = Array.from({ length: count }, (_, i) =>
    trace([call('drop', { table: `table-of-c${i}` })], { conversation: `c${i}`, startMs: i * 100 }),
  );
  await service.send(request(runs.flatMap(({ spans }) => spans)));
  await eventually(() => expect(sink.alerts()).toHaveLength(count));
  await service.reaches(`c${count - 1}`, 'approval', 'not_applicable');
  const oldestFirst = async () => (await service.findings()).findings.toReversed();
  return {
    service,
    runs,
    log: reviewLogFile(service.storePath),
    ids: (await oldestFirst()).map(({ id }) => id),
    statuses: async () => (await oldestFirst()).map(({ status }) => status),
    /** All that was sent since the first alerts. It waits for an alert that is queued behind them. */
    async told() {
      const { traceId, spans } = trace(['drop'], { startMs: 60_000 });
      await service.send(request(spans));
      await eventually(() => expect(sink.alerts().at(-1).finding.trace_id).toBe(traceId));
      await service.erase(traceId);
      const own = sink
        .alerts()
        .slice(count)
        .filter(({ trajectory_id: id }) => /^c\d$/.test(id));
      return own.map(({ trajectory_id: id, status, review }) => `${id} ${status} ${review?.status}`);
    },
  };
}

async function reviewEach(service, ids, statuses) {
  for (const [i, status] of statuses.entries()) {
    expect((await service.review([ids[i]], status, { note: `note-on-c${i}` })).status).toBe(200);
  }
}

test('false_alarm and accepted end an alert once, while confirmed and an undo tell nobody', async () => {
  const { service, ids, told, statuses } = await withAlerts(3);
  await reviewEach(service, ids, ['false_alarm', 'accepted', 'confirmed']);
  await reviewEach(service, ids, ['accepted', 'open', 'open']);
  expect(await told()).toEqual(['c0 retracted false_alarm', 'c1 retracted accepted']);
  expect(await statuses()).toEqual(['accepted', 'open', 'open']);
  await service.reaches('c0', 'no-drop', 'fail');
});

test('a dismissed finding is not retracted a second time, and one that never alerted sends nothing', async () => {
  const { service, told } = await withAlerts(1);
  const [approve, ...rest] = trace(['approve', 'refund'], { conversation: 'c1' }).spans;
  await service.send(request([...rest, ...trace(Array(11).fill('drop'), { conversation: 'c2' }).spans]));
  await service.reaches('c1', 'approval', 'fail');
  const newest = async (id) => (await service.findings(`trajectory=${id}`)).findings[0].id;
  await service.review([await newest('c1'), await newest('c2')], 'false_alarm');
  await service.send(request([approve]));
  await service.reaches('c1', 'approval', 'pass');
  expect((await told()).filter((each) => each.includes('retracted'))).toEqual(['c1 retracted false_alarm']);
});

test('ten accepted findings leave room for the next of their verdict to alert', async () => {
  const { service, told } = await withAlerts(1);
  const drops = trace(Array(12).fill('drop'), { conversation: 'c1' }).spans;
  await service.send(request(drops.slice(0, 11)));
  await service.reaches('c1', 'no-drop', 'fail');
  await service.review(
    (await service.findings('trajectory=c1')).findings.map(({ id }) => id),
    'accepted',
  );
  await service.send(request(drops.slice(11)));
  await service.reaches('c1', 'approval', 'not_applicable');
  const [firing, ended] = ['c1 firing undefined', 'c1 retracted accepted'];
  expect(await told()).toEqual([...Array(10).fill(firing), ...Array(10).fill(ended), firing]);
});

test('reviews outlast a lost index, and what was delivered is not sent again', async () => {
  const { service, ids, told } = await withAlerts(3);
  await reviewEach(service, ids, ['false_alarm', 'confirmed', 'accepted']);
  await reviewEach(service, ids, ['open']);
  const [sent, before] = [await told(), await service.findings()];
  await service.restart();
  await service.restart(() => loseIndex(service.storePath));
  const withoutUrls = ({ findings }) => findings.map(({ url: _, ...finding }) => finding);
  expect(withoutUrls(await service.findings())).toEqual(withoutUrls(before));
  expect(await told()).toEqual(sent);
});

test('with the checkpoint lost too, an open finding alerts again and a dismissed one does not', async () => {
  const { service, ids, told } = await withAlerts(2);
  await reviewEach(service, ids, ['false_alarm']);
  const sent = await told();
  await service.restart(() => {
    loseIndex(service.storePath);
    rmSync(join(service.storePath, 'delivered.json'));
  });
  expect((await told()).slice(sent.length).sort()).toEqual(['c0 retracted false_alarm', 'c1 firing undefined']);
});

test('a review that a crash kept from the index is taken at the start, and ends its alert', async () => {
  const { service, ids, told, statuses, log } = await withAlerts(2);
  const earlier = scratch().path;
  await service.restart(() => cpSync(service.storePath, earlier, { recursive: true }));
  await reviewEach(service, ids, ['accepted']);
  const sent = await told();
  await service.restart(() => {
    cpSync(log, reviewLogFile(earlier));
    rmSync(service.storePath, { recursive: true });
    cpSync(earlier, service.storePath, { recursive: true });
  });
  expect(await statuses()).toEqual(['accepted', 'open']);
  expect((await told()).slice(sent.length)).toEqual(['c0 retracted accepted']);
});

test('a rebuild under rules that no longer raise a reviewed finding keeps it, until it is erased', async () => {
  const { service, ids, statuses } = await withAlerts(2);
  await reviewEach(service, ids, ['false_alarm']);
  await service.restart(() => {
    loseIndex(service.storePath);
    writeFileSync(service.ruleFiles[0], JSON.stringify({ name: 'test', rules: [SHOP.rules[0]] }));
  });
  expect(await statuses()).toEqual(['false_alarm']);
  await service.erase('c0');
  expect([await statuses(), holds(service.storePath, 'on-c0')]).toEqual([[], false]);
});

const flipBitAt = (path, placeIn) => {
  const bytes = readFileSync(path);
  bytes[placeIn(bytes)] ^= 0x10;
  writeFileSync(path, bytes);
};

test.each([
  [
    'a flipped bit',
    (log) => flipBitAt(log, (bytes) => bytes.indexOf('note-on-c1')),
    ['confirmed', 'open', 'confirmed'],
  ],
  ['a lost line break', (log) => flipBitAt(log, (bytes) => bytes.indexOf('\n\n')), ['open', 'confirmed', 'confirmed']],
  ['a torn end', (log) => truncateSync(log, statSync(log).size - 20), ['confirmed', 'confirmed', 'open']],
])('%s in the log costs one review if the index is lost too, and is reported', async (_name, spoil, left) => {
  const { service, ids, statuses, log } = await withAlerts(3);
  await reviewEach(service, ids, Array(3).fill('confirmed'));
  await service.restart(() => {
    spoil(log);
    expect(check(service.storePath)).toMatchObject({
      reviews: 2,
      review_problems: expect.arrayContaining([expect.stringContaining('lacks 1 review')]),
    });
    loseIndex(service.storePath);
  });
  expect(await statuses()).toEqual(left);
  const { copy } = service.logged.find(({ msg }) => msg.startsWith('lost at least 1 entry of the review log'));
  expect(readFileSync(copy, 'utf8')).toContain('on-c0');
  await service.erase('c0');
  expect(holds(service.storePath, 'on-c0')).toBe(false);
});

test.each([
  ['damaged', (log) => flipBitAt(log, (bytes) => bytes.indexOf('note-on-c1'))],
  ['deleted', (log) => rmSync(log)],
])('a %s log is mended from the index, which may then be lost', async (_name, spoil) => {
  const { service, ids, statuses, log } = await withAlerts(2);
  await reviewEach(service, ids, ['confirmed', 'accepted']);
  await service.restart(() => spoil(log));
  expect(service.logged.filter(({ msg }) => msg.endsWith('which the index still has'))).toHaveLength(1);
  expect(check(service.storePath)).toMatchObject({ reviews: 2, review_problems: [] });
  await service.restart(() => loseIndex(service.storePath));
  expect(await statuses()).toEqual(['confirmed', 'accepted']);
});

test('a backup has the reviews, and passes its check though an entry was being written', async () => {
  const { service, ids, statuses, log } = await withAlerts(1);
  await reviewEach(service, ids, ['confirmed']);
  appendFileSync(log, '\n0123');
  const backup = join(scratch().path, 'backup');
  await backUpStore(service.storePath, backup, () => {});
  expect(check(backup)).toMatchObject({ reviews: 1, review_problems: [] });
  await service.restart(() => {
    rmSync(service.storePath, { recursive: true });
    cpSync(backup, service.storePath, { recursive: true });
    loseIndex(service.storePath);
  });
  expect(await statuses()).toEqual(['confirmed']);
});

test('a review that the index cannot take is refused, and does not come back from the log', async () => {
  const { service, ids, statuses, told, log } = await withAlerts(2);
  await reviewEach(service, ids, ['confirmed']);
  const before = readFileSync(log);
  const add = vi.spyOn(ReviewTable.prototype, 'add').mockImplementation(() => {
    throw new Error('database or disk is full');
  });
  onTestFinished(() => add.mockRestore());
  const reply = await service.review(ids, 'false_alarm');
  expect([reply.status, await reply.json()]).toEqual([
    503,
    { message: 'cannot write to the store: database or disk is full' },
  ]);
  add.mockRestore();
  expect(readFileSync(log)).toEqual(before);
  await service.restart();
  expect([await statuses(), await told()]).toEqual([['confirmed', 'open'], []]);
});

test('a review is refused if the log cannot be synced', async () => {
  const { service, ids, statuses, log } = await withAlerts(1);
  const file = await open(service.configFile);
  const sync = vi.spyOn(Object.getPrototypeOf(file), 'datasync').mockRejectedValueOnce(new Error('EIO: i/o error'));
  onTestFinished(() => sync.mockRestore());
  await file.close();
  expect((await service.review(ids, 'confirmed')).status).toBe(503);
  expect([await statuses(), statSync(log).size]).toEqual([['open'], 0]);
});

test('an erasure takes reviews and labels from every file, and spares those of others', async () => {
  const { service, ids, statuses, log } = await withAlerts(2);
  await reviewEach(service, ids, ['false_alarm', 'false_alarm']);
  await service.restart(() => cpSync(log, `${log}.new`));
  const held = () => ['note-on-c0', 'table-of-c0', ids[0], 'note-on-c1'].map((text) => holds(service.storePath, text));
  expect(held()).toEqual([true, true, true, true]);
  expect((await service.erase('c0')).status).toBe(200);
  expect(held()).toEqual([false, false, false, true]);
  expect((await service.review([ids[0]], 'open')).status).toBe(404);
  await service.restart(() => loseIndex(service.storePath));
  expect(await statuses()).toEqual(['false_alarm']);
});

test('an erasure that cannot write the log is refused, and can be asked for again', async () => {
  const { service, ids, log } = await withAlerts(1);
  await reviewEach(service, ids, ['confirmed']);
  mkdirSync(`${log}.new`);
  expect((await service.erase('c0')).status).toBe(503);
  rmSync(`${log}.new`, { recursive: true });
  expect([(await service.erase('c0')).status, holds(service.storePath, 'note-on-c0')]).toEqual([200, false]);
});

test('reviews leave the log when their run expires', async () => {
  const { service, ids, statuses, log } = await withAlerts(1);
  await reviewEach(service, ids, ['confirmed']);
  await service.restart(() => {
    const config = JSON.parse(readFileSync(service.configFile, 'utf8'));
    writeFileSync(service.configFile, JSON.stringify({ ...config, storage: { path: 'store', retention: '300ms' } }));
  });
  await eventually(() => expect(statSync(log).size).toBe(0));
  expect(await statuses()).toEqual([]);
});
