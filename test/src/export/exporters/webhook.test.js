import { Webhook } from 'standardwebhooks';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { AlertRetryQueue, MAX_PARKED } from '../../../../src/export/exporters/retry-queue.js';
import { eventually } from '../../../support/service.js';
import { memoryOutbox } from './memory-outbox.js';
import { alert, destination, run, TRACE_ID } from './rig.js';

const told = (requests) =>
  requests.map(({ body }) => JSON.parse(body)).map((each) => `${each.status} ${each.finding.id}`);
const retraction = (id) => alert(id, { status: 'retracted', revision: 2 });

function hook(to, alerts, options) {
  const running = run({ type: 'webhook', url: to.url, ...options });
  running.outbox.push('alerts', ...alerts);
  return running;
}

test('one POST for each alert of at least min_severity', async () => {
  const to = await destination();
  const first = alert('a', { severity: 'warning' });
  await hook(to, [first, alert('b', { severity: 'info' }), retraction('a')]).drained();
  expect(told(to.accepted)).toEqual(['firing a', 'retracted a']);
  expect(JSON.parse(to.accepted[0].body)).toMatchObject({
    finding: first.finding,
    verdict: first.verdict,
    trajectory_id: 'c1',
    url: `http://trailcheck.test/ops/runs/${TRACE_ID}?finding=a#step-0`,
  });
});

test('a review goes out as a retraction that says who made it, and labels go with the finding', async () => {
  const to = await destination();
  const review = { status: 'false_alarm', by: 'on-call', note: null, at: '2026-01-02T03:04:05.000Z' };
  await hook(to, [alert('a', { findingLabels: { vendor: 'acme' } }), { ...retraction('a'), review }]).drained();
  const [fired, ended] = to.accepted.map(({ body }) => JSON.parse(body));
  expect([fired.finding.labels, fired.review]).toEqual([{ vendor: 'acme' }, undefined]);
  expect(ended).toMatchObject({ status: 'retracted', review });
});

test('the Standard Webhooks library accepts the signature, and the id marks a repeat', async () => {
  const secret = `whsec_${Buffer.alloc(32, 'key').toString('base64')}`;
  const to = await destination(() => (to.requests.length === 1 ? 503 : 200));
  await hook(to, [alert('a', { message: 'naïve ✓' }), retraction('a')], { secret }).drained();
  const verifier = new Webhook(secret);
  for (const { body, headers } of to.requests) {
    expect(verifier.verify(body, headers).finding.id).toBe('a');
    expect(() => verifier.verify(`${body} `, headers)).toThrow();
  }
  const [tried, again, other] = to.requests.map(({ headers }) => headers['webhook-id']);
  expect([again === tried, other === tried]).toEqual([true, false]);
});

test.each([401, 404, 408, 500])('a %i loses no alert', async (status) => {
  const to = await destination(() => (to.requests.length === 1 ? status : 200));
  await hook(to, [alert('a')]).drained();
  expect(told(to.accepted)).toEqual(['firing a']);
});

describe('an alert that the receiver keeps failing on', () => {
  test('lets others pass, and is still delivered, before its retraction, after a restart', async () => {
    const to = await destination((request) => (told([request])[0] === 'firing poison' ? 500 : 200));
    const first = hook(to, [alert('poison'), alert('b'), retraction('poison'), alert('c')]);
    await eventually(() => expect(told(to.accepted)).toEqual(['firing b', 'firing c']));
    expect(await first.metric('queue_items', 'queue="parked"')).toBe(2);
    await first.stop();
    to.answer = () => 200;
    run({ type: 'webhook', url: to.url }, { outbox: first.outbox });
    await eventually(() => expect(told(to.accepted).slice(2)).toEqual(['firing poison', 'retracted poison']));
    await eventually(async () => expect((await first.outbox.stateOf('webhook').entries()).size).toBe(0));
  });

  const idOfNext = async (parked) => (await parked.peek({}, new AbortController().signal)).items[0].finding.id;

  test('is retried round-robin with the other parked findings', async () => {
    const parked = new AlertRetryQueue(memoryOutbox().stateOf('hook'), () => {});
    for (const id of 'aab') await parked.park(alert(id));
    expect([await idOfNext(parked), await idOfNext(parked), await idOfNext(parked)]).toEqual(['a', 'b', 'a']);
  });

  test('is given up after a day, and only so many are parked', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => vi.useRealTimers());
    const onGiveUp = vi.fn();
    const parked = new AlertRetryQueue(memoryOutbox().stateOf('hook'), onGiveUp);
    for (let made = 1; made < MAX_PARKED; made++) await parked.park(alert(`old ${made}`));
    vi.advanceTimersByTime(25 * 3_600_000);
    expect([await parked.park(alert('new')), await parked.park(alert('one too many'))]).toEqual([true, false]);
    expect(await idOfNext(parked)).toBe('new');
    expect(onGiveUp).toHaveBeenCalledTimes(MAX_PARKED - 1);
  });
});
