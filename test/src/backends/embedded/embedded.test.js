import { statSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Journal } from '../../../../src/backends/embedded/journal.js';
import { journalFolder } from '../../../../src/backends/embedded/segments.js';
import { Database } from '../../../../src/backends/storage/database.js';
import { KeyValues } from '../../../../src/backends/storage/key-values.js';
import { encodeRequest } from '../../../../src/otlp/encode.js';
import { codexLog } from '../../../support/coding-agents.js';
import { eventually } from '../../../support/service.js';
import { openShop, takeUpRoom } from '../../../support/shop.js';
import { call, request, trace } from '../../../support/spans.js';
import { filesIn, holds } from '../../../support/store.js';

const bytesIn = (folder) => filesIn(folder).reduce((sum, path) => sum + statSync(path).size, 0);
const statusOf = async (service, id) => (await service.get(`/api/v1/trajectories/${id}`)).status;
const auth = { admin_token: 'admin-0123456789abcdef' };

test('an erasure leaves no byte of a conversation, and all of its neighbours', async () => {
  const { service, sink } = await openShop({ auth });
  sink.status = 503;
  const said = { conversation: 'conversation-of-mallory', input: 'words of mallory' };
  const doomed = trace([call('drop', { note: 'argument of mallory' })], said);
  const spared = trace(['approve', 'refund'], { conversation: 'c2' });
  await service.send(request([...doomed.spans, ...spared.spans]));
  await service.send(request(doomed.spans, { 'service.name': 'shop', 'user.id': 'resource of mallory' }));
  await service.reaches(said.conversation, 'approval', 'not_applicable');
  expect(holds(service.storePath, 'of mallory')).toBe(true);

  expect((await service.erase(doomed.traceId)).ok).toBe(true);
  expect(['mallory', doomed.traceId].filter((text) => holds(service.storePath, text))).toEqual([]);
  expect([await statusOf(service, said.conversation), (await service.erase(doomed.traceId)).status]).toEqual([
    404, 404,
  ]);

  sink.status = 200;
  await service.restart();
  expect((await service.reaches('c2', 'approval', 'pass')).steps).toHaveLength(2);
  await eventually(() => expect(sink.spans()).toHaveLength(spared.spans.length + 1));
  expect(JSON.stringify([sink.spans(), sink.alerts()])).not.toContain('mallory');
});

test('retention removes a trajectory and its bytes, with no new traffic to push it out', async () => {
  const { service } = await openShop({ storage: { retention: '2s' } });
  const { traceId, spans } = trace([call('drop', { note: 'soon gone' })]);
  await service.send(request(spans));
  await eventually(async () => expect(await service.metric('trailcheck_expired', '"retention"')).toBe(1));
  expect([await statusOf(service, traceId), holds(service.storePath, 'soon gone')]).toEqual([404, false]);
});

test('a conversation that resumes after it has expired is not failed for its expired approval', async () => {
  const { service, alerted } = await openShop({ storage: { retention: '3s' } });
  await service.send(request(trace(['approve'], { conversation: 'c1' }).spans));
  await eventually(async () => expect(await service.metric('trailcheck_expired', '"retention"')).toBe(1));
  await service.restart();
  await service.send(request(trace(['refund'], { conversation: 'c1', startMs: 60_000 }).spans));
  expect((await service.reaches('c1', 'approval', 'inconclusive')).gaps).toEqual(['missing_traces']);
  expect(alerted()).toEqual([]);
});

test('at max_size the oldest closed trajectories go, and an older open one stays whole', async () => {
  const { service, alerted } = await openShop({ storage: { max_size: '4MiB' } });
  const [approve, ...rest] = trace(['approve', 'refund'], { conversation: 'open' }).spans;
  await service.send(request([approve]));
  const filler = [];
  while (filler.length < 12) {
    filler.push(await takeUpRoom(service));
    await eventually(async () => expect(await service.metric('trailcheck_open_traces')).toBe(1));
  }
  await eventually(() => expect(bytesIn(service.storePath)).toBeLessThan(4 * 2 ** 20));
  expect([await statusOf(service, filler[0]), await statusOf(service, filler.at(-1))]).toEqual([404, 200]);
  await service.send(request(rest));
  expect((await service.reaches('open', 'approval', 'pass')).gaps).toEqual([]);
  expect(alerted()).toEqual([]);
});

test('a dead exporter keeps its newest items, and counts the rest', async () => {
  const { sink } = await openShop();
  const { service } = await openShop({ exporters: [{ ...sink.webhook, max_queue: 2 }] });
  sink.status = 503;
  const runs = Array.from({ length: 5 }, () => trace(['drop']));
  await service.send(request(runs.flatMap((run) => run.spans)));
  await eventually(async () => expect(await service.metric('trailcheck_exporter_dropped_total')).toBe(3));
  sink.status = 200;
  const newest = runs.slice(3).map((run) => run.traceId);
  await eventually(() => expect(sink.alerts().map((alert) => alert.finding.trace_id)).toEqual(newest));
});

