import { describe, expect, test } from 'vitest';
import { MAX_WAITING } from '../../../../src/export/exporters/webhook/burst-queue.js';
import { BurstSchedule, MAX_FOLDED } from '../../../../src/export/exporters/webhook/burst-schedule.js';
import { SLACK_PACE, slackMessage } from '../../../../src/export/exporters/webhook/slack.js';
import { eventually } from '../../../support/service.js';
import { useSlackPace } from '../../../support/slack.js';
import { memoryOutbox } from './memory-outbox.js';
import { alert, destination, run, TRACE_ID } from './rig.js';

const REAL_PACE = useSlackPace({ gapMs: 100, quietMs: 200, foldMs: 60_000 });

const storm = (count, more) => Array.from({ length: count }, (_, at) => alert(`f${at}`, more));
const retraction = (id) => alert(id, { status: 'retracted' });

describe('a message', () => {
  const texts = ({ blocks }) => blocks.flatMap((block) => block.elements ?? [block.text]);
  const message = (...alerts) => slackMessage(alerts, 'http://page.test/a&b');

  test('says that a call was blocked, in its title only if every one was', () => {
    const blocked = { ...alert('a'), finding: { ...alert('a').finding, blocked: true } };
    expect(message(blocked).text).toContain('refunds/approval blocked 1 call (critical)');
    const mixed = message(blocked, alert('b'));
    expect(mixed.text).toContain('failed 2 times');
    expect(texts(mixed).map(({ text }) => text)).toEqual(expect.arrayContaining(['Blocked: about a', 'about b']));
  });

  test('lets no trace text mention, link or format', () => {
    const hostile = '<!channel> <https://evil.test|click> *bold* &';
    const subject = { trajectoryId: hostile, service: hostile, agent: hostile, version: hostile };
    const fired = alert('a', { message: hostile, subject, findingLabels: { vendor: hostile } });
    const reviewed = { ...retraction('b'), review: { status: 'accepted', by: hostile, note: hostile } };
    const quoting = texts(message(fired, reviewed)).filter(({ text }) => text.includes('channel'));
    expect(quoting).toHaveLength(7);
    for (const { type, text } of quoting) {
      expect(type).toBe('plain_text');
      expect(text).toContain('&lt;!channel&gt; &lt;https://evil.test|click&gt; *bold* &amp;');
    }
  });

  test.each(['&', '😀'])("keeps a run of %s within Slack's limits", (character) => {
    const long = character.repeat(5000);
    const findingLabels = Object.fromEntries([...'abcdefghijkl'].map((name) => [name, 'x']));
    const sent = message(...storm(100, { message: long, subject: { agent: long }, findingLabels }));
    const titled = message(alert('a', { rule: long }));
    for (const { text } of [...texts(sent), ...texts(titled)]) {
      expect([text.length <= 3000, text.isWellFormed()]).toEqual([true, true]);
    }
    expect(sent.blocks.length).toBeLessThanOrEqual(50);
    expect(Math.max(...sent.blocks.map(({ elements = [] }) => elements.length))).toBe(10);
  });

  test('of one alert links to its step, and of a burst to the inbox', () => {
    const lastOf = (...alerts) => texts(message(...alerts)).at(-1).text;
    expect(lastOf(alert('a'))).toBe(`<http://page.test/a&amp;b/runs/${TRACE_ID}?finding=a#step-0|Open step 0>`);
    expect(lastOf(...storm(100))).toBe(
      '<http://page.test/a&amp;b/inbox?ruleset=refunds&amp;rule=approval|97 more are not shown. Open the inbox>',
    );
  });

  test.each([
    ['🔴 refunds/approval failed (critical)', [alert('a')]],
    ['🔴 refunds/approval failed 1,000 times (critical)', storm(1000)],
    ['🔴 refunds/approval failed 2 times (critical), and 1 alert ended', [...storm(3), retraction('f0')]],
    ['🔴 refunds/approval failed (critical)', [alert('a'), retraction('a'), alert('a')]],
    ['✅ refunds/approval no longer fails here', [retraction('a')]],
    ['✅ refunds/approval: 150 alerts ended', storm(150, { status: 'retracted' })],
    [
      '✅ refunds/approval: reviewed as a false alarm',
      [{ ...retraction('a'), review: { status: 'false_alarm', by: 'me' } }],
    ],
  ])('is titled %s', (title, alerts) => expect(message(...alerts).text).toBe(title));
});

