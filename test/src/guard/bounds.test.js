// History is bounded in memory and in the hook's store alike, and what is lost never turns a refusal into an allow.
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { BloomFilter } from '../../../src/guard/bloom-filter.js';
import { createGuard } from '../../../src/guard/index.js';
import { DEFAULT_LIMITS } from '../../../src/guard/options.js';
import { Store } from '../../../src/guard/store.js';
import { storedGuard } from '../../../src/guard/stored-guard.js';
import { attempt, GUARDING } from '../../support/guarding.js';
import { scratch } from '../../support/scratch.js';

const HOUR_MS = 3_600_000;
const BULK = { result: 'x'.repeat(4000) };

async function inStore(limits) {
  const { path, write } = scratch();
  const store = new Store(`${path}/store`, { ...DEFAULT_LIMITS, ...limits });
  const guard = await storedGuard([write('rules.json', GUARDING)], store);
  return { ...guard, check: (call) => store.sweep('').then(() => guard.check(call)) };
}
const inMemory = (limits) => createGuard({ rules: GUARDING, ...limits });

function skip(ms) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms });
}
afterEach(() => vi.useRealTimers());

describe.each([
  ['in memory', inMemory],
  ['in the store', inStore],
])('%s', (_, guardWith) => {
  /** `lose` makes the conversation lose its start. Its approval shows that this happened. */
  async function expectGap(guard, lose) {
    await attempt(guard, 'c', 'approve', { order: 1 });
    await attempt(guard, 'c', 'cancel', { order: 1 });
    for (const trace of ['first', 'second']) await attempt(guard, 'c', 'text', {}, { trace });
    await lose();
    expect(await attempt(guard, 'c', 'refund', { order: 1 })).toBe('deny');
    expect(await attempt(guard, 'c', 'wire', { amount: 1 })).toBe('allow');
    const update = await guard.check({ conversation: 'c', callId: 'u', tool: 'update', args: { order: 1 } });
    expect(update).toMatchObject({ decision: 'deny', reason: expect.stringContaining('cannot tell') });
    for (const trace of ['first', 'second']) expect(await attempt(guard, 'c', 'text', {}, { trace })).toBe('deny');
    expect(await attempt(guard, 'c', 'text', {}, { trace: 'third' })).toBe('allow');
    expect(await attempt(guard, 'new', 'update', { order: 1 })).toBe('allow');
  }

  test('an idle conversation is evicted, and is then a gap', async () => {
    await expectGap(await guardWith({ idleMs: HOUR_MS }), () => skip(2 * HOUR_MS));
  });

  test('so is the longest idle one, when all of them are too large', async () => {
    const guard = await guardWith({ maxBytes: 300_000 });
    await expectGap(guard, async () => {
      for (let at = 0; at < 80; at++) await attempt(guard, `other-${at}`, 'read', {}, BULK);
    });
  });

  test('a large conversation loses its oldest calls, and keeps the latest', async () => {
    const guard = await guardWith({ maxConversationBytes: 40_000 });
    await expectGap(guard, async () => {
      for (let at = 0; at < 20; at++) await attempt(guard, 'c', 'read', {}, BULK);
    });
    await attempt(guard, 'c', 'cancel', { order: 2 });
    const { findings } = await guard.check({ conversation: 'c', callId: 'v', tool: 'update', args: { order: 2 } });
    expect(findings).toMatchObject([{ message: expect.stringContaining('which rules it out') }]);
  });

  test("a quota outlives its conversations, and its window's end is exact", async () => {
    const guard = await guardWith({ idleMs: 1000 });
    skip(0);
    expect(await attempt(guard, 'a', 'pay', { amount: 99.9 })).toBe('allow');
    skip(HOUR_MS - 1);
    expect(await attempt(guard, 'b', 'pay', { amount: 0.2 })).toBe('deny');
    expect(await attempt(guard, 'b', 'pay', { amount: 0.1 })).toBe('allow');
    skip(1);
    expect(await attempt(guard, 'c', 'pay', { amount: 99.9 })).toBe('allow');
    expect(await attempt(guard, 'c', 'pay', { amount: 0.1 })).toBe('deny');
  });

  test('a payment that fails gives its share back, and one with no result keeps it', async () => {
    const guard = await guardWith({});
    const pay = async (callId) =>
      (await guard.check({ conversation: callId, callId, tool: 'pay', args: { amount: 60 } })).decision;
    expect([await pay('a'), await pay('b')]).toEqual(['allow', 'deny']);
    await guard.result({ conversation: 'a', callId: 'a', error: 'declined' });
    expect([await pay('c'), await pay('d')]).toEqual(['allow', 'deny']);
  });
});

test('a guard with little room allows nothing that one with the whole history refuses', async () => {
  const [small, whole] = [await inMemory({ maxConversationBytes: 15_000, maxBytes: 40_000 }), await inMemory({})];
  const call = fc.record({
    conversation: fc.nat(2),
    trace: fc.constantFrom('a', 'b', 'c'),
    tool: fc.constantFrom('approve', 'refund', 'cancel', 'update', 'text', 'read'),
    order: fc.nat(1),
  });
  let [runs, withGaps] = [0, 0];
  const property = fc.asyncProperty(fc.array(call, { minLength: 30, maxLength: 60 }), async (calls) => {
    runs++;
    for (const { conversation, trace, tool, order } of calls) {
      const ask = (guard) => attempt(guard, `${runs}-${conversation}`, tool, { order }, { trace });
      if ((await ask(small)) === 'allow') expect(await ask(whole)).toBe('allow');
    }
    // This order was never cancelled, so only a gap refuses it.
    if ((await attempt(small, `${runs}-0`, 'update', { order: 9 })) === 'deny') withGaps++;
  });
  await fc.assert(property, { seed: 20, numRuns: Number(process.env.FUZZ_RUNS ?? 15) });
  expect(withGaps).toBeGreaterThan(0);
});

test('the filter of evicted conversations forgets none, and takes few others for one', () => {
  const evicted = new BloomFilter(new Uint8Array(4096));
  const ids = (prefix) => Array.from({ length: 1000 }, (_, at) => prefix + at);
  for (const id of ids('old')) evicted.add(id);
  expect(ids('old').filter((id) => !evicted.has(id))).toEqual([]);
  expect(ids('new').filter((id) => evicted.has(id))).toEqual([]);
});
