import { expect, it } from 'vitest';
import { StoredContent } from '../../../../processors/dialects/shapes/stored-content.js';

function stored(mebibytes, value) {
  const state = { reads: 0 };
  const read = () => {
    state.reads++;
    return JSON.stringify(value);
  };
  return Object.assign(state, { content: new StoredContent({ sizeBytes: mebibytes * 2 ** 20, read }, JSON.parse) });
}

it('keeps only the values that were read last, and reads an older one again', () => {
  const [first, second, huge] = [stored(2, { a: 1 }), stored(1, null), stored(60, [2])];
  const values = [first, second, first, second, huge, huge, first].map(({ content }) => content.value);
  expect(values).toEqual([{ a: 1 }, null, { a: 1 }, null, [2], [2], { a: 1 }]);
  expect([first.reads, second.reads, huge.reads]).toEqual([2, 1, 1]);
});

it('keeps a huge value past a small one, but never two huge ones', () => {
  const [huge, small, other] = [stored(60, 1), stored(1, 2), stored(60, 3)];
  const readsAfter = (...reading) => reading.map(({ content }) => content.value) && huge.reads;
  expect([readsAfter(huge, small, huge), readsAfter(other, huge)]).toEqual([1, 2]);
});
