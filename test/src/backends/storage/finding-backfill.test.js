import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { checkStore } from '../../../../src/backends/embedded/check.js';
import { openArchive } from '../../../../src/backends/open.js';
import { backfillFindings, isBackfilling } from '../../../../src/backends/storage/finding-backfill.js';
import { loadConfig } from '../../../../src/loading/config/config.js';
import { openRig, WAITS } from '../../../support/live-grader.js';
import { writeConfig } from '../../../support/service.js';
import { SHOP } from '../../../support/shop.js';
import { trace } from '../../../support/spans.js';

const STORES = 'test/fixtures/stores';

test.each(readdirSync(STORES).slice(0, 3))(
  '%s is read without an upgrade, as a store with no reviews',
  async (format) => {
    const { configFile, storePath, remove } = writeConfig({});
    cpSync(join(STORES, format, 'store'), storePath, { recursive: true });
    const archive = await openArchive(loadConfig(configFile));
    onTestFinished(() => archive.close().then(remove));
    expect(await archive.list({ grade: 'fail' }, 10)).toHaveLength(2);
    expect(await archive.findings.page({ status: 'confirmed' }, 10)).toEqual({ findings: [], total: 0, next: null });
    await expect(archive.findings.page({}, 10)).rejects.toThrow('run "trailcheck serve" once');
    expect(checkStore(storePath, () => {})).toMatchObject({ index_problems: [], reviews: 0, review_problems: [] });
  },
);

/** Grades some runs, and then makes the catalog what an upgrade finds: no rows, and findings with no call or subject. */
async function upgraded() {
  const rig = await openRig(SHOP);
  const runs = Array.from({ length: 12 }, (_, i) =>
    trace([['drop', 'refund', 'lookup'][i % 3]], { conversation: `c${i}`, startMs: i * 100 }),
  );
  await rig.send(runs.flatMap(({ spans }) => spans));
  await rig.wait(WAITS.settleMs);
  const { database, findings } = rig.catalog;
  const before = await rig.archive.findings.page({}, 100);
  findings.removeConversations(before.findings.map(({ key }) => key));
  const older = (name, value) => (name === 'subject' || name === 'call' ? undefined : value);
  for (const table of ['traces', 'conversations']) {
    for (const [id, text] of database.all(`SELECT rowid, record FROM ${table}`)) {
      database.run(`UPDATE ${table} SET record = ? WHERE rowid = ?`, JSON.stringify(JSON.parse(text), older), id);
    }
  }
  database.run(`INSERT INTO marks VALUES ('findings', 'backfill', '""')`);
  const context = { settings: loadConfig().assembly, grader: () => rig.grader, log: pino({ level: 'silent' }) };
  const backfill = (onRead, stop = new AbortController().signal) => {
    const open = (at) =>
      onRead() ?? { read: (offset, length) => rig.batches[at].body.subarray(offset, offset + length) };
    return backfillFindings(rig.catalog, { open }, context, stop);
  };
  return { rig, runs, before, backfill };
}

test('a backfill that is stopped again and again goes on from its place, and ends with what grading wrote', async () => {
  const { rig, before, backfill } = await upgraded();
  let reads = 0;
  while (isBackfilling(rig.catalog.database)) {
    const stopping = new AbortController();
    await backfill(() => {
      reads++;
      stopping.abort();
    }, stopping.signal);
  }
  expect([before.total, reads]).toEqual([8, 8]);
  expect(await rig.archive.findings.page({}, 100)).toEqual(before);
});

test('a list waits for the backfill, and keeps the calls that it found when a run is saved again', async () => {
  const { rig, runs, before, backfill } = await upgraded();
  const listing = rig.archive.findings.page({}, 100);
  await backfill(() => {});
  expect(await listing).toEqual(before);
  await rig.send(runs.flatMap(({ spans }) => spans));
  expect(await rig.archive.findings.page({}, 100)).toEqual(before);
});

test('findings whose spans cannot be read are listed without their calls', async () => {
  const { rig, before, backfill } = await upgraded();
  await backfill(() => {
    throw new Error('unreadable');
  });
  const { findings } = await rig.archive.findings.page({ service: 'shop' }, 100);
  expect(findings.map(({ view, call }) => [view, call])).toEqual(before.findings.map(({ view }) => [view, null]));
});
