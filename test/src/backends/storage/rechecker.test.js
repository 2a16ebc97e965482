import { expect, test } from 'vitest';
import { Rechecker } from '../../../../src/backends/storage/rechecker.js';
import { atLeast } from '../../../../src/export/exporters/options.js';
import { loadGrader } from '../../../../src/loading/rules/load.js';
import { openRig, WAITS } from '../../../support/live-grader.js';
import { scratch } from '../../../support/scratch.js';
import { eventually } from '../../../support/service.js';
import { call, trace } from '../../../support/spans.js';

const cap = (where, more) => ({ id: 'cap', type: 'forbidden_tools', calls: { tools: 'pay', where }, ...more });
const OTHER = { id: 'no-drop', type: 'forbidden_tools', calls: 'drop' };
/** With no amount, its arguments were not captured. */
const pay = (amount) => call('pay', amount && { amount });
const excepting = (where) => ({ except: [{ where, reason: 'Agreed' }] });

/** A rig in which a run for each list of amounts, named `c0`, `c1` and so on, has closed under a cap of 100. */
async function withClosedRuns(amounts, { ended = true, rules = [cap('args.amount > 100'), OTHER] } = {}) {
  const rig = await openRig({ rules });
  await rig.send(
    amounts.flatMap((each, i) => trace(each.map(pay), { conversation: `c${i}`, startMs: i * 1000, ended }).spans),
  );
  await rig.wait(WAITS.settleMs);
  rig.sent.alerts.length = 0;
  rig.sent.evaluations.length = 0;

  /** Loads a rule set as a reload would, or as a start would. Gives the number of conversations graded again. */
  async function change(ruleSet, { isStart = false, stopAfter = Number.POSITIVE_INFINITY } = {}) {
    const grader = await loadGrader({ ruleFiles: [scratch().write('rules.json', { name: 'test', ...ruleSet })] });
    const stopping = new AbortController();
    let amended = 0;
    if (isStart) rig.grader = grader;
    const rechecker = new Rechecker(
      rig.catalog,
      { grader: () => rig.grader, log: { info() {} } },
      (keys, publishWith) => {
        amended += keys.length;
        if (amended >= stopAfter) stopping.abort();
        return rig.live().amend(keys, publishWith);
      },
    );
    rig.grader = grader;
    rechecker.wake();
    const running = rechecker.run(stopping.signal);
    const isChecked = () =>
      rig.catalog.database.get('SELECT 1 FROM marks WHERE value = ?', `"${grader.rules[0].rulesetHash}"`);
    await eventually(() => expect(stopping.signal.aborted || isChecked()).toBeTruthy());
    stopping.abort();
    await running;
    return amended;
  }
  const findings = async () => (await rig.archive.findings.page({ ruleset: 'test' }, 100)).findings.toReversed();
  const statuses = async () => (await findings()).map(({ status }) => status);
  return { rig, change, findings, statuses };
}

test('a looser rule retracts what it no longer finds, revises the verdict, and reads no clean run', async () => {
  const { rig, change, statuses } = await withClosedRuns([[500], [500, 5000], [5000], [5]]);
  expect(await change({ rules: [cap('args.amount > 1000')] })).toBe(3);
  expect(await statuses()).toEqual(['retracted', 'retracted', 'open', 'open']);
  expect(rig.alerted()).toEqual(['retracted cap', 'retracted cap']);
  expect(await rig.verdict('c0', 'cap')).toMatchObject({
    grade: 'pass',
    revision: 2,
    ruleset_hash: rig.grader.rules[0].rulesetHash,
    history: [{ grade: 'fail' }],
  });
  expect(await rig.verdict('c1', 'cap')).toMatchObject({ grade: 'fail', revision: 2, findings: [{ step: 1 }] });
  expect(await rig.verdict('c2', 'cap')).toMatchObject({ revision: 1 });
  expect(rig.sent.evaluations.map(({ subject, revised }) => [subject.trajectoryId, revised.length])).toEqual([
    ['c1', 1],
    ['c0', 1],
  ]);
});

