import { expect, test } from 'vitest';
import { byKey, withoutVerdict } from '../../../../src/backends/storage/finding-records.js';

test.each([
  ['goes if its trace stays here', { movedTo: null, holds: true, isReviewed: true }, false],
  ['stays if its trace leaves for another partition', { movedTo: 3, holds: true, isReviewed: false }, true],
  ['stays then even if it is retracted, for its review', { movedTo: 3, holds: false, isReviewed: true }, true],
  ['goes then if it is retracted and has no review', { movedTo: 3, holds: false, isReviewed: false }, false],
])('a finding of a placeholder that is removed %s', (_, { movedTo, holds, isReviewed }, stays) => {
  const record = { view: { trace_id: 't' }, key: 't', scope: 'trace', subject: { trajectoryId: 't' }, holds };
  const saved = byKey({ conversations: [], traces: [{ traceId: 't', key: 't', movedTo }], removed: ['t'] });
  expect(withoutVerdict(record, saved, () => isReviewed)).toEqual(stays ? record : undefined);
});
