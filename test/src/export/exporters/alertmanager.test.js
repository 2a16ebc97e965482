import { expect, test } from 'vitest';
import { MAX_FIRING } from '../../../../src/export/exporters/alertmanager/exporter.js';
import { eventually } from '../../../support/service.js';
import { alert, destination, run } from './rig.js';

const posted = (to) => to.accepted.flatMap(({ body }) => JSON.parse(body));
const isOver = ({ endsAt }) => Date.parse(endsAt) <= Date.now();
const remembered = async (outbox) => [...(await outbox.stateOf('alertmanager').entries()).keys()];

async function start(alerts, options) {
  const to = await destination();
  const config = { type: 'alertmanager', url: to.url, ...options };
  const running = run(config);
  running.outbox.push('alerts', ...alerts);
  await running.drained();
  return { to, config, ...running };
}

test("an alert has valid label names, the rule's labels, and trace text only in annotations", async () => {
  const labels = { 'on-call.team': 'payments', '2fa': 'x', __name__: 'x', finding_id: 'mine', empty: '' };
  const { to } = await start([alert('f1', { labels, subject: { version: null } }), alert('f2', { severity: 'info' })]);
  expect(to.accepted.map(({ path }) => path)).toEqual(['/api/v2/alerts']);
  expect(posted(to).map((each) => each.labels)).toEqual([
    {
      alertname: 'TrailcheckFinding',
      ruleset: 'refunds',
      rule: 'approval',
      kind: 'invariant',
      severity: 'critical',
      finding_id: 'f1',
      service: 'shop',
      agent: 'support',
      on_call_team: 'payments',
      _2fa: 'x',
      _name__: 'x',
    },
  ]);
  expect(posted(to)[0].annotations.description).toBe('about f1');
});

test('only the alert of a blocked call has the label "blocked"', async () => {
  const blocked = { ...alert('f1'), finding: { ...alert('f1').finding, blocked: true } };
  const { to } = await start([blocked, alert('f2', { findingLabels: { blocked: 'true' } })]);
  expect(posted(to).map(({ labels, annotations }) => [labels.blocked, annotations.summary])).toEqual([
    ['true', 'refunds/approval blocked a call'],
    [undefined, 'refunds/approval failed'],
  ]);
});

test("a finding's labels get valid names, and replace none of ours or the rule's, even one that is absent", async () => {
  const ours = ['alertname', 'severity', 'finding_id', 'service', 'version', 'on.call'].map((name) => [name, 'forged']);
  const findingLabels = { ...Object.fromEntries(ours), 'tenant.id': 't-7', __name__: 'x' };
  const common = { labels: { 'on-call': 'payments' }, subject: { version: null } };
  const [plain, labelled] = await Promise.all(
    [{}, { findingLabels }].map((more) => start([alert('f1', { ...common, ...more })])),
  );
  expect(posted(labelled.to)[0].labels).toEqual({ ...posted(plain.to)[0].labels, tenant_id: 't-7', _name__: 'x' });
});

test('a review resolves the alert under the labels that it fired with', async () => {
  const { to, outbox, drained } = await start([alert('f1', { findingLabels: { vendor: 'acme' } })]);
  const later = alert('f1', { status: 'retracted', findingLabels: { vendor: 'acme', tenant: 'late' } });
  outbox.push('alerts', { ...later, review: { status: 'accepted', by: 'on-call', note: null } });
  await drained();
  const [fired, ended] = posted(to);
  expect([ended.labels, isOver(fired), isOver(ended)]).toEqual([fired.labels, false, true]);
});

test('an alert that waited longer than resolve_after still arrives firing', async () => {
  const { to } = await start([alert('f1', { atMs: Date.now() - 86_400_000 })]);
  expect(posted(to).map(isOver)).toEqual([false]);
});

test('is re-sent as it was, also after a restart, until a retraction ends it under the same labels', async () => {
  const { to, config, outbox, stop } = await start([alert('f1', { subject: { agent: null } })]);
  await stop();
  const { drained } = run({ ...config, resend_interval: '10ms' }, { outbox });
  await eventually(() => expect(posted(to).length).toBeGreaterThan(2));
  const [first, ...repeats] = posted(to);
  for (const repeat of repeats) expect(repeat).toEqual(first);
  outbox.push('alerts', alert('f1', { status: 'retracted' }), alert('f2'));
  await drained();
  const of = (id) => posted(to).filter(({ labels }) => labels.finding_id === id);
  await eventually(() => expect(of('f2').length).toBeGreaterThan(1));
  expect(of('f1').at(-1).labels).toEqual(first.labels);
  expect(isOver(of('f1').at(-1))).toBe(true);
});

test('is forgotten at resolve_after', async () => {
  const { to, outbox } = await start([alert('f1')], { resolve_after: '200ms', resend_interval: '10ms' });
  await eventually(async () => expect(await remembered(outbox)).toEqual([]));
  expect(posted(to).length).toBeGreaterThan(0);
  expect(posted(to).every(isOver)).toBe(true);
});

test('a finding that fired and was retracted during an outage arrives ended', async () => {
  const { to, outbox } = await start([alert('f1'), alert('f1', { status: 'retracted', atMs: 0 })]);
  const [{ startsAt, endsAt }] = posted(to);
  expect([posted(to).length, endsAt, await remembered(outbox)]).toEqual([1, startsAt, []]);
});

test('a burst is delivered whole, and only its newest alerts are remembered', async () => {
  const { to, outbox } = await start(Array.from({ length: MAX_FIRING + 3 }, (_, at) => alert(`f${at}`)));
  const keys = await remembered(outbox);
  expect([posted(to).length, keys.length, keys[0]]).toEqual([MAX_FIRING + 3, MAX_FIRING, 'firing/f3']);
});
