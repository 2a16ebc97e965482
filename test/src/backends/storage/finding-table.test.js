// That the table follows the verdicts under any delivery is checked by `expectAgreement`.
import { expect, test } from 'vitest';
import { openRig, WAITS } from '../../../support/live-grader.js';
import { SHOP } from '../../../support/shop.js';
import { call, trace, turn } from '../../../support/spans.js';

const all = async (rig, filter = {}) => (await rig.archive.findings.page(filter, 1000)).findings;

function review(rig, finding, status, sequence = 1) {
  const { database, findings } = rig.catalog;
  database.transaction(() => findings.addReview(finding, { sequence, review: { status } }, false));
}

test('a review outlasts the retraction of its finding, and undoing it shows the retraction', async () => {
  const rig = await openRig(SHOP);
  const [approve, ...rest] = trace(['approve', 'refund']).spans;
  await rig.send(rest);
  await rig.wait(WAITS.settleMs);
  review(rig, (await all(rig))[0], 'false_alarm');
  await rig.send([approve]);
  expect(await all(rig)).toMatchObject([{ holds: false, status: 'false_alarm' }]);
  review(rig, (await all(rig))[0], 'open', 2);
  expect(await all(rig)).toMatchObject([
    { status: 'retracted', reviews: [{ status: 'false_alarm' }, { status: 'open' }] },
  ]);
});

test('a finding that another order of spans gives another id takes over its review, and answers to both ids', async () => {
  const rules = { rules: [{ id: 'no-drop', type: 'forbidden_tools', calls: 'drop' }] };
  const drop = call('drop', {}, { id: 'call-1' });
  const [asked, ran, root] = trace([turn([drop]), drop], { conversation: 'c1', idOnRoot: true }).spans;
  const first = await openRig(rules);
  for (const spans of [[ran], [asked, root]]) await first.send(spans);
  const [reviewed] = await all(first);

  const rebuilt = await openRig(rules);
  review(rebuilt, reviewed, 'confirmed');
  await rebuilt.send([asked, ran, root]);
  const [again, ...others] = await all(rebuilt);
  expect(again.view.id).not.toBe(reviewed.view.id);
  expect([again.status, again.holds, others]).toEqual(['confirmed', true, []]);
  expect(await all(rebuilt, { ids: [reviewed.view.id] })).toEqual([again]);
});

test('a review of one finding is not taken for one of the next at the same tool', async () => {
  const rig = await openRig(SHOP);
  await rig.send(trace(['drop'], { conversation: 'c1' }).spans);
  review(rig, (await all(rig))[0], 'accepted');
  await rig.send(trace(['drop'], { conversation: 'c1', startMs: 1000 }).spans);
  expect((await all(rig)).map(({ status }) => status)).toEqual(['open', 'accepted']);
});

test('a review stays with its call when an earlier one with the same call id comes late', async () => {
  const rig = await openRig({ rules: [{ id: 'no-drop', type: 'forbidden_tools', calls: 'drop' }] });
  const drops = ['users', 'scratch'].map((table) => call('drop', { table }, { id: 'call_0' }));
  const { spans } = trace(drops.flatMap((drop) => [turn([drop]), drop]));
  await rig.send(spans.slice(2));
  review(rig, (await all(rig))[0], 'accepted');
  await rig.send(spans.slice(0, 2));
  expect((await all(rig)).map(({ call, status }) => `${call.args} ${status}`)).toEqual([
    '{"table":"scratch"} accepted',
    '{"table":"users"} open',
  ]);
});

test('a review outlasts a finding that its verdict lets go of for want of room', async () => {
  const rules = [{ id: 'no-drop', type: 'forbidden_tools', calls: 'drop', scope: 'conversation' }];
  const rig = await openRig({ rules });
  for (const steps of [Array(105).fill('drop'), ['lookup']]) await rig.send(trace(steps, { conversation: 'c1' }).spans);
  await rig.wait(WAITS.settleMs);
  review(rig, (await all(rig))[0], 'confirmed');
  await rig.exclusively(() => rig.catalog.expire(1, 100));
  await rig.send(trace(['lookup'], { conversation: 'c1', startMs: 9000 }).spans);
  expect([(await all(rig)).length, (await all(rig))[0].status]).toEqual([101, 'confirmed']);
});

test("a trace's findings expire with it, while those that its conversation's verdict keeps stay", async () => {
  const rig = await openRig(SHOP);
  for (const startMs of [0, 1000]) await rig.send(trace(['drop', 'refund'], { conversation: 'c1', startMs }).spans);
  await rig.wait(WAITS.settleMs);
  const rules = async () => (await all(rig)).map(({ rule }) => rule);
  expect(await rules()).toEqual(['approval', 'no-drop', 'approval', 'no-drop']);
  rig.catalog.expire(1, 100);
  expect(await rules()).toEqual(['approval', 'no-drop', 'approval']);
  rig.catalog.expire(2, 100);
  expect(await rules()).toEqual([]);
});

test('a row has the start of its call, masked, with long values cut first and large integers exact', async () => {
  const rig = await openRig(SHOP);
  const long = `{"body": "${'x'.repeat(5000)}", "ssn": "219-09-9999", "order": 9007199254740993}`;
  const wide = Object.fromEntries(Array.from({ length: 200 }, (_, i) => [`key${i}`, i]));
  await rig.send(trace([call('drop', null), call('drop', wide), call('drop', long)]).spans);
  const [first, second, third] = (await all(rig)).map((finding) => finding.call);
  expect(first.args).toMatch(/^{"body":"x{190,200}…","ssn":"\[masked:ssn]","order":9007199254740993}$/);
  expect([first.shortened, second.shortened]).toEqual([['args.body'], ['args']]);
  expect(second.args.length).toBeLessThan(1000);
  expect(third).toMatchObject({ tool: 'drop', args: null, shortened: [] });
});

test('every finding of a run that loops is listed, and only the first 100 with their arguments', async () => {
  const rig = await openRig(SHOP);
  await rig.send(trace(Array(120).fill('drop')).spans);
  const calls = (await all(rig, { tool: 'drop' })).map((finding) => finding.call);
  expect([calls.length, calls.filter(({ args }) => args !== null).length]).toEqual([120, 100]);
});
