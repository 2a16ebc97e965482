import { expect, test } from 'vitest';
import { Outage } from '../../../../src/backends/storage/outage.js';

const span = (endMs) => ({ items: [{ telemetry: { type: 'span', endMs } }] });
const log = (timeMs) => ({ items: [{ telemetry: { type: 'log', timeMs } }] });

/** The service is back at 5000, and `idle` is 300. */
function outageFrom(startMs) {
  const clock = { now: 5000, nowMs: () => clock.now, monotonicMs: () => clock.now };
  const outage = new Outage(startMs, 300, clock);
  return (batch, afterMs = 0) => {
    clock.now += afterMs;
    return outage.wasQueued(batch);
  };
}

test('only spans and log records from within the outage were queued', () => {
  const wasQueued = outageFrom(1000);
  const batches = [span(1000), log(4999), span(999), span(5001), { items: [] }];
  expect(batches.map((batch, at) => wasQueued(batch, at))).toEqual([true, true, false, false, false]);
});

test('a new store has had no outage', () => {
  expect(outageFrom(0)(span(2000))).toBe(false);
});

test('it looks for as long as queued requests keep coming, and stops after `idle` with none', () => {
  const wasQueued = outageFrom(1000);
  for (let round = 0; round < 3; round++) {
    expect([wasQueued(span(2000), 100), wasQueued(span(9000), 200)]).toEqual([true, false]);
  }
  expect([wasQueued(span(9000), 200), wasQueued(span(2000))]).toEqual([false, false]);
});
