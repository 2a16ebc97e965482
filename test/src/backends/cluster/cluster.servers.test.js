import { setTimeout as sleep } from 'node:timers/promises';
import { nkeyAuthenticator, nkeys } from '@nats-io/transport-node';
import { expect, test } from 'vitest';
import { certificate } from '../../../support/certificate.js';
import { cli } from '../../../support/cli.js';
import { launchService } from '../../../support/process.js';
import { scratch } from '../../../support/scratch.js';
import { eventually, writeConfig } from '../../../support/service.js';
import { call, request, trace } from '../../../support/spans.js';
import { conversation, expectGraded, ORDERS } from './orders.js';
import { balanced, filesHolding, MINUTES, openCluster, total } from './rig.js';

test(
  'two nodes act as one: large spans, moving findings, metrics, replay, erasure and a clean hand-over',
  async () => {
    const auth = { admin_token: 'admin-0123456789abcdef' };
    const { nats, sink, addNode } = await openCluster(1, { auth, assembly: { settle: '500ms' } });
    const nodes = await Promise.all([addNode(), addNode()]);
    const [a, b] = nodes;
    await balanced(nodes);

    const text = `words of mallory ${'x '.repeat(1_500_000)}`;
    const runs = Array.from({ length: 8 }, (_, i) =>
      trace([call('drop', { text: i === 0 ? text : 'hello' })], {
        conversation: `c${i}`,
        idOnRoot: true,
        input: `input of c${i}`,
      }),
    );
    await a.send(request(runs.map((run) => run.spans[0])));
    await eventually(() => expect(sink.alerts()).toHaveLength(8));
    await b.send(request(runs.map((run) => run.root)));
    await eventually(async () => expect(await total(nodes, 'trailcheck_verdicts_total')).toBe(16));
    expect(await total(nodes, 'trailcheck_findings_total')).toBe(8);
    for (const node of nodes) {
      expect((await node.reaches('c0', 'approval', 'not_applicable')).steps[0].args.text === text).toBe(true);
      await eventually(async () =>
        expect((await (await node.get('/api/v1/trajectories')).json()).trajectories).toHaveLength(8),
      );
    }
    await eventually(() => expect(sink.spans().filter((span) => span.name === 'trailcheck.verdict')).toHaveLength(8));
    const replayed = await cli(['replay', '--config', b.configFile, '--rules', b.ruleFiles[0], '--format', 'json']);
    expect(JSON.parse(replayed.stdout).rulesets[0].compared).toBe(8);

    const holding = (text) => filesHolding(text, nats.folder, a.storePath, b.storePath);
    expect(holding('words of mallory')).not.toEqual([]);
    expect((await b.erase('c0')).ok).toBe(true);
    await eventually(() => expect(['words of mallory', 'input of c0'].flatMap(holding)).toEqual([]));

    expect(await a.stop('SIGTERM')).toBe(0);
    const newcomer = await addNode();
    await balanced([b, newcomer]);
    expect((await newcomer.get('/api/v1/trajectories/c0')).status).toBe(404);
    expect((await newcomer.reaches('c1', 'no-drop', 'fail')).steps).toHaveLength(1);
    const last = trace(['drop']);
    await newcomer.send(request(last.spans));
    await eventually(() => expect(sink.alerts().at(-1).trajectory_id).toBe(last.traceId));
    expect(sink.alerts().map((alert) => alert.status)).toEqual(Array(9).fill('firing'));
  },
  5 * MINUTES,
);

test(
  'with NATS away a node answers 503, and comes back by itself; retention reaches the streams',
  async () => {
    const login = { args: ['--user', 'me', '--pass', 'word'], client: { user: 'me', pass: 'word' } };
    const settings = { cluster: { user: 'me', password: 'word' }, storage: { retention: '20s' } };
    const { nats, config, addNode } = await openCluster(1, settings, login);
    const node = await addNode();
    const { traceId, spans } = trace(['drop']);
    await nats.servers[0].kill();
    expect((await node.post(request(spans))).status).toBe(503);
    await nats.servers[0].start();
    await eventually(() => node.send(request(spans)));
    await node.reaches(traceId, 'no-drop', 'fail');

    for (const [cluster, complaint] of [
      [{ partitions: 4 }, '16 partitions'],
      [{ password: 'wrong' }, 'Authorization'],
    ]) {
      const { configFile, remove } = writeConfig({ ...config, cluster: { ...config.cluster, ...cluster } });
      expect(await cli(['serve', '--config', configFile]).finally(remove)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(complaint),
      });
    }

    await eventually(async () => expect((await node.get(`/api/v1/trajectories/${traceId}`)).status).toBe(404), MINUTES);
    await eventually(async () => expect((await nats.manager.streams.info('trailcheck_spans')).state.messages).toBe(0));
  },
  5 * MINUTES,
);

test(
  'spans that have and lack the conversation id end in the verdicts of `grade` in every order, through a hand-over',
  async () => {
    const { sink, addNode } = await openCluster(1, { assembly: { settle: '10s' } });
    const nodes = await Promise.all([addNode(), addNode(), addNode()]);
    await balanced(nodes);
    const all = Array.from({ length: ORDERS }, (_, number) => conversation(number));
    for (const at of all[0].keys()) {
      await nodes[at % nodes.length].send(request(all.flatMap((requests) => requests[at])));
      if (at === 2) expect(await nodes.pop().stop('SIGTERM')).toBe(0);
      else await sleep(300);
    }
    await expectGraded(all.flat(2), nodes, sink);
  },
  3 * MINUTES,
);

