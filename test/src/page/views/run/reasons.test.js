import { expect, it } from 'vitest';
import { reasonsOf } from '../../../../../src/page/views/run/reasons.js';
import { targetOf } from '../../../../../src/page/views/run/target.js';

const verdict = (rule, grade, findingIds = [], more = {}) => ({
  ruleset: 'shop',
  mode: 'active',
  severity: 'error',
  reason: null,
  rule,
  grade,
  findings: findingIds.map((id) => ({ id, trace_id: 't' })),
  ...more,
});

const UNDECIDED = [verdict('pii', 'inconclusive'), verdict('pii', 'inconclusive')];
const RUN = {
  verdicts: [
    ...UNDECIDED,
    verdict('cap', 'fail', ['a']),
    verdict('cap', 'fail', ['b', 'c']),
    verdict('wipe', 'fail', ['d'], { severity: 'critical' }),
    verdict('cap', 'fail', ['e'], { ruleset: 'next', mode: 'shadow' }),
  ],
};

function explained(run, link = {}) {
  const { major, minor } = reasonsOf(run, 'conversation', targetOf(run, link));
  const text = ({ verdicts, findings }) => [verdicts[0].rule, ...findings.map(({ id }) => id)].join(' ');
  return [major.map(text), minor.map(text)];
}

it.each([
  [{}, ['wipe d', 'cap a b c'], ['pii']],
  [{ finding: 'c' }, ['cap c b a', 'wipe d'], ['pii']],
  [{ finding: 'gone' }, ['wipe d', 'cap a b c'], ['pii']],
  [{ ruleset: 'next', rule: 'cap' }, ['cap e', 'wipe d', 'cap a b c'], ['pii']],
  [{ rule: 'pii' }, ['pii', 'wipe d', 'cap a b c'], []],
])('gives each rule one reason, and leads with what the link %j points at', (link, major, minor) => {
  expect(explained(RUN, link)).toEqual([major, minor]);
});

it('does not tuck away what is undecided when nothing fails', () => {
  expect(explained({ verdicts: UNDECIDED })).toEqual([['pii'], []]);
});
