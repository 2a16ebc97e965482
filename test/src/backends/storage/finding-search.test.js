import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Catalog } from '../../../../src/backends/storage/catalog.js';
import { Database } from '../../../../src/backends/storage/database.js';
import { StoredFindingList } from '../../../../src/backends/storage/finding-list.js';
import { scratch } from '../../../support/scratch.js';

function openTable() {
  const catalog = new Catalog(Database.open(scratch().path));
  onTestFinished(() => catalog.database.close());
  const { database, findings } = catalog;
  /** Saves the conversation `key` with just these findings. */
  const publish = (key, some) => {
    const verdicts = some.map(
      ({ id, atMs, ruleset = 'live', rule = 'cap', severity = 'info', tool = 'pay', labels, ...names }) => ({
        verdict: {
          ruleset,
          ruleset_hash: '',
          mode: ruleset === 'live' ? 'active' : 'shadow',
          rule,
          severity,
          scope: 'conversation',
        },
        findings: [
          {
            view: { id, trace_id: 't', step: 0, labels },
            identities: [id],
            parent: { endNs: '0' },
            subject: { trajectoryId: key, ...names },
            call: { tool, startMs: atMs },
          },
        ],
      }),
    );
    database.transaction(() => findings.update({ conversations: [{ key, verdicts }], traces: [], removed: [] }));
  };
  return { database, findings, publish, list: new StoredFindingList(catalog) };
}

/** Times cluster around the ends of each length of period, where a count could go wrong. */
const time = fc
  .tuple(
    fc.integer({ min: -1, max: 2 }),
    fc.integer({ min: -1, max: 1 }),
    fc.integer({ min: -1, max: 1 }),
    fc.constantFrom(-1, 0, 0, 1, 700),
  )
  .map(([hours, minutes, seconds, ms]) => hours * 2 ** 24 + minutes * 2 ** 18 + seconds * 2 ** 12 + ms);
const fields = {
  ruleset: fc.constantFrom('live', 'live', 'trial'),
  rule: fc.constantFrom('cap', 'loop'),
  severity: fc.constantFrom('info', 'critical'),
  tool: fc.constantFrom('pay', 'mail'),
  service: fc.constantFrom('shop', 'bank'),
  agent: fc.constantFrom('a', 'b'),
  version: fc.constantFrom('1', '2'),
};
const labels = fc.record({ vendor: fc.constantFrom('acme', 'a:b'), tenant: fc.constant('x') }, { requiredKeys: [] });
const finding = fc.record({ ...fields, atMs: time, labels });
const sometimes = (arbitrary) => fc.oneof({ weight: 5, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const filter = fc.record({
  ...Object.fromEntries(Object.entries(fields).map(([name, values]) => [name, sometimes(values)])),
  status: sometimes(fc.constantFrom('open', 'retracted', 'confirmed')),
  labels: fc.option(fc.subarray(['vendor:acme', 'vendor:a:b', 'tenant:x']), { nil: undefined, freq: 2 }),
  ids: sometimes(
    fc.subarray(
      Array.from({ length: 60 }, (_, i) => `f${i}`),
      { minLength: 30 },
    ),
  ),
  sinceMs: fc.option(time, { nil: undefined, freq: 3 }),
  untilMs: fc.option(time, { nil: undefined, freq: 3 }),
});

function matches(one, { labels = [], ids, sinceMs = -Infinity, untilMs = Infinity, ...same }) {
  const own = Object.entries(one.labels).map(([key, value]) => `${key}:${value}`);
  return (
    (one.ruleset === 'live' || (same.ruleset ?? ids) !== undefined) &&
    Object.entries(same).every(([name, value]) => value === undefined || one[name] === value) &&
    labels.every((label) => own.includes(label)) &&
    (ids?.includes(one.id) ?? true) &&
    one.atMs >= sinceMs &&
    one.atMs < untilMs
  );
}

test('pages, totals and tallies are those of a plain filter, after changes, retractions, reviews and removals', async () => {
  const { database, findings, publish, list } = openTable();
  const [drafts, finals] = [1, 2].map((seed) => fc.sample(finding, { seed, numRuns: 400 }));
  const stored = [];
  for (const [i, final] of finals.entries()) {
    const id = `f${i}`;
    publish(id, [{ ...drafts[i], id }]);
    publish(id, [{ ...final, id }]);
    const status = ['open', 'open', 'retracted', 'confirmed', 'removed'][i % 5];
    if (status === 'retracted') publish(id, []);
    if (status === 'confirmed') findings.addReview(findings.record(id), { sequence: i, review: { status } }, false);
    if (status === 'removed') findings.removeConversations([id]);
    else stored.push({ ...final, id, status });
  }
  stored.sort((a, b) => b.atMs - a.atMs || (a.id < b.id ? 1 : -1));

  let notEmpty = 0;
  const agree = async (asked, limit) => {
    const expected = stored.filter((one) => matches(one, asked));
    const ids = [];
    let after;
    do {
      const page = await list.page(asked, limit, after);
      expect(page.total).toBe(expected.length);
      ids.push(...page.findings.map(({ view }) => view.id));
      expect(page.next !== null).toBe(ids.length < expected.length);
      after = page.next;
    } while (after);
    expect(ids).toEqual(expected.map(({ id }) => id));
    const tallies = await list.tally(asked);
    expect(tallies.reduce((sum, tally) => sum + tally.findings, 0)).toBe(expected.length);
    expect(Math.max(...tallies.map(({ latestMs }) => latestMs))).toBe(expected[0]?.atMs ?? -Infinity);
    if (expected.length > 0) notEmpty++;
  };
  await fc.assert(fc.asyncProperty(filter, fc.constantFrom(7, 50), agree), { seed: 1, numRuns: 200 });
  expect(notEmpty).toBeGreaterThan(70);

  findings.removeConversations(stored.map(({ id }) => id));
  const tables = ['findings', 'finding_groups', 'finding_index', 'finding_counts', 'reviews', 'review_aliases'];
  expect(tables.filter((table) => database.get(`SELECT 1 FROM ${table}`))).toEqual([]);
});

test('labels that are each too common are refused together, and counted alone', async () => {
  const { database, publish, list } = openTable();
  publish('c', [{ id: 'f', atMs: 0, labels: { vendor: 'acme', tenant: 'x' } }]);
  database.run('UPDATE finding_counts SET findings = 20001');
  await expect(list.page({ labels: ['vendor:acme', 'tenant:x'] }, 1)).rejects.toThrow('each of these has over 20,000');
  expect((await list.page({ labels: ['vendor:acme'] }, 1)).total).toBe(20_001);
});
