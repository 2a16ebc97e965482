import fc from 'fast-check';
import { expect, it } from 'vitest';
import { folded, rowsOf } from '../../../../../src/page/views/run/layout.js';

const step = (fields) => ({ trace_id: 't', parent: null, turn: null, started_at: null, duration_ms: null, ...fields });
const stepRows = (steps) =>
  rowsOf({ steps: steps.map(step), messages: [], approvals: [], verdicts: [] }).filter(({ type }) => type === 'step');

it('hangs each call under its own parent, and spans parallel calls with one capsule', () => {
  const rows = stepRows([
    { turn: 0 },
    { turn: 0 },
    { parent: 1, turn: 1 },
    { parent: 0, turn: 2 },
    { parent: 0, turn: 2 },
    { turn: 3 },
  ]);
  expect(rows.map(({ index, depth, parallel, leadsParallel }) => [index, depth, parallel, leadsParallel])).toEqual([
    [0, 0, 'first', true],
    [3, 1, 'middle', true],
    [4, 1, 'middle', false],
    [1, 0, 'last', false],
    [2, 1, null, false],
    [5, 0, null, false],
  ]);
});

it('shows every step once, whatever the parents are, rings and missing ones included', () => {
  const showsAll = (parents) => {
    const shown = stepRows(parents.map((parent) => ({ parent }))).map(({ index }) => index);
    expect(shown.toSorted((a, b) => a - b)).toEqual([...parents.keys()]);
  };
  fc.assert(fc.property(fc.array(fc.option(fc.nat(12)), { maxLength: 12 }), showsAll), { seed: 18 });
});

it("folds the traces before a linked step's, and gives them back when they are wanted", () => {
  const steps = Array.from({ length: 30 }, (_, i) => step({ trace_id: `t${Math.floor(i / 10)}` }));
  const rows = rowsOf({ steps, messages: [], approvals: [], verdicts: [] });
  const [fold, ...rest] = folded(rows, new Set(), 'step-15');
  expect([fold.rows, rest]).toEqual([rows.slice(0, 11), rows.slice(11)]);
  expect(folded(rows, new Set(fold.rows.map(({ key }) => key)), 'step-15')).toEqual(rows);
  expect(folded(rows, new Set(), 'step-5')).toEqual(rows);
});
