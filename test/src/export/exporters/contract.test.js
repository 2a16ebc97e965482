// Every exporter must pass these tests, whatever it sends.
import { describe, expect, test } from 'vitest';
import { eventually } from '../../../support/service.js';
import { useSlackPace } from '../../../support/slack.js';
import { memoryOutbox } from './memory-outbox.js';
import { alert, destination, evaluation, received, run, verdict } from './rig.js';

useSlackPace({ gapMs: 0, quietMs: 0, foldMs: 0 });

const otlp = (url) => ({ type: 'otlp', endpoint: url, signals: ['traces'] });
const SENDERS = [
  ['otlp, received requests', otlp, 'received', received],
  ['otlp, finding spans', otlp, 'alerts', alert],
  ['otlp, verdict spans', otlp, 'evaluations', (rule) => evaluation([verdict({ rule })])],
  ['webhook', (url) => ({ type: 'webhook', url }), 'alerts', alert],
  ['slack', (url) => ({ type: 'webhook', url, format: 'slack' }), 'alerts', (rule) => alert(rule, { rule })],
  ['alertmanager', (url) => ({ type: 'alertmanager', url }), 'alerts', alert],
];

const marks = (requests) => requests.flatMap(({ body }) => [...new Set(body.toString().match(/item-[a-z]/g))]);
const named = (letters) => [...letters].map((letter) => `item-${letter}`);

describe.each(SENDERS)('%s', (_name, configOf, feed, itemOf) => {
  const push = (outbox, letters) => outbox.push(feed, ...named(letters).map((name) => itemOf(name)));
  const start = (to, letters, options) => {
    const outbox = memoryOutbox();
    push(outbox, letters);
    return run({ ...configOf(to.url), ...options }, { outbox });
  };

  test('delivers in order, with its headers, over one connection', async () => {
    const to = await destination();
    const { outbox, drained, metric } = start(to, 'ab', { headers: { 'X-Tenant': 7 } });
    await drained();
    push(outbox, 'c');
    await drained();
    expect(marks(to.accepted)).toEqual(named('abc'));
    expect(to.requests.every(({ headers }) => headers['x-tenant'] === '7')).toBe(true);
    expect([to.connections, await metric('sent_total'), await metric('failures_total')]).toEqual([1, 3, 0]);
  });

  test('keeps its backlog through an outage and a restart, and shows it', async () => {
    const to = await destination(() => 503);
    const first = start(to, 'ab');
    await eventually(async () => expect(await first.metric('failures_total')).toBeGreaterThan(0));
    expect(await first.metric('queue_items')).toBe(2);
    expect(await first.metric('queue_bytes')).toBeGreaterThan(0);
    await eventually(async () => expect(await first.metric('oldest_seconds')).toBeGreaterThan(0));
    await first.stop();
    to.answer = () => 200;
    const second = run(configOf(to.url), { outbox: first.outbox });
    await second.drained();
    expect(marks(to.accepted)).toEqual(named('ab'));
    expect(await second.metric('oldest_seconds')).toBe(0);
  });

  test('tries again after a lost connection', async () => {
    const to = await destination((_, response) => (to.requests.length > 1 ? 200 : void response.destroy()));
    const { drained, log } = start(to, 'a');
    await drained();
    expect(marks(to.accepted)).toEqual(named('a'));
    expect(log()).toMatch(/will be tried again[\s\S]*has resumed/);
  });

  test('drops only the item that is refused, and counts it', async () => {
    const to = await destination(({ body }) => (body.includes('item-c') ? 400 : 200));
    const { drained, metric } = start(to, 'abcde');
    await drained();
    expect(marks(to.accepted)).toEqual(named('abde'));
    expect([await metric('dropped_total', 'reason="refused"'), await metric('dropped_total')]).toEqual([1, 1]);
  });

  test('past max_queue, loses the oldest and counts them', async () => {
    const to = await destination();
    const { drained, metric } = start(to, 'abcde', { max_queue: 2 });
    await drained();
    expect(marks(to.accepted)).toEqual(named('de'));
    expect(await metric('dropped_total', 'reason="queue_full"')).toBe(3);
  });

  test('on a stop, finishes the delivery in flight and marks it done', async () => {
    let release;
    const to = await destination(() => new Promise((resolve) => (release = resolve)));
    const { stop, metric } = start(to, 'a');
    await eventually(() => expect(to.requests).toHaveLength(1));
    const stopped = stop();
    release(200);
    await stopped;
    expect([await metric('queue_items'), await metric('sent_total')]).toEqual([0, 1]);
  });

  test('on a stop, hangs up on a destination that never answers, and keeps the item', async () => {
    const to = await destination(() => undefined);
    const { stop, metric } = start(to, 'a', { timeout: '1h' });
    await eventually(() => expect(to.requests).toHaveLength(1));
    await stop(10);
    expect([await metric('queue_items'), await metric('dropped_total')]).toEqual([1, 0]);
  });

  test('follows no redirect', async () => {
    const elsewhere = await destination();
    const to = await destination(() => ({ status: 307, headers: { location: elsewhere.url } }));
    const { log } = start(to, 'a');
    await eventually(() => expect(log()).toContain('redirects are not followed'));
    expect(elsewhere.connections).toBe(0);
  });
});