test('a run that the new rule fails elsewhere gets no new alert, and no pass', async () => {
  const { rig, change, statuses } = await withClosedRuns([[500, 5], [5]]);
  await change({ rules: [cap('args.amount < 100'), { id: 'new', type: 'forbidden_tools', calls: 'pay' }] });
  await rig.wait(WAITS.conversationIdleMs);
  expect([await statuses(), rig.alerted()]).toEqual([['retracted'], ['retracted cap']]);
  expect(await rig.verdict('c0', 'cap')).toMatchObject({ grade: 'inconclusive', reason: 'rules_changed' });
  expect(await rig.verdict('c0', 'new')).toBeUndefined();
});

test('a finding that had no room to alert does not alert when the others are retracted', async () => {
  const { rig, change } = await withClosedRuns([[...Array(10).fill(500), 5000]]);
  await change({ rules: [cap('args.amount > 1000')] });
  expect(rig.alerted()).toEqual(Array(10).fill('retracted cap'));
});

test.each([
  ['is removed', { rules: [OTHER] }, 'not_applicable'],
  ['is removed with its whole set', { name: 'other', rules: [OTHER] }, 'not_applicable'],
  ['becomes a shadow', { mode: 'shadow', rules: [cap('args.amount > 100')] }, 'not_applicable'],
  ['no longer applies', { applies_to: { service: 'bank' }, rules: [cap('args.amount > 100')] }, 'not_applicable'],
  [
    'excepts the step',
    { rules: [cap('args.amount > 100', { except: [{ where: 'true', reason: 'Agreed' }] })] },
    'pass',
  ],
])('a rule that %s retracts its finding', async (_name, ruleSet, grade) => {
  const { rig, change, statuses } = await withClosedRuns([[500]]);
  await change(ruleSet);
  expect([await statuses(), rig.alerted()]).toEqual([['retracted'], ['retracted cap']]);
  expect(await rig.verdict('c0', 'cap')).toMatchObject({ grade, findings: [] });
});

test.each([
  ['cannot be evaluated', { rules: [cap('args.amount > "many"')] }],
  ['finds the same step by another type', { rules: [{ id: 'cap', type: 'budget', calls: 'pay', max_calls: 0 }] }],
  ['changes its scope', { rules: [cap('args.amount > 100', { scope: 'conversation' })] }],
  ['is in a set that was renamed', { name: 'renamed', rules: [cap('args.amount > 100')] }],
])('a rule that %s keeps its finding', async (_name, ruleSet) => {
  const { rig, change, statuses } = await withClosedRuns([[500]]);
  expect(await change(ruleSet)).toBe(1);
  expect([await statuses(), rig.alerted()]).toEqual([['open'], []]);
});

test('a finding stays if the new rule cannot judge its step, even where it fails the run at another', async () => {
  const { change, statuses } = await withClosedRuns([['500', 5000]], { rules: [cap('true')] });
  await change({ rules: [cap('args.amount > 1000')] });
  expect(await statuses()).toEqual(['open', 'open']);
});

test('an exception retracts its finding, even if another step cannot be judged', async () => {
  const { rig, change, statuses } = await withClosedRuns([[500, null]]);
  await change({ rules: [cap('args.amount > 100', excepting('args.amount == 500'))] });
  expect(await statuses()).toEqual(['retracted']);
  expect(await rig.verdict('c0', 'cap')).toMatchObject({ grade: 'inconclusive', reason: 'not_captured' });
});

test('a rule that stops failing closed retracts what it raised for want of evidence', async () => {
  const rules = [cap('args.amount > 100', { on_inconclusive: 'fail' })];
  const { change, statuses } = await withClosedRuns([[null], [500]], { rules });
  await change({ rules: [cap('args.amount > 100')] });
  expect(await statuses()).toEqual(['retracted', 'open']);
});

test.each(['trace', 'conversation'])(
  'what a reload leaves in a %s stays when the conversation goes on',
  async (scope) => {
    const { rig, change, findings } = await withClosedRuns([[500, 500], ['500']], { rules: [cap('true', { scope })] });
    rig.catalog.findings.addReview((await findings())[0], { sequence: 1, review: { status: 'confirmed' } }, false);
    await change({ rules: [cap('args.amount > 1000', { scope })] });
    for (const conversation of ['c0', 'c1', 'c0', 'c1']) {
      await rig.send(trace([pay(5)], { conversation, startMs: 60_000 }).spans);
      await rig.wait(WAITS.settleMs);
    }
    expect((await findings()).map(({ holds }) => holds)).toEqual([true, false, true]);
    expect(rig.alerted()).toEqual(['retracted cap']);
  },
);