test(
  'an erasure takes one conversation out of the messages that it shares, and no reader loses the others',
  async () => {
    const settings = { auth: { admin_token: 'admin-0123456789abcdef' }, cluster: { partitions: 1 } };
    const { nats, sink, config, addNode } = await openCluster(1, settings);
    const first = await addNode();
    const runs = ['a', 'b', 'c'].map((id) =>
      trace([call('drop', { text: id === 'c' ? 'x'.repeat(1_200_000) : 'y' })], {
        conversation: id,
        input: `words of ${id}.`,
      }),
    );
    sink.status = 503;
    await first.send(request(runs.flatMap(({ spans }) => spans)));
    await first.reaches('c', 'approval', 'not_applicable');
    // The exporters let go of what they hold in memory, and a node without them does the erasing.
    await first.stop('SIGTERM');
    const eraser = await launchService({ ...config, exporters: [] });
    await eraser.reaches('a', 'no-drop', 'fail');
    for (const id of ['a', 'b']) {
      await eventually(async () => expect((await eraser.erase(id)).ok).toBe(true));
      await eventually(() => expect(filesHolding(`words of ${id}.`, nats.folder, eraser.storePath)).toEqual([]));
    }
    await eraser.stop('SIGTERM');

    sink.status = 200;
    const newcomer = await addNode();
    await expectGraded(runs[2].spans, [newcomer], sink);
    expect(new Set(sink.spans().map(({ traceId }) => traceId))).toEqual(new Set([runs[2].traceId]));
    expect(await newcomer.metric('trailcheck_expired_trajectories_total')).toBe(0);
    expect((await newcomer.erase('c')).ok).toBe(true);
    await eventually(() => expect(filesHolding('words of c.', nats.folder, newcomer.storePath)).toEqual([]));
  },
  3 * MINUTES,
);

test(
  'a node that was away forgets a trace that was moved and erased meanwhile, and does not trust an index older than the log',
  async () => {
    const { nats, addNode } = await openCluster(1, { auth: { admin_token: 'admin-0123456789abcdef' } });
    const [away, stays] = await Promise.all([addNode(), addNode()]);
    const [erased, expired] = ['a', 'b'].map((id) =>
      trace([call('drop', { id: `words of ${id}.` })], { conversation: id, idOnRoot: true }),
    );
    await stays.send(request([erased.spans[0], expired.spans[0]]));
    for (const { traceId } of [erased, expired]) await away.reaches(traceId, 'no-drop', 'fail');
    await away.stop('SIGTERM');
    await stays.send(request([erased.root]));
    await eventually(async () => expect((await stays.erase('a')).ok).toBe(true));
    await away.start();
    expect((await away.findings()).findings).toMatchObject([{ trace_id: expired.traceId }]);
    expect(filesHolding('words of a.', away.storePath)).toEqual([]);

    await away.stop('SIGTERM');
    await stays.send(request([expired.root]));
    await stays.reaches('b', 'approval', 'not_applicable');
    await nats.manager.streams.purge('trailcheck_state');
    await away.start();
    expect((await away.findings()).findings).toEqual([]);
  },
  3 * MINUTES,
);

test('after a stop of every node, a missing approval is waited for while the backlog of the senders comes in', async () => {
  const { sink, addNode } = await openCluster(1, { assembly: { settle: '2s' } });
  const node = await addNode();
  await node.send(request(trace([]).spans));
  await node.stop('SIGTERM');
  const endTimeUnixNano = `${Date.now()}000000`;
  const queued = (spans) => request(spans.map((span) => ({ ...span, endTimeUnixNano })));
  const { traceId, spans } = trace(['approve', 'refund']);
  await node.start();
  await node.send(queued(spans.slice(1)));
  for (let i = 0; i < 20; i++) await Promise.all([node.send(queued(trace([]).spans)), sleep(250)]);
  expect(sink.alerts()).toEqual([]);
  await node.reaches(traceId, 'approval', 'fail');
});

test('a node joins over TLS with an nkey, and needs no permission beyond those documented', async () => {
  const folder = scratch();
  const pems = await certificate('nats');
  const user = nkeys.createUser();
  const [cert, key] = [folder.write('cert.pem', pems.cert), folder.write('key.pem', pems.key)];
  const permissions = {
    publish: ['trailcheck.>', '$JS.API.>', '$JS.ACK.>', '$KV.>', '_INBOX.>'],
    subscribe: ['trailcheck.>', '_INBOX.>'],
  };
  const server = {
    tls: { cert_file: cert, key_file: key },
    authorization: { users: [{ nkey: user.getPublicKey(), permissions }] },
  };
  const client = { tls: { ca: pems.cert }, authenticator: nkeyAuthenticator(user.getSeed()) };
  const cluster = {
    tls: { ca_file: cert },
    nkey_seed_file: folder.write('user.nk', `${Buffer.from(user.getSeed())}\r\n`),
  };
  const { sink, addNode } = await openCluster(
    1,
    { cluster },
    { args: ['-c', folder.write('nats.conf', JSON.stringify(server, null, 2))], client },
  );
  const node = await addNode();
  const { traceId, spans } = trace(['drop']);
  await node.send(request(spans));
  await node.reaches(traceId, 'approval', 'not_applicable');
  await eventually(() => expect(sink.alerts()).toHaveLength(1));
});