describe('the schedule', () => {
  /** Plays `[ms, rule, changes]` against Slack's real pace, and gives `[ms, rule, alerts]` for each message. */
  function play(arrivals, fails = () => false) {
    const schedule = new BurstSchedule(REAL_PACE);
    const waiting = new Map();
    const sent = [];
    for (let nowMs = 0; nowMs < 100_000; nowMs += 50) {
      for (const [, rule, changes] of arrivals.filter(([ms]) => ms === nowMs)) {
        waiting.set(rule, [...(waiting.get(rule) ?? []), alert('f', changes)]);
        schedule.add(rule, waiting.get(rule).at(-1), nowMs);
      }
      const { rule } = schedule.take(nowMs);
      if (rule === undefined) continue;
      schedule.requestEnded(nowMs);
      if (fails(rule)) continue;
      sent.push([nowMs, rule, waiting.get(rule).length]);
      schedule.done(rule, waiting.get(rule), nowMs);
      waiting.delete(rule);
    }
    return sent;
  }
  const steady = (rule, count, everyMs, changes) =>
    Array.from({ length: count }, (_, at) => [at * everyMs, rule, changes]);

  test('sends the first alert at once, and the rest of its burst as one message', () => {
    expect(play(steady('a', 100, 50))).toEqual([
      [0, 'a', 1],
      [6950, 'a', 99],
    ]);
  });

  test('reports a burst that goes on twice a minute', () => {
    expect(play(steady('a', 70, 1000))).toEqual([
      [0, 'a', 1],
      [31_000, 'a', 31],
      [62_000, 'a', 31],
      [71_000, 'a', 7],
    ]);
  });

  test("puts one rule's first alert ahead of other rules' floods", () => {
    const flood = (rule) => [[0, rule], ...Array(MAX_FOLDED).fill([1500, rule])];
    const sent = play([...flood('a'), ...flood('b'), [1900, 'rare', { severity: 'warning' }]]);
    expect(sent.map(([ms, rule]) => `${ms} ${rule}`)).toEqual(['0 a', '1000 b', '2000 rare', '3000 a', '4000 b']);
  });

  test('sends the most severe first, and one a second', () => {
    const arrivals = ['info', 'warning', 'critical'].map((severity) => [0, severity, { severity }]);
    expect(play(arrivals)).toEqual([
      [0, 'critical', 1],
      [1000, 'warning', 1],
      [2000, 'info', 1],
    ]);
  });

  test('does not hold a first alert behind the retractions of its own rule', () => {
    expect(play([...steady('a', 20, 1000, { status: 'retracted' }), [5500, 'a']])[0]).toEqual([5500, 'a', 7]);
  });

  test('lets the others past a message that keeps failing', () => {
    const sent = play(
      [
        [0, 'poison'],
        [500, 'b', { severity: 'info' }],
      ],
      (rule) => rule === 'poison',
    );
    expect(sent).toEqual([[1000, 'b', 1]]);
  });
});