/** Restarts on a journal of two requests, of which the first has ended the process `count` times. */
const restartAfterCrashes = (service, count, signal, poison, next) =>
  service.restart(async () => {
    const journal = await Journal.open(journalFolder(service.storePath), { segmentBytes: 2 ** 20 });
    const { position } = await journal.append(signal, encodeRequest(signal, poison));
    await journal.append(signal, encodeRequest(signal, next));
    await journal.close();
    const database = Database.open(service.storePath);
    new KeyValues(database, 'recovery').set('attempt', { position, count });
    database.close();
  });

test.each([3, 4])(
  'a request that ended the process %i times is set aside, its run does not pass, and the next is graded',
  async (count) => {
    const { service } = await openShop();
    const [poison, sound] = [trace(['drop']), trace(['drop'])];
    const rest = request([...poison.spans.slice(1), ...sound.spans]);
    await restartAfterCrashes(service, count, 'traces', request(poison.spans.slice(0, 1)), rest);
    await service.reaches(sound.traceId, 'no-drop', 'fail');
    expect((await service.reaches(poison.traceId, 'no-drop', 'inconclusive')).gaps).toContain('missing_steps');
    expect(await service.metric('trailcheck_set_aside_total')).toBe(1);
  },
);

test('log records that are set aside leave a gap in their run, though they name no trace', async () => {
  const { service } = await openShop({ assembly: { settle: '100ms', idle: '200ms' } });
  const calls = ['drop', 'lookup'].map((tool_name, at) =>
    codexLog('tool_result', at, { tool_name, call_id: `c${at}` }),
  );
  await restartAfterCrashes(service, 3, 'logs', ...calls);
  expect((await service.reaches('s1', 'no-drop', 'inconclusive')).gaps).toContain('missing_steps');
});

test('a verdict has one id in the API, its log record and its alert, in either scope', async () => {
  const { service, sink } = await openShop();
  const runs = [trace(['refund', 'drop'], { conversation: 'c1' }), trace(['approve', 'refund'])];
  await service.send(request(runs.flatMap(({ spans }) => spans)));
  await service.reaches('c1', 'approval', 'fail');
  await service.reaches(runs[1].traceId, 'approval', 'pass');
  const [failed, passed] = await Promise.all(runs.map(({ traceId }) => service.trajectory(traceId)));
  const idsOf = (verdicts) => new Set(verdicts.map(({ id }) => id));
  const ids = idsOf([...failed.verdicts, ...passed.verdicts]);
  expect(ids.size).toBe(4);
  const logged = ({ attributes }) => attributes.find(({ key }) => key === 'trailcheck.verdict.id').value.stringValue;
  await eventually(() => expect(new Set(sink.logs().map(logged))).toEqual(ids));
  await eventually(() => expect(idsOf(sink.alerts().map(({ verdict }) => verdict))).toEqual(idsOf(failed.verdicts)));
});

test('an open trace that max_size cuts is counted', async () => {
  const { service } = await openShop({ storage: { max_size: '2MiB' } });
  const large = trace([call('lookup', { text: 'x '.repeat(400_000) })], { ended: false });
  const { traceId } = large;
  for (let i = 0; i < 5; i++) await service.send(request([{ ...large.spans[0], spanId: `${i + 1}`.repeat(16) }]));
  await eventually(async () => expect(await service.metric('trailcheck_cut_traces_total', 'max_size')).toBe(1));
  expect((await service.trajectory(traceId)).gaps).toContain('missing_steps');
});

test.each([3_600_000, -3_600_000])('a clock step of %i ms neither invents an alert nor holds one', async (stepMs) => {
  const { service, sink, alerted } = await openShop({ assembly: { settle: '3s' } });
  const [approved, unapproved] = [trace(['approve', 'refund']), trace(['refund'])];
  await service.send(request([...approved.spans.slice(1), ...unapproved.spans]));
  const realNow = Date.now;
  const now = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + stepMs);
  onTestFinished(() => now.mockRestore());
  await service.send(request(trace(['drop'], { ended: false }).spans));
  await eventually(() => expect(alerted()).toEqual(['firing no-drop']));
  await service.send(request(approved.spans.slice(0, 1)));
  await service.restart();
  await service.reaches(approved.traceId, 'approval', 'pass');
  await eventually(() => expect(alerted()).toEqual(['firing no-drop', 'firing approval']));
  expect(Math.round((Date.parse(sink.alerts()[0].at) - realNow()) / 3_600_000)).toBe(Math.sign(stepMs));
});
