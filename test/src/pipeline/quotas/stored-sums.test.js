import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { comparePositions } from '../../../../processors/quotas/contribution.js';
import { Decimal } from '../../../../processors/util/decimal.js';
import { Database } from '../../../../src/backends/storage/database.js';
import { QuotaTables } from '../../../../src/backends/storage/quota-tables.js';
import { StoredSums } from '../../../../src/pipeline/quotas/stored-sums.js';
import { scratch } from '../../../support/scratch.js';

const NO_CHANGES = { quotas: [], droppedQuotaIds: [], sweeps: [], finishedSweeps: [] };

function openSums() {
  const database = Database.open(scratch().path);
  onTestFinished(() => database.close());
  const tables = new QuotaTables(database);
  const sums = new StoredSums(tables);
  const commit = () => database.transaction(() => tables.apply({ ...NO_CHANGES, ...sums.takeChanges() }));
  return { tables, sums, commit };
}

/** Three slots share each time. */
const positionOf = (slot) => ({ atUs: Math.floor(slot / 3), traceId: `${slot % 3}`, ordinal: 0 });
const rowOf = (group, slot, cents) => ({
  ...positionOf(slot),
  ...{ quotaId: 1, group, key: 'k', standing: null, judgedBy: null, isExpired: false },
  amount: Decimal.from(cents / 100),
  isSure: true,
});

test('a window that slides, over saved and unsaved changes, has the sum of what is in it', () => {
  const { sums, commit } = openSums();
  const slot = fc.nat(150);
  const action = fc.oneof(
    fc.record({ save: fc.array(fc.tuple(slot, fc.nat(500)), { maxLength: 60, size: 'max' }) }),
    fc.record({ remove: slot }),
    fc.record({ ask: fc.uniqueArray(slot, { maxLength: 4 }), reader: fc.constantFrom('grading', 'sweeping') }),
    fc.constant({}),
  );
  let groups = 0;
  const holds = (windowUs, actions) => {
    const account = { quotaId: 1, group: `${groups++}`, windowUs };
    const cents = new Map();
    const old = (at) => (cents.has(at) ? rowOf(account.group, at, cents.get(at)) : undefined);
    for (const { save = [], remove, ask, reader } of actions) {
      for (const [at, amount] of save) {
        sums.save(rowOf(account.group, at, amount), old(at));
        cents.set(at, amount);
      }
      if (old(remove)) sums.remove(old(remove));
      cents.delete(remove);
      if (save.length === 0 && !ask) commit();
      const positions = (ask ?? []).map(positionOf).sort(comparePositions);
      const byHand = positions.map((end) =>
        [...cents]
          .filter(([at]) => comparePositions(positionOf(at), end) <= 0 && positionOf(at).atUs > end.atUs - windowUs)
          .reduce((sum, [, amount]) => sum + amount, 0),
      );
      const totals = ask ? sums.totalsAt(account, positions, reader) : [];
      expect(totals.map(({ sure }) => `${sure}`)).toEqual(byHand.map((sum) => `${sum / 100}`));
    }
  };
  const actions = fc.array(action, { minLength: 20, maxLength: 40 });
  fc.assert(fc.property(fc.constantFrom(2, 20, Infinity), actions, holds), { seed: 1, numRuns: 40 });
});

test('a large group is added up once, and after that only what enters the window is read', () => {
  const { tables, sums, commit } = openSums();
  for (let slot = 0; slot < 3000; slot++) sums.save(rowOf('hot', slot, 100));
  commit();
  const counts = [];
  const total = tables.total.bind(tables);
  tables.total = (stretch) => {
    counts.push(total(stretch).count);
    return total(stretch);
  };
  const account = { quotaId: 1, group: 'hot', windowUs: Infinity };
  const sumsAt = (...slots) => sums.totalsAt(account, slots.map(positionOf), 'grading').map(({ sure }) => `${sure}`);
  expect([sumsAt(2990), sumsAt(2999), sumsAt(2995)].flat()).toEqual(['2991', '3000', '2996']);
  expect(counts).toEqual([2991, 9, 4]);
  // These lie too far apart for the rows between them to be read into memory.
  expect(sumsAt(0, 1, 2999)).toEqual(['1', '2', '3000']);
});