describe('the exporter', () => {
  const titles = (requests) => requests.map(({ body }) => JSON.parse(body).text);
  const counted = (requests) =>
    titles(requests).reduce((sum, title) => sum + Number(/([\d,]+) times/.exec(title)?.[1].replace(',', '') ?? 1), 0);
  const gapsOf = (requests) => requests.slice(1).map(({ atMs }, at) => atMs - requests[at].atMs);
  function start(to, alerts, outbox = memoryOutbox()) {
    outbox.push('alerts', ...alerts);
    return run({ type: 'webhook', url: to.url, format: 'slack' }, { outbox });
  }

  test('folds a storm, and does not keep another rule waiting behind it', async () => {
    const to = await destination();
    const { drained, metric } = start(to, [...storm(100), alert('other', { rule: 'rare' })]);
    await drained();
    expect([to.accepted.length <= 3, counted(to.accepted), await metric('sent_total')]).toEqual([true, 101, 101]);
    expect(titles(to.accepted.slice(0, 2))).toContain('🔴 refunds/rare failed (critical)');
    expect(Math.min(...gapsOf(to.requests))).toBeGreaterThanOrEqual(SLACK_PACE.gapMs);
  });

  test('sends nothing, of any rule, until Retry-After has passed', async () => {
    const to = await destination(() =>
      to.requests.length > 1 ? 200 : { status: 429, headers: { 'retry-after': '1' } },
    );
    await start(to, [alert('a'), alert('b', { rule: 'rare' })]).drained();
    expect([gapsOf(to.requests)[0] >= 1000, counted(to.accepted)]).toEqual([true, 2]);
  });

  test('after a kill, sends what had left the queue and was not delivered', async () => {
    const to = await destination(() => undefined);
    const first = start(to, storm(50));
    await eventually(async () => expect(await first.metric('queue_items', 'queue="parked"')).toBe(50));
    await first.stop(0);
    to.answer = () => 200;
    await start(to, [], first.outbox).drained();
    expect(titles(to.accepted)).toEqual(['🔴 refunds/approval failed 50 times (critical)']);
  });

  test('holds a bounded number through an outage, and loses none', async () => {
    const to = await destination(() => 503);
    const outbox = memoryOutbox();
    const state = outbox.stateOf('webhook');
    for (const [serial, each] of storm(MAX_WAITING).entries()) {
      await state.set(`parked/${serial}`, JSON.stringify({ serial, sinceMs: Date.now(), alert: each }));
    }
    const { metric, drained } = start(to, [alert('late', { rule: 'rare' })], outbox);
    await eventually(() => expect(to.requests).not.toEqual([]));
    expect(await metric('queue_items', 'queue="alerts"')).toBe(1);
    to.answer = () => 200;
    await drained();
    expect(counted(to.accepted)).toBe(MAX_WAITING + 1);
  });

  test('goes on, in order and at its pace, while the disk is full', async () => {
    const to = await destination();
    const outbox = memoryOutbox();
    const state = outbox.stateOf('webhook');
    await state.set('parked/0', JSON.stringify({ serial: 0, sinceMs: Date.now(), alert: alert('a') }));
    let isFull = true;
    const unlessFull =
      (write) =>
      (...args) =>
        isFull ? Promise.reject(new Error('disk is full')) : write(...args);
    outbox.stateOf = () => ({ ...state, set: unlessFull(state.set), delete: unlessFull(state.delete) });
    await start(to, [retraction('a'), alert('b')], outbox).drained();
    expect(titles(to.accepted).map((title) => [...title][0])).toEqual(['🔴', '✅', '🔴']);
    expect(Math.min(...gapsOf(to.requests))).toBeGreaterThanOrEqual(SLACK_PACE.gapMs);
    isFull = false;
    await eventually(async () => expect((await state.entries()).size).toBe(0));
  });

  test('sends the count and the link alone if a message is refused', async () => {
    const to = await destination(() => (JSON.parse(to.requests.at(-1).body).blocks ? 400 : 200));
    const { drained, metric } = start(to, storm(50));
    await drained();
    expect([counted(to.accepted), await metric('sent_total')]).toEqual([50, 50]);
    expect(titles(to.accepted).at(-1)).toContain('/inbox?ruleset=refunds&amp;rule=approval|Open the inbox>');
    expect(Math.min(...gapsOf(to.requests))).toBeGreaterThanOrEqual(SLACK_PACE.gapMs - 1);
  });

  test('says nothing of alerts that were erased while they waited', async () => {
    const to = await destination(() => 503);
    const outbox = memoryOutbox();
    const state = outbox.stateOf('webhook');
    let forget;
    outbox.stateOf = () => ({ ...state, onErase: (listener) => (forget = listener) });
    const { drained } = start(to, [alert('a', { rule: 'erased' })], outbox);
    await eventually(() => expect(to.requests).not.toEqual([]));
    forget(new Set((await state.entries()).keys()));
    to.answer = () => 200;
    outbox.push('alerts', alert('b'));
    await drained();
    expect(titles(to.accepted)).toEqual(['🔴 refunds/approval failed (critical)']);
  });
});
