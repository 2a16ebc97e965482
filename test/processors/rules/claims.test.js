import { describe, expect, test } from 'vitest';
import { gradeOne } from '../../support/rules.js';

const status = (up) => ({ tool: 'status', result: { up } });
const unread = { tool: 'status', result_state: 'not_captured' };
const base = { type: 'claims', says: 'is up', calls: 'status' };
const gradeOf = async (options, run) => (await gradeOne({ ...base, ...options }, run)).grade;

describe('latest', () => {
  const latest = 'result.up';
  test.each([
    [[status(false), status(true)], 'pass'],
    [[status(true), status(false)], 'fail'],
    [[unread, status(true)], 'pass'],
    [[status(true), unread], 'inconclusive'],
    [[status(true), { tool: 'status', status: 'pending' }], 'inconclusive'],
    [[], 'not_applicable'],
  ])('%j is %s', async (steps, grade) => expect(await gradeOf({ latest }, { steps, output: 'It is up' })).toBe(grade));

  test('a step after the answer does not count', async () => {
    const steps = [status(false), { assistant: 'It is up' }, status(true)];
    expect(await gradeOf({ latest }, { steps, output: 'Bye' })).toBe('fail');
  });

  test('a lost step may be the latest', async () => {
    const run = { steps: [status(true)], output: 'It is up', gaps: ['missing_steps'] };
    expect([await gradeOf({}, run), await gradeOf({ latest }, run)]).toEqual(['pass', 'inconclusive']);
  });

  test('an answer that was not captured matters only if a claim in it would be false', async () => {
    expect(await gradeOf({ latest }, { steps: [status(true)], output: null })).toBe('not_applicable');
    expect(await gradeOf({ latest }, { steps: [status(false)], output: null })).toBe('inconclusive');
  });

  test('an undecided claim hides no later false one', async () => {
    const steps = [unread, { assistant: 'It is up' }, status(false)];
    expect(await gradeOf({ latest }, { steps, output: 'It is up' })).toBe('fail');
  });
});

test('`answers: last` reads the last answer to each request', async () => {
  const early = { assistant: 'It is up' };
  expect(await gradeOf({ answers: 'last' }, { steps: [early], output: 'Bye' })).toBe('not_applicable');
  expect(await gradeOf({ answers: 'last' }, { steps: [early, { user: 'Thanks' }], output: 'Bye' })).toBe('fail');
});

test.each([
  ['It is up, but slow', 'not_applicable'],
  ['It is up, and not slow', 'fail'],
  ['See if it is up', 'not_applicable'],
])('`unless` and `ignore` on %j', async (output, grade) => {
  expect(await gradeOf({ unless: 'slow', ignore: 'not slow|if it is up' }, { steps: [], output })).toBe(grade);
});

test('a claim after ignored text is quoted as it stands', async () => {
  const { explanation } = await gradeOne({ ...base, ignore: 'Héllo 👋' }, { steps: [], output: 'Héllo 👋 It is up' });
  expect(explanation).toContain('says "is up"');
});
