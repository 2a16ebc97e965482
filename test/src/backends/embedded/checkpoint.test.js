import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CheckpointWriter, checkpointFile, readCheckpoint } from '../../../../src/backends/embedded/checkpoint.js';
import { scratch } from '../../../support/scratch.js';

const WAITS = { settleMs: 10, idleMs: 300, conversationIdleMs: 1800 };

/** Gives a function that saves a checkpoint of the given state, and reads its time back. */
function openWriter(path = scratch().path) {
  let state;
  const store = {
    path,
    journal: { from: () => (state.ungradedMs ? [{ position: 1, kind: 'traces', receivedMs: state.ungradedMs }] : []) },
    catalog: { position: () => 0, due: () => (state.deadlineMs ? [['key', state.deadlineMs]] : []) },
    outbox: { forwardedOffsets: () => ({}), watchDelivery: () => () => !state.isQueued },
  };
  const writer = new CheckpointWriter(store, WAITS);
  return (next) => {
    state = { startedMs: 1000, refusedMs: 0, ...next };
    writer.save(state);
    return readCheckpoint(path).deliveredMs;
  };
}

test('it passes no request that is not graded, no deadline that is not met, and no notice that is queued', () => {
  const save = openWriter();
  expect([
    save({ nowMs: 1000 }),
    save({ nowMs: 2000, ungradedMs: 1500 }),
    save({ nowMs: 2100, deadlineMs: 1900 }),
    save({ nowMs: 2200, isQueued: true }),
    save({ nowMs: 2300 }),
  ]).toEqual([1000, 1500, 1900, 1900, 2300]);
});

test('it stands still while a start may have prolonged a wait, and lags while refusals go on', () => {
  const save = openWriter();
  const busy = (nowMs, refusedMs = 0) => save({ nowMs, refusedMs, deadlineMs: nowMs + 5 });
  expect([busy(1000), busy(3000), busy(3200), busy(5000, 4990), busy(9000, 8990), busy(12_000, 8990)]).toEqual([
    0, 0, 3200, 4700, 8700, 12_000,
  ]);
});

test('no flipped bit makes it say anything else than what was saved, or that nothing was delivered', () => {
  const { path } = scratch();
  openWriter(path)({ nowMs: 1000 });
  const saved = readFileSync(checkpointFile(path));
  const read = new Set([readCheckpoint(path).deliveredMs]);
  for (let bit = 0; bit < 8 * saved.length; bit++) {
    const bytes = Buffer.from(saved);
    bytes[bit >> 3] ^= 1 << (bit % 8);
    writeFileSync(checkpointFile(path), bytes);
    read.add(readCheckpoint(path).deliveredMs);
  }
  expect([...read]).toEqual([1000, 0]);
});
