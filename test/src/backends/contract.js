// What `src/contracts/` promises of a backend. Each backend's own folder runs this suite.
import { writeFileSync } from 'node:fs';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { openArchive, openBackend } from '../../../src/backends/open.js';
import { grade } from '../../../src/index.js';
import { loadConfig } from '../../../src/loading/config/config.js';
import { loadGrader } from '../../../src/loading/rules/load.js';
import { MalformedRequest } from '../../../src/otlp/batch.js';
import { decodeRequest } from '../../../src/otlp/decode.js';
import { encodeRequest } from '../../../src/otlp/encode.js';
import { systemClock } from '../../../src/util/clock.js';
import { UserError } from '../../../src/util/errors.js';
import { essence } from '../../support/agreement.js';
import { claudeLog, codexLog } from '../../support/coding-agents.js';
import { GUARDED, withAttempt } from '../../support/guarded.js';
import { eventually, gradeOf, writeConfig } from '../../support/service.js';
import { SHOP } from '../../support/shop.js';
import { call, request, trace } from '../../support/spans.js';

const FEEDS = ['received', 'alerts', 'evaluations'];
const MOST = { items: 100, bytes: 2 ** 20 };

export async function openRig(settings, limit = { items: 1000 }) {
  const { configFile, remove } = writeConfig({ rules: SHOP, ...settings });
  const config = loadConfig(configFile);
  const grader = await loadGrader({ ruleFiles: config.rules });
  const counted = { events: [], duplicate: 0, late: 0, setAside: 0, blindSpot: 0, dropped: 0, failures: [] };
  const options = {
    settings: config.assembly,
    clock: systemClock,
    log: pino({ level: 'silent' }),
    counters: {
      published: (events) => counted.events.push(...events),
      ...Object.fromEntries(
        ['duplicate', 'late', 'setAside', 'blindSpot'].map((name) => [name, () => counted[name]++]),
      ),
    },
    grader: () => rig.grader,
    onExpired() {},
    onCut() {},
    onDamaged() {},
    onFailure: (error) => counted.failures.push(error),
  };
  let stopping;
  const rig = {
    config,
    counted,
    grader,
    async start() {
      stopping = new AbortController();
      rig.signal = stopping.signal;
      rig.backend = await openBackend(config, options);
      rig.archive = rig.backend.archive;
      rig.guard = withAttempt(rig.backend.guard);
      const onDrop = (items) => {
        counted.dropped += items;
      };
      rig.queues = Object.fromEntries(
        FEEDS.map((feed) => [feed, rig.backend.outbox.queue('one', feed, limit, onDrop)]),
      );
      await rig.backend.start(stopping.signal);
      await eventually(() => expect(rig.backend.health().partitions).toBe(config.cluster?.partitions ?? 1));
    },
    async stop() {
      await rig.backend.stop();
      stopping.abort();
      await rig.backend.close();
    },
    restart: () => rig.stop().then(rig.start),
    async load(rules) {
      writeFileSync(config.rules[0], JSON.stringify({ name: 'test', rules }));
      rig.grader = await loadGrader({ ruleFiles: config.rules });
    },
    reload: (rules) => rig.load(rules).then(() => rig.backend.noteReload()),
    review: (ids, status) => rig.archive.review(ids, { status, by: 'on-call', note: null }),
    total: async (filter) => (await rig.archive.findings.page(filter, 1)).total,
    send: (spans, resource) =>
      rig.backend.accept('traces', 'protobuf', encodeRequest('traces', request(spans, resource))),
    reaches: (id, rule, expected) =>
      eventually(async () => {
        const found = await rig.archive.get(id);
        expect(gradeOf(found, rule)).toBe(expected);
        return found;
      }),
    /** Takes items from a queue, and marks them done, until it has `count` by `weigh`. */
    async take(feed, count, weigh = () => 1) {
      const taken = [];
      while (taken.reduce((sum, item) => sum + weigh(item), 0) < count) {
        const batch = await rig.queues[feed].peek(MOST, rig.signal);
        taken.push(...batch.items);
        await batch.done();
      }
      return taken;
    },
  };
  await rig.start();
  onTestFinished(async () => {
    await rig.stop().finally(remove);
    expect([counted.failures, counted.setAside]).toEqual([[], 0]);
  });
  return rig;
}

