// Each folder in fixtures/stores was written by the release that introduced its format, and is never changed.
// For a new format: WRITE_STORE=1 npx vitest run released-stores -t "writes"
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MIGRATIONS } from '../../../../src/backends/storage/migrations.js';
import { eventually } from '../../../support/service.js';
import { openShop, SHOP } from '../../../support/shop.js';
import { openSink } from '../../../support/sink.js';
import { call, request, trace } from '../../../support/spans.js';
import { loseIndex } from '../../../support/store.js';

const STORES = 'test/fixtures/stores';
const CURRENT = `format-${MIGRATIONS.length}`;

const DAILY = { id: 'daily', type: 'quota', calls: 'pay', per: ['args.vendor'], sum: 'args.amount', max: 100 };
const pay = (amount) => call('pay', { vendor: 'acme', amount });

/** The stores from format 4 on were graded with labels and a quota, and have reviews. */
const hasReviews = (format) => Number(format.split('-')[1]) >= 4;

async function openNamed(format) {
  const rules = hasReviews(format) ? { alert_labels: { tool: 'tool' }, rules: [...SHOP.rules, DAILY] } : SHOP;
  const sink = await openSink();
  const exporters = [
    { ...sink.otlp, name: 'backend', signals: ['traces'] },
    { ...sink.webhook, name: 'hook' },
  ];
  const { service } = await openShop({ rules, exporters, storage: { retention: '5000w' } });
  return { service, sink };
}

/** A service on a copy of the store, with what the store should hold. */
async function openStore(format) {
  const { service, sink } = await openNamed(format);
  await service.restart(() => {
    rmSync(service.storePath, { recursive: true });
    cpSync(join(STORES, format, 'store'), service.storePath, { recursive: true });
  });
  return { service, sink, ...JSON.parse(readFileSync(join(STORES, format, 'contents.json'), 'utf8')) };
}

/** The links name a port, which changes. */
const listedIn = async (service, query) =>
  (await service.findings(query)).findings.map(({ url: _, ...finding }) => finding);

test('the current format has a store', () => {
  expect(readdirSync(STORES)).toContain(CURRENT);
});

test.each(readdirSync(STORES))('%s opens whole, delivers what it owed, and goes on grading', async (format) => {
  const { service, sink, trajectories, forwarded, late } = await openStore(format);
  for (const trajectory of trajectories) expect(await service.trajectory(trajectory.id)).toMatchObject(trajectory);
  const listed = await (await service.get('/api/v1/trajectories?grade=fail')).json();
  expect(listed.trajectories.map(({ id }) => id)).toEqual(['running', 'unapproved']);
  const [{ id, started_at, duration_ms }] = trajectories;
  const [since, until] = [0, 1].map((ms) => new Date(Date.parse(started_at) + duration_ms + ms).toISOString());
  const byEnd = await (await service.get(`/api/v1/trajectories?time=end&since=${since}&until=${until}`)).json();
  expect(byEnd.trajectories).toMatchObject([{ id }]);
  const { findings } = await service.findings();
  expect(findings.map(({ trajectory_id: id, tool, args, service }) => [id, tool, args, service])).toEqual([
    ['running', 'drop', {}, 'shop'],
    ['unapproved', 'refund', {}, 'shop'],
  ]);
  await eventually(() => expect(sink.spans().map((span) => span.spanId)).toEqual(expect.arrayContaining(forwarded)));

  await service.send(request(late));
  await service.reaches('unapproved', 'approval', 'pass');
  await service.reaches('running', 'approval', 'not_applicable');
  const [refund, drop] = trajectories.flatMap((each) => each.verdicts).flatMap((verdict) => verdict.findings);
  const told = () => sink.alerts().map(({ status, finding }) => `${status} ${finding.id}`);
  await eventually(() =>
    expect(told()).toEqual([`firing ${refund.id}`, `firing ${drop.id}`, `retracted ${refund.id}`]),
  );
});

test.each(readdirSync(STORES).filter(hasReviews))(
  '%s keeps its sums, and its reviews through a lost index',
  async (format) => {
    const { service, findings } = await openStore(format);
    expect(await listedIn(service)).toEqual(findings);
    expect(await listedIn(service, 'label=tool:drop&status=confirmed')).toMatchObject([
      { reviews: [{ note: 'Dropped by mistake' }] },
    ]);
    await service.send(request(trace([pay(50)], { conversation: 'over' }).spans));
    await eventually(async () => expect(await listedIn(service, 'rule=daily')).toHaveLength(1));
    await service.restart(() => loseIndex(service.storePath));
    expect(await listedIn(service, 'status=confirmed')).toEqual(
      findings.filter(({ status }) => status === 'confirmed'),
    );
  },
);

test.runIf(process.env.WRITE_STORE)('writes a store of the current format', async () => {
  const folder = join(STORES, CURRENT);
  expect(existsSync(folder), `${folder} must not change`).toBe(false);
  const { service, sink } = await openNamed(CURRENT);
  sink.status = 503;
  const approved = [
    trace(['approve', pay(60)], { conversation: 'approved' }),
    trace([call('refund', { order: 7 })], { conversation: 'approved', startMs: 1000 }),
  ];
  const [approve, ...unapproved] = trace(['approve', 'refund'], { conversation: 'unapproved', startMs: 2000 }).spans;
  const [drop, root] = trace(['drop'], { conversation: 'running', startMs: 3000 }).spans;
  const sent = [...approved.flatMap((each) => each.spans), ...unapproved];
  await service.send(request(sent));
  await service.reaches('approved', 'approval', 'pass');
  await service.reaches('unapproved', 'approval', 'fail');
  await service.send(request([drop]));
  await service.reaches('running', 'no-drop', 'fail');
  await service.review([(await listedIn(service, 'tool=drop'))[0].id], 'confirmed', { note: 'Dropped by mistake' });

  const trajectories = await Promise.all(['approved', 'unapproved', 'running'].map(service.trajectory));
  const contents = {
    trajectories,
    forwarded: [...sent, drop].map((span) => span.spanId),
    late: [approve, root],
    findings: await listedIn(service),
  };
  await service.restart(() => {
    cpSync(service.storePath, join(folder, 'store'), {
      recursive: true,
      filter: (path) => !/(lock|-shm|-wal)$/.test(path),
    });
    writeFileSync(join(folder, 'contents.json'), `${JSON.stringify(contents, null, 2)}\n`);
  });
});
