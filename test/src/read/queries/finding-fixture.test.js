import { expect, test } from 'vitest';
import { verdictView } from '../../../../processors/views/verdict-view.js';
import { findingFixtureOf } from '../../../../src/read/queries/finding-fixture.js';
import { guardOf } from '../../../support/guard.js';

test.each([
  ['confirmed', /grade: fail/, []],
  ['false_alarm', /approved: pass/, [expect.stringContaining('this test fails for now')]],
])('a blocked finding that is %s becomes a test of the call as if it had run', async (status, expected, changes) => {
  const guard = await guardOf({ id: 'approved', type: 'only_after', calls: 'refund', after: 'approve' });
  guard.attempt('refund');
  const { grader } = guard;
  const trajectory = guard.assembled();
  const verdicts = grader.grade(trajectory).map((verdict) => verdictView(verdict, 'c'));
  const [view] = verdicts[0].findings;
  const finding = {
    view,
    status,
    ruleset: 'policy',
    rule: 'approved',
    aliases: [view.id],
    subject: { trajectoryId: 'c' },
  };
  const archive = {
    get: async () => ({ trajectory, verdicts }),
    findings: { page: async (filter) => ({ findings: filter.status === status ? [finding] : [] }) },
  };
  const fixture = await findingFixtureOf(finding, archive, { grader, files: [] }, grader.masker);
  expect(fixture).toEqual({ text: expect.stringMatching(expected), changes });
});
