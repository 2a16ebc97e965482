import { expect, test } from 'vitest';
import { PriorityMutex } from '../../../src/util/priority-mutex.js';

test('urgent jobs overtake the others without starving them, and a failure holds up none', async () => {
  const mutex = new PriorityMutex();
  const ran = [];
  const failing = mutex.run(() => Promise.reject(new Error('broke')));
  const ordinary = mutex.run(() => ran.push('ordinary'));
  const urgent = Array.from({ length: 100 }, (_, at) => mutex.run(() => ran.push(at), { isUrgent: true }));
  expect(mutex.hasUrgent).toBe(true);
  await expect(failing).rejects.toThrow('broke');
  await Promise.all([ordinary, ...urgent]);
  expect([ran.indexOf('ordinary'), ran.at(-1), mutex.hasUrgent]).toEqual([32, 99, false]);
});
