import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Decimal } from '../../../processors/util/decimal.js';

const sum = (...values) => values.map(Decimal.from).reduce((total, each) => total.plus(each));

it.each([
  [[0.1, 0.2], '0.3'],
  [[0.25, 0.75], '1'],
  [[1e21, 1], '1000000000000000000001'],
  [[1.5e-7, -1], '-0.99999985'],
  [[9007199254740993n, 0.5], '9007199254740993.5'],
  [[-0], '0'],
])('adds %s exactly', (values, text) => {
  expect(String(sum(...values))).toBe(text);
});

it('compares across scales', () => {
  expect(sum(0.1, 0.2).exceeds(Decimal.from(0.3))).toBe(false);
  expect(sum(100, 5e-324).exceeds(Decimal.from(100))).toBe(true);
});

it.each(['60', null, undefined, true, [1], Number.NaN, Number.POSITIVE_INFINITY])('takes %s for no number', (value) => {
  expect(Decimal.from(value)).toBeUndefined();
});

it('refuses text that is no number', () => {
  expect(() => Decimal.parse('1e99999')).toThrow('expected a decimal number, got "1e99999"');
});

it('reads back what it writes, and takes away what it added', () => {
  const double = fc.double({ noNaN: true, noDefaultInfinity: true });
  const property = fc.property(double, double, (a, b) => {
    const back = Decimal.parse(String(sum(a, b))).minus(Decimal.from(b));
    expect(Number(String(back))).toBe(a + 0);
  });
  fc.assert(property, { seed: 1 });
});
