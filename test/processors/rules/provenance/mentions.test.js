import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Lookup } from '../../../../processors/rules/provenance/mentions.js';
import { ANYWHERE } from '../../../../processors/rules/provenance/places.js';
import { keyOf, ValueSearch } from '../../../../processors/rules/provenance/value-search.js';

/** Makes content that is left in storage, and counts its reads. */
const stored = (value) => ({
  state: 'present',
  storedBytes: 100_000,
  reads: 0,
  get value() {
    this.reads++;
    return value;
  },
});
const keysIn = (content, ...values) => [...ANYWHERE.in(content, new Lookup(new Set(values.map(keyOf)))).keys()];

test('a large result is read again only for a new value that it may hold', () => {
  const result = stored({ text: 'Write to ann@shop.example, or pay DE89 3704 0044 0532 0130 00.' });
  expect(keysIn(result, 'ann@shop.example')).toEqual(['ann@shop.example']);
  expect(keysIn(result, 'ann@shop.example', 'bob@shop.example', 'GB29NWBK60161331926819')).toEqual([
    'ann@shop.example',
  ]);
  expect(result.reads).toBe(1);
  expect(keysIn(result, 'ann@shop.example', 'DE89370400440532013000')).toHaveLength(2);
  expect(result.reads).toBe(2);
});

const phrase = (maxLength) =>
  fc
    .array(fc.constantFrom('a', 'B', 'é', '12', '345', '0', ' ', '  ', '.', '-', '@', '請'), {
      minLength: 1,
      maxLength,
    })
    .map((parts) => parts.join(''));
const textsAndValues = phrase(30).chain((text) =>
  fc.tuple(
    fc.constant(text),
    fc.array(
      fc.oneof(
        phrase(4),
        fc.tuple(fc.nat(text.length), fc.nat(12)).map(([at, length]) => text.slice(at, at + length)),
      ),
      { maxLength: 40 },
    ),
  ),
);

test('what the index remembers never changes what it finds', () => {
  fc.assert(
    fc.property(textsAndValues, ([text, all]) => {
      const values = all.filter((value) => keyOf(value) !== '');
      const result = stored(text);
      keysIn(result, 'first');
      for (const value of values) keysIn(result, value);
      expect(keysIn(result, ...values).sort()).toEqual(keysIn({ state: 'present', value: text }, ...values).sort());
    }),
    { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 300) },
  );
});

test('a value is found wherever it is put between spaces, and each match is of that value', () => {
  fc.assert(
    fc.property(phrase(10), phrase(8), phrase(10), (before, value, after) => {
      const [key, text] = [keyOf(value), `${before} ${value} ${after}`.toLowerCase()];
      fc.pre(key !== '');
      const matches = new ValueSearch(new Set([key])).find(text);
      expect(matches.map(({ start }) => start)).toContain(before.length + 1 + value.search(/\S/));
      for (const { start, end } of matches) expect(keyOf(text.slice(start, end))).toBe(key);
    }),
    { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 300) },
  );
});