test('a retraction reaches those who got its alert, though the rule has become less severe', async () => {
  const { rig, change } = await withClosedRuns([[500, 5000]]);
  await change({ rules: [cap('args.amount > 1000', { severity: 'info' })] });
  await change({ rules: [cap('args.amount > 9000', { severity: 'critical' })] });
  const reaching = (severity) => rig.sent.alerts.filter(atLeast(severity)).length;
  expect([reaching('warning'), reaching('critical')]).toEqual([2, 0]);
});

test('the findings from before a set was renamed answer to its later changes', async () => {
  const { change, statuses } = await withClosedRuns([[500], [5000]]);
  const renamed = (where) => ({ name: 'renamed', rules: [cap(where)] });
  await change(renamed('args.amount > 100'));
  expect(await change(renamed('args.amount > 100'), { isStart: true })).toBe(0);
  await change(renamed('args.amount > 1000'));
  expect(await statuses()).toEqual(['retracted', 'open']);
});

test('a run that has lost spans keeps its finding, unless the rule is gone', async () => {
  const { rig, change, findings, statuses } = await withClosedRuns([[500]], {
    rules: [cap('args.amount > 100', { scope: 'conversation' })],
  });
  rig.catalog.markIncomplete([(await findings())[0].key]);
  await rig.crash();
  await change({ rules: [cap('args.amount > 1000', { scope: 'conversation' })] });
  expect(await statuses()).toEqual(['open']);
  await change({ rules: [OTHER] });
  expect(await statuses()).toEqual(['retracted']);
});

test('reviewed and blocked findings stay, and one whose review was undone goes', async () => {
  const { rig, change, findings, statuses } = await withClosedRuns([[500, 500, 500, 500]]);
  const [blocked, confirmed, undone] = await findings();
  const reviews = [
    [confirmed, 'confirmed'],
    [undone, 'false_alarm'],
    [undone, 'open'],
  ];
  for (const [sequence, [finding, status]] of reviews.entries())
    rig.catalog.findings.addReview(finding, { sequence, review: { status } }, false);
  const stored = rig.catalog.trace(blocked.view.trace_id, 0);
  stored.verdicts[0].findings[0].view.blocked = true;
  rig.catalog.saveTraces([stored], 0);
  await rig.crash();
  await change({ rules: [OTHER] });
  expect(await statuses()).toEqual(['open', 'confirmed', 'retracted', 'retracted']);
  expect(await rig.verdict('c0', 'cap')).toMatchObject({ grade: 'fail', findings: [{ step: 0 }, { step: 1 }] });
});

test('a run that is still open loses the finding at once, and gets its grade when it closes', async () => {
  const { rig, change } = await withClosedRuns([[500]], { ended: false });
  await change({ rules: [cap('args.amount > 1000')] });
  expect(await rig.verdict('c0', 'cap')).toMatchObject({ grade: 'inconclusive', reason: 'retracted' });
  await rig.wait(WAITS.idleMs);
  expect([rig.alerted(), (await rig.verdict('c0', 'cap')).reason]).toEqual([['retracted cap'], 'no_end']);
});

test('a start finishes a sweep that was cut short, newest first, and the next start has nothing to do', async () => {
  const { change, statuses } = await withClosedRuns([[500], [500], [500], [5000]]);
  const looser = { rules: [cap('args.amount > 1000')] };
  await change(looser, { stopAfter: 2 });
  expect(await statuses()).toEqual(['open', 'open', 'retracted', 'open']);
  await change(looser, { isStart: true });
  expect(await statuses()).toEqual(['retracted', 'retracted', 'retracted', 'open']);
  expect(await change(looser, { isStart: true })).toBe(0);
});

test('a set that is missing at a start keeps its findings, unless a reload had removed it', async () => {
  const other = { name: 'other', rules: [OTHER] };
  const forgotten = await withClosedRuns([[500]]);
  await forgotten.change(other, { isStart: true });
  expect(await forgotten.statuses()).toEqual(['open']);

  const removed = await withClosedRuns([[500], [500]]);
  await removed.change(other, { stopAfter: 1 });
  await removed.change(other, { isStart: true });
  expect(await removed.statuses()).toEqual(['retracted', 'retracted']);
});
