import { expect, onTestFinished, test } from 'vitest';
import { Journal } from '../../../../src/backends/embedded/journal.js';
import { Retention } from '../../../../src/backends/embedded/retention.js';
import { journalFolder } from '../../../../src/backends/embedded/segments.js';
import { Catalog } from '../../../../src/backends/storage/catalog.js';
import { Database } from '../../../../src/backends/storage/database.js';
import { expireBefore } from '../../../../src/backends/storage/expiry.js';
import { scratch } from '../../../support/scratch.js';

function openStore() {
  const { path } = scratch();
  const catalog = new Catalog(Database.open(path));
  onTestFinished(() => catalog.database.close());
  const commit = (changes) =>
    catalog.apply(0, { position: 0, traces: [], conversations: [], removed: [], ...changes }, () => {});
  return { catalog, commit, openJournal: () => Journal.open(journalFolder(path), { segmentBytes: 1000 }) };
}

test('a carried record expires like any other, and a request that is not graded yet does not', async () => {
  const { catalog, commit, openJournal } = openStore();
  const journal = await openJournal();
  commit({ position: (await journal.append('traces', Buffer.from('graded'))).position });
  await journal.append('carried', Buffer.alloc(1000));
  const ungraded = await journal.append('traces', Buffer.alloc(1000));
  await journal.append('traces', Buffer.from('last'));
  const retention = new Retention(journal, catalog, { sizeBytes: 0 }, { retentionMs: 1, maxBytes: 2 ** 30 });
  expect(retention.cutoff(Date.now() + 1000)).toEqual({ position: ungraded.position, reason: 'retention' });
  await journal.close();
});

test('grade sets go with the last trajectory that had them', async () => {
  const { catalog, commit } = openStore();
  const keys = Array.from({ length: 600 }, (_, i) => `${i}`);
  commit({
    traces: keys.map((key) => ({
      traceId: key,
      key,
      pieces: [[Number(key), 0]],
      closed: true,
      movedTo: null,
      verdicts: [],
    })),
    conversations: keys.map((key) => ({
      record: { key, wakeMs: null, expired: false, startMs: 0, verdicts: [] },
      unconsulted: false,
      outcome: JSON.stringify([['shop', `rule-${key}`, 'invariant', 'active', 'fail']]),
    })),
  });
  expect(await expireBefore(catalog, 598, { maxBytes: 2 ** 20 })).toBe(598);
  const left = catalog.gradeSets.matching({ grade: 'fail' }).map((id) => catalog.gradeSets.gradesOf(id)[0].rule);
  expect(left.sort()).toEqual(['rule-598', 'rule-599']);
});

test('a trace that never closes keeps only one of its expired pieces, and is counted as cut once', async () => {
  const { catalog, commit, openJournal } = openStore();
  const journal = await openJournal();
  const pieces = [];
  for (let i = 0; i < 5; i++) pieces.push([(await journal.append('traces', Buffer.alloc(1000))).position, 0]);
  commit({
    traces: [{ traceId: 't', key: 't', pieces, closed: false, verdicts: [], movedTo: null }],
    conversations: [
      { record: { key: 't', wakeMs: 1, expired: false, startMs: 0, verdicts: [] }, unconsulted: false, outcome: '[]' },
    ],
  });
  const cuts = [];
  const retention = new Retention(journal, catalog, { sizeBytes: 0 }, { retentionMs: 1, maxBytes: 2 ** 30 }, (...cut) =>
    cuts.push(cut),
  );
  for (const [position] of pieces.slice(2, 4)) await retention.drop(position, 'retention');
  expect(catalog.trace('t', 0).pieces).toEqual([pieces[0], pieces[3], pieces[4]]);
  expect(cuts).toEqual([[1, 'retention']]);
  await journal.close();
});