const spanIdsIn = ({ signal, body }) =>
  decodeRequest(signal, 'protobuf', body).items.map((item) => item.telemetry.spanId);
const traceIdsOf = (alerts) => alerts.map(({ finding }) => finding.trace_id);
const DAILY = GUARDED.rules.find(({ id }) => id === 'daily');
const payment = (conversation, amount, startMs, options) =>
  trace([call('pay', { vendor: 'v', amount })], { conversation, startMs, ...options }).spans;

/** `prepare` starts what the backend needs, and gives the keys of the config that select it. */
export function backendContract(prepare) {
  const open = async (settings, limit) => {
    const own = await prepare();
    return openRig({ ...own, ...settings, storage: { max_size: '256MiB', ...settings?.storage } }, limit);
  };

  test('spans that come backwards and twice, with the conversation id last, end in the verdicts of `grade`', async () => {
    const rig = await open();
    const spans = ['c1', 'c2', 'c3', 'c4'].flatMap((conversation, i) => [
      ...trace([i % 2 ? 'approve' : 'drop'], { conversation, idOnRoot: true }).spans,
      ...trace(['refund'], { conversation, idOnRoot: true, startMs: 60_000 }).spans,
    ]);
    const [roots, calls] = [true, false].map((isRoot) => spans.filter((span) => !span.parentSpanId === isRoot));
    for (const batch of [calls, calls, roots, roots]) await rig.send(batch.toReversed());
    const { trajectories } = await grade(request(spans), { rules: rig.config.rules });
    expect(trajectories).toHaveLength(4);
    for (const { id, verdicts } of trajectories) {
      await eventually(async () => expect(essence((await rig.archive.get(id)).verdicts)).toEqual(essence(verdicts)));
    }
    await eventually(async () => expect(await rig.archive.list({}, 10)).toHaveLength(4));
    expect(rig.counted.duplicate).toBeGreaterThanOrEqual(spans.length);
  });

  test('log records with no trace id, backwards, twice and across a restart, are graded and erased as spans are', async () => {
    const rig = await open({ assembly: { settle: '200ms', idle: '300ms' } });
    const records = ['approve', 'refund', 'drop'].flatMap((tool_name, at) => [
      codexLog('tool_result', at * 1000, { tool_name, call_id: `c${at}` }),
      claudeLog('tool_result', at * 1000, {
        tool_name,
        tool_use_id: `t${at}`,
        'session.id': 's2',
        'prompt.id': `p${at}`,
      }),
    ]);
    const send = async (some) => {
      for (const record of some.toReversed())
        await rig.backend.accept('logs', 'protobuf', encodeRequest('logs', record));
    };
    await send(records.slice(2));
    await rig.restart();
    await send(records);
    const { trajectories } = await grade(records.map((each) => JSON.stringify(each)).join('\n'), {
      rules: rig.config.rules,
    });
    expect(trajectories.map(({ steps }) => steps.length)).toEqual([3, 3]);
    for (const { id, verdicts } of trajectories) {
      await eventually(async () => expect(essence((await rig.archive.get(id)).verdicts)).toEqual(essence(verdicts)));
    }
    expect(await rig.archive.erase('s2')).toBe(true);
    await eventually(async () => expect(await rig.archive.list({}, 10)).toHaveLength(1));
  });

  test('a namespace keeps apart the conversations of two tenants, though it comes after their id', async () => {
    const rig = await open({ assembly: { conversation_namespace: ['service.name', 'tenant.id'] } });
    const runs = [
      ['a', 'approve'],
      ['a', 'refund'],
      ['b', 'refund'],
    ].map(([tenant, tool], i) =>
      trace([tool], { conversation: '1', startMs: i * 60_000, attributes: { 'tenant.id': tenant } }),
    );
    await rig.send(runs.map(({ spans }) => spans[0]));
    await rig.send(runs.map(({ root }) => root));
    expect((await rig.reaches('shop/a/1', 'approval', 'pass')).trajectory.traces).toHaveLength(2);
    expect((await rig.reaches('shop/b/1', 'approval', 'fail')).trajectory.traces).toMatchObject([
      { traceId: runs[2].traceId },
    ]);
  });

  test('a request that is not OTLP is rejected, and a bad span costs only itself', async () => {
    const rig = await open();
    await expect(rig.backend.accept('traces', 'json', Buffer.from('{"resourceSpans": 1'))).rejects.toThrow(
      MalformedRequest,
    );
    const { traceId, spans } = trace(['drop']);
    const body = Buffer.from(JSON.stringify(request([...spans, { traceId: 'short', spanId: 'short' }])));
    expect(await rig.backend.accept('traces', 'json', body)).toMatchObject({ accepted: 2, rejected: 1 });
    await rig.reaches(traceId, 'no-drop', 'fail');
  });

  test('the bytes of an accepted request stay as they were, and every span is queued for forwarding', async () => {
    const rig = await open();
    const runs = [trace(['lookup'], { input: 'x'.repeat(200_000) }), trace(['lookup'])];
    const spans = runs.flatMap((run) => run.spans);
    const bytes = encodeRequest('traces', request(spans));
    const copy = Buffer.from(bytes);
    await rig.backend.accept('traces', 'protobuf', bytes);
    const forwarded = await rig.take('received', spans.length, (item) => spanIdsIn(item).length);
    await rig.reaches(runs[0].traceId, 'no-drop', 'pass');
    expect(forwarded.flatMap(spanIdsIn).sort()).toEqual(spans.map(({ spanId }) => spanId).sort());
    expect(bytes.equals(copy)).toBe(true);
  });

  test('a late span retracts a finding after a restart, and the alerts keep their order and id', async () => {
    const rig = await open();
    const [approve, ...rest] = trace(['approve', 'refund'], { conversation: 'c1' }).spans;
    await rig.send(rest);
    await rig.reaches('c1', 'approval', 'fail');
    await rig.restart();
    await rig.send([approve]);
    await rig.reaches('c1', 'approval', 'pass');
    const [first, second] = await rig.take('alerts', 2);
    expect([first.status, second.status, second.finding.id]).toEqual(['firing', 'retracted', first.finding.id]);
    expect(rig.counted.late).toBe(1);
  });

  test('what was accepted just before a stop is graded, once', async () => {
    const rig = await open();
    const { traceId, spans } = trace(['drop']);
    await rig.send(spans);
    await rig.restart();
    await rig.reaches(traceId, 'approval', 'not_applicable');
    const [evaluation] = (await rig.take('evaluations', 1, ({ closed }) => Number(closed))).slice(-1);
    expect(evaluation.outcomes.map(({ rule, grade, revision }) => [rule, grade, revision])).toEqual([
      ['approval', 'not_applicable', 1],
      ['no-drop', 'fail', 1],
    ]);
    expect(rig.counted.events.filter(({ type }) => type === 'findings')).toHaveLength(1);
  });

  test('a queue offers an item until it is done, also after a restart, and then never again', async () => {
    const rig = await open();
    const [first, second] = [trace(['drop']), trace(['drop'])];
    const peek = async () => traceIdsOf((await rig.queues.alerts.peek(MOST, rig.signal)).items);
    await rig.send(first.spans);
    expect([await peek(), await peek()]).toEqual([[first.traceId], [first.traceId]]);
    await eventually(() => expect(rig.queues.alerts.backlog().items).toBe(1));
    await rig.restart();
    expect(traceIdsOf(await rig.take('alerts', 1))).toEqual([first.traceId]);
    await rig.restart();
    await rig.send(second.spans);
    expect(await peek()).toEqual([second.traceId]);
    expect(await rig.queues.evaluations.peek(MOST, AbortSignal.abort())).toBeUndefined();
  });

  test('a queue past its limit drops its oldest items, and counts them', async () => {
    const rig = await open({}, { items: 2 });
    const runs = Array.from({ length: 5 }, () => trace([]));
    for (const { spans } of runs) await rig.send(spans);
    const peek = async () => (await rig.queues.received.peek(MOST, rig.signal)).items.flatMap(spanIdsIn);
    const newest = runs.slice(3).map(({ root }) => root.spanId);
    await eventually(async () => expect(await peek()).toEqual(newest));
    expect(rig.counted.dropped).toBeGreaterThanOrEqual(3);
  });

  test("an exporter's state is its own, and survives a restart", async () => {
    const rig = await open();
    const stateOf = (exporter) => rig.backend.outbox.stateOf(exporter);
    for (const key of ['kept/ü *', 'deleted']) await stateOf('one').set(key, `value of ${key}`);
    await stateOf('one').delete('deleted');
    await rig.restart();
    expect([...(await stateOf('one').entries())]).toEqual([['kept/ü *', 'value of kept/ü *']]);
    expect((await stateOf('two').entries()).size).toBe(0);
  });

  test('a backend that is alone is the leader, until it is asked to stop', async () => {
    const rig = await open();
    const stopping = new AbortController();
    const terms = [];
    const lead = async (term) => {
      stopping.abort();
      terms.push(term.aborted);
    };
    await rig.backend.outbox.whileLeader(lead, stopping.signal);
    expect([terms, rig.backend.isReady()]).toEqual([[true], true]);
  });

  test('a watcher hears of alerts and of stored changes, until it leaves', async () => {
    const rig = await open();
    const [first, second] = [trace(['drop']), trace(['drop'])];
    const events = [];
    const leave = rig.archive.watch((event) => events.push(event));
    await rig.send(first.spans);
    await rig.reaches(first.traceId, 'no-drop', 'fail');
    leave();
    await rig.send(second.spans);
    await rig.reaches(second.traceId, 'no-drop', 'fail');
    expect(traceIdsOf(events.flatMap(({ alert }) => alert ?? []))).toEqual([first.traceId]);
    expect(events).toContainEqual({ type: 'stored' });
  });

  test('the archive filters, pages and counts, also when opened beside the running backend', async () => {
    const rig = await open();
    const runs = Array.from({ length: 7 }, (_, i) => trace([i % 2 ? 'drop' : 'lookup'], { startMs: i * 1000 }));
    for (const [i, { spans }] of runs.entries()) await rig.send(spans, { 'service.name': i < 4 ? 'old' : 'new' });
    for (const { traceId } of runs) await rig.reaches(traceId, 'approval', 'not_applicable');
    const beside = await openArchive(rig.config);
    onTestFinished(() => beside.close());
    const numbers = (listed) => listed.map(({ summary }) => runs.findIndex((run) => run.traceId === summary.id));

    for (const archive of [rig.archive, beside]) {
      const page = await archive.list({}, 4);
      expect(numbers(page)).toEqual([6, 5, 4, 3]);
      expect(numbers(await archive.list({}, 4, page[3].cursor))).toEqual([2, 1, 0]);
      expect(numbers(await archive.list({ grade: 'fail', service: 'old' }, 9))).toEqual([3, 1]);
      const sinceMs = page[2].cursor.atMs;
      expect(numbers(await archive.list({ grade: 'pass', rule: 'no-drop', sinceMs }, 9))).toEqual([6, 4]);
      expect(await archive.list({ grade: 'fail', rule: 'approval' }, 9)).toEqual([]);
      const tallies = await archive.tally({ grade: 'fail' }, 1000);
      expect(tallies.map((tally) => [tally.trajectories, tally.grades[1].grade])).toEqual(Array(3).fill([1, 'fail']));
      expect((await archive.get(runs[1].traceId)).trajectory.steps[0].tool).toBe('drop');
    }
  });

  test('a conversation that goes on moves up the list that goes by the end, and not the one by the start', async () => {
    const rig = await open();
    const turns = [
      ['long', 0],
      ['short', 60_000],
      ['long', 120_000],
    ];
    for (const [conversation, startMs] of turns) await rig.send(trace(['lookup'], { conversation, startMs }).spans);
    const ids = async (...query) => (await rig.archive.list(...query)).map(({ summary }) => summary.id);
    await eventually(async () => expect(await ids({ time: 'end' }, 9)).toEqual(['long', 'short']));
    expect(await ids({}, 9)).toEqual(['short', 'long']);

    const [{ cursor }] = await rig.archive.list({ time: 'end' }, 1);
    expect(await ids({ time: 'end' }, 9, cursor)).toEqual(['short']);
    const lately = { sinceMs: cursor.atMs - 1000 };
    expect([await ids(lately, 9), await ids({ ...lately, time: 'end' }, 9)]).toEqual([[], ['long']]);
    expect(await rig.archive.tally({ ...lately, time: 'end' }, 1)).toMatchObject([{ periodStartMs: cursor.atMs }]);
  });

  test('an erasure takes a conversation and its waiting alerts, for good, and spares the others', async () => {
    const rig = await open();
    const [erased, spared] = ['c1', 'c2'].map((conversation) => trace(['drop'], { conversation }));
    await rig.send([...erased.spans, ...spared.spans]);
    for (const id of ['c1', 'c2']) await rig.reaches(id, 'approval', 'not_applicable');
    expect([await rig.archive.erase(erased.traceId), await rig.archive.erase('c1')]).toEqual([true, false]);
    await rig.restart();
    expect(await rig.archive.get('c1')).toBeUndefined();
    expect((await rig.archive.get('c2')).trajectory.steps).toHaveLength(1);
    expect(traceIdsOf(await rig.take('alerts', 1))).toEqual([spared.traceId]);
  });

  test('findings are listed across runs, and follow a trace into its conversation, a retraction and an erasure', async () => {
    const rig = await open();
    const listed = async (filter = {}) =>
      (await rig.archive.findings.page(filter, 10)).findings.map(
        ({ subject, rule, call, status }) => `${subject.trajectoryId} ${rule} ${call.tool} ${status}`,
      );
    const [approve, ...unapproved] = trace(['approve', 'refund'], { conversation: 'c1' }).spans;
    const moving = trace(['drop'], { conversation: 'c2', idOnRoot: true, startMs: 1000 });
    await rig.send([...unapproved, moving.spans[0]]);
    await eventually(async () =>
      expect(await listed()).toEqual([`${moving.traceId} no-drop drop open`, 'c1 approval refund open']),
    );
    await rig.restart();
    await rig.send([approve, moving.root]);
    await eventually(async () =>
      expect(await listed()).toEqual(['c2 no-drop drop open', 'c1 approval refund retracted']),
    );
    expect(await listed({ trajectory: 'c2' })).toEqual(['c2 no-drop drop open']);

    const beside = await openArchive(rig.config);
    onTestFinished(() => beside.close());
    expect(await beside.findings.tally({ status: 'open' })).toMatchObject([{ rule: 'no-drop', findings: 1 }]);
    await rig.archive.erase('c2');
    expect(await listed()).toEqual(['c1 approval refund retracted']);
  });

  test('a review is all or nothing, ends each alert once, and lasts until its conversation is erased', async () => {
    const rig = await open();
    const runs = ['c1', 'c2', 'c3'].map((conversation) => trace(['drop'], { conversation, idOnRoot: true }));
    await rig.send(runs.map(({ spans }) => spans[0]));
    const ids = (await rig.take('alerts', 3)).map(({ finding }) => finding.id);
    expect(await rig.review([...ids, 'unknown'], 'accepted')).toEqual({ unknownIds: ['unknown'] });
    expect(await rig.total({ status: 'open' })).toBe(3);
    expect((await rig.review(ids, 'accepted')).findings.map(({ status }) => status)).toEqual(Array(3).fill('accepted'));
    await rig.review(ids, 'false_alarm');
    await rig.restart();
    const notices = await rig.take('alerts', 3);
    expect(notices).toMatchObject(Array(3).fill({ status: 'retracted', review: { status: 'accepted' } }));

    await rig.send(runs.flatMap(({ spans }) => spans));
    for (const id of ['c1', 'c2', 'c3']) await rig.reaches(id, 'approval', 'not_applicable');
    const { findings } = await rig.archive.findings.page({ status: 'false_alarm' }, 9);
    expect(findings.map(({ reviews }) => reviews.length)).toEqual([2, 2, 2]);
    await rig.archive.erase('c1');
    expect(await rig.total({ status: 'false_alarm' })).toBe(2);
    await rig.review([(await rig.archive.findings.page({ trajectory: 'c2' }, 1)).findings[0].view.id], 'open');
    const last = trace(['drop']);
    await rig.send(last.spans);
    expect(traceIdsOf(await rig.take('alerts', 1))).toEqual([last.traceId]);
  });

  test('a dismissed finding sends no retraction of its own, and a reviewed one stays through a change of rules', async () => {
    const rig = await open();
    const [approve, ...rest] = trace(['approve', 'refund'], { conversation: 'late' }).spans;
    const [confirmed, unreviewed] = [trace(['drop']), trace(['drop'])];
    await rig.send([...rest, ...confirmed.spans, ...unreviewed.spans]);
    const alerts = await rig.take('alerts', 3);
    const idOf = ({ traceId }) => alerts.find(({ finding }) => finding.trace_id === traceId).finding.id;
    await rig.review([idOf(approve)], 'false_alarm');
    await rig.review([idOf(confirmed)], 'confirmed');
    expect(traceIdsOf(await rig.take('alerts', 1))).toEqual([approve.traceId]);
    await rig.send([approve]);
    await rig.reaches('late', 'approval', 'pass');
    await rig.stop();
    await rig.load([SHOP.rules[0]]);
    await rig.start();
    expect(traceIdsOf(await rig.take('alerts', 1))).toEqual([unreviewed.traceId]);
    expect((await rig.archive.findings.page({ status: 'confirmed' }, 9)).findings).toMatchObject([{ holds: true }]);
  });

  test('a quota counts a repeat once, revises the steps after a late one, and loses an erased share', async () => {
    const rig = await open({ rules: { rules: [DAILY] } });
    const [first, second, third] = [40, 40, 40].map((amount, i) =>
      payment(`c${i}`, amount, i * 1000, { idOnRoot: true }),
    );
    for (const span of [...third, ...second, ...third, ...second]) await rig.send([span]);
    await rig.reaches('c2', 'daily', 'pass');
    await rig.restart();
    await rig.send(first);
    await rig.reaches('c2', 'daily', 'fail');
    await rig.reaches('c1', 'daily', 'pass');
    await rig.archive.erase('c0');
    await rig.reaches('c2', 'daily', 'pass');
    expect((await rig.take('alerts', 2)).map(({ status }) => status)).toEqual(['firing', 'retracted']);
  });

  test('a new quota starts from the stored traffic, and raises nothing on a closed run', async () => {
    const rig = await open();
    await rig.send([...payment('c0', 60, 0), ...payment('c1', 60, 1000)]);
    for (const id of ['c0', 'c1']) await rig.reaches(id, 'approval', 'not_applicable');
    await rig.reload([DAILY]);
    await rig.send(payment('c2', 1, 2000));
    await rig.reaches('c2', 'daily', 'fail');
    expect(await rig.total({})).toBe(1);
  });

  test('checks at once share no approval and overrun no quota, and their records survive a restart', async () => {
    const rig = await open({ rules: GUARDED });
    const allowed = async (attempt) =>
      (await Promise.all([0, 1, 2, 3, 4].map(attempt))).filter((decision) => decision === 'allow').length;
    const pay = (conversation, amount) => rig.guard.attempt(conversation, 'pay', { vendor: 'v', amount });
    await rig.guard.attempt('c', 'approve', { order: 1 });
    expect(await allowed(() => rig.guard.attempt('c', 'refund', { order: 1 }))).toBe(1);
    const failing = { conversation: 'failing', callId: 'p', tool: 'pay', args: { vendor: 'v', amount: 100 } };
    expect([await rig.guard.check(failing), await rig.guard.check(failing)]).toMatchObject(
      Array(2).fill({ decision: 'allow' }),
    );
    expect(await pay('d', 1)).toBe('deny');
    expect(await rig.guard.result({ ...failing, error: 'declined' })).toMatchObject({ recorded: true });
    expect(await allowed((i) => pay(`p${i}`, 50))).toBe(2);
    await rig.restart();
    expect([await pay('e', 1), await rig.guard.attempt('c', 'refund', { order: 1 })]).toEqual(['deny', 'deny']);
    for (const i of [0, 1, 2, 3, 4]) await rig.archive.erase(`p${i}`);
    expect(await pay('f', 100)).toBe('allow');
  });

  test('a check sees the spans that were acknowledged before it, also those of its trace that name no conversation', async () => {
    const rig = await open({ rules: GUARDED });
    for (const conversation of ['c1', 'c2', 'c3', 'c4']) {
      const earlier = trace([call('cancel', { order: 1 })], { conversation, idOnRoot: true });
      const current = trace([call('cancel', { order: 2 })], { conversation, idOnRoot: true, startMs: 1000 });
      for (const span of [...earlier.spans, current.spans[0]]) await rig.send([span]);
      const update = (order, more) => rig.guard.attempt(conversation, 'update', { order }, more);
      expect([await update(1), await update(2, { trace: current.traceId }), await update(3)]).toEqual([
        'deny',
        'deny',
        'allow',
      ]);
    }
  });

  test('an approval lifts an `ask`, a result needs no namespace, and large arguments stay exact', async () => {
    const rig = await open({ rules: GUARDED, assembly: { conversation_namespace: ['tenant'] } });
    const reference = { conversation: 'c', callId: 'm' };
    const args = { to: 'eve@example.com', id: 2n ** 63n + 1n, body: 'x'.repeat(3 * 2 ** 20) };
    await expect(rig.guard.check({ ...reference, tool: 'mail', args })).rejects.toThrow(UserError);
    const check = () =>
      rig.guard.check({ ...reference, tool: 'mail', args, messages: [], attributes: { tenant: 'a' } });
    expect((await check()).decision).toBe('ask');
    expect((await rig.guard.approval({ ...reference, decision: 'approved' })).recorded).toBe(true);
    expect((await check()).decision).toBe('allow');
    const report = async () => (await rig.guard.result({ ...reference, result: 'sent' })).recorded;
    expect([await report(), await report()]).toEqual([true, false]);
    await eventually(async () =>
      expect((await rig.archive.get('a/c')).trajectory.steps).toMatchObject([
        { status: 'ok', args: { value: { id: args.id } } },
      ]),
    );
  });

  test('a reload retracts the findings of a rule that was removed, and leaves the others', async () => {
    const rig = await open();
    const runs = Array.from({ length: 6 }, (_, i) => trace(['drop', 'refund'], { conversation: `c${i}` }));
    await rig.send(runs.flatMap(({ spans }) => spans));
    await rig.take('alerts', 12);
    await rig.reload([SHOP.rules[0]]);
    const told = (await rig.take('alerts', 6)).map(({ status, verdict }) => `${status} ${verdict.rule}`);
    expect(told).toEqual(Array(6).fill('retracted no-drop'));
    const { findings } = await rig.archive.findings.page({ status: 'open' }, 20);
    expect(findings.map(({ rule }) => rule)).toEqual(Array(6).fill('approval'));
  });

  test('health counts the traces that are open', async () => {
    const rig = await open();
    const { spans, root } = trace(['lookup', 'lookup'], { conversation: 'c1' });
    await rig.send(spans.filter((span) => span !== root));
    await eventually(() => expect(rig.backend.health()).toMatchObject({ openTraces: 1, openConversations: 1 }));
    await rig.send([root]);
    await eventually(() => expect(rig.backend.health()).toMatchObject({ openTraces: 0, openConversations: 0 }));
  });
}
