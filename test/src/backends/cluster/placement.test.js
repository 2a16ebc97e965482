import { expect, onTestFinished, test } from 'vitest';
import { Placement } from '../../../../src/backends/cluster/placement.js';
import { Watermark } from '../../../../src/backends/cluster/watermark.js';
import { Catalog } from '../../../../src/backends/storage/catalog.js';
import { Database } from '../../../../src/backends/storage/database.js';
import { conversationKey, newTraceRecord } from '../../../../src/contracts/records.js';
import { scratch } from '../../../support/scratch.js';

const TRACE = 'a'.repeat(32);
const KNOWN = { key: conversationKey('c1') };

/** `commit` stands for a seal that leaves the trace with just these rows, by place, and the stream at `atMs` committed. */
function openIndex() {
  const catalog = new Catalog(Database.open(scratch().path));
  onTestFinished(() => catalog.database.close());
  const [placement, watermark] = [new Placement(catalog.database), new Watermark()];
  const commit = (atMs, rows) => {
    catalog.database.run('DELETE FROM traces');
    for (const [place, fields] of rows) catalog.saveTraces([{ ...newTraceRecord(TRACE), ...fields }], place);
    placement.update([TRACE], watermark.committedMs);
    watermark.noteEnd(atMs, atMs);
    watermark.advance(atMs, placement.strays);
    return watermark.ms;
  };
  return { catalog, placement, commit };
}

test('of two fragments, the one that does not know its conversation is the stray, also after a restart', () => {
  const { catalog, placement, commit } = openIndex();
  commit(1, [[1], [7, KNOWN]]);
  const reopened = new Placement(catalog.database);
  reopened.scan();
  for (const { strays } of [placement, reopened]) expect(strays).toMatchObject([{ traceId: TRACE, place: 1, to: 7 }]);
});

test('a stray holds the watermark through every hop, until it has arrived', () => {
  const { commit } = openIndex();
  expect(commit(10, [[1]])).toBe(10);
  expect(commit(20, [[1], [7, KNOWN]])).toBe(10);
  expect(
    commit(30, [
      [-5, { movedTo: 7 }],
      [7, KNOWN],
    ]),
  ).toBe(10);
  expect(commit(40, [[-6, { movedTo: 3 }]])).toBe(10);
  expect(commit(50, [[3, KNOWN]])).toBe(50);
});

test('a trace that always has spans on their way does not hold the watermark for ever', () => {
  const { commit } = openIndex();
  const withTransfers = (...places) => [[7, KNOWN], ...places.map((place) => [place, { movedTo: 7 }])];
  commit(10, withTransfers());
  expect([commit(20, withTransfers(-1)), commit(30, withTransfers(-1, -2)), commit(40, withTransfers(-2))]).toEqual([
    10, 10, 20,
  ]);
});

test('the watermark waits for the slowest partition, and moves on while nothing is sent', () => {
  const watermark = new Watermark();
  const at = (position) => {
    watermark.advance(position, []);
    return watermark.ms;
  };
  for (const [atMs, last] of [
    [100, 4],
    [200, 9],
    [300, 9],
  ])
    watermark.noteEnd(atMs, last);
  expect([at(3), at(8), at(9)]).toEqual([0, 100, 300]);
});
