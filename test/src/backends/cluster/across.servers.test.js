// What only several nodes can get wrong about reviews, quotas and the guard. `../contract.js` has the rest.
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { grade } from '../../../../src/index.js';
import { GUARDED, guardOver } from '../../../support/guarded.js';
import { eventually, gradeOf, startTestService } from '../../../support/service.js';
import { call, request, trace } from '../../../support/spans.js';
import { balanced, filesHolding, MINUTES, openCluster, total } from './rig.js';

const DAILY = GUARDED.rules.find(({ id }) => id === 'daily');
const SETTINGS = {
  cluster: { lease: '3s' },
  auth: { admin_token: 'admin-0123456789abcdef', review_token: 'review-0123456789abcdef' },
};
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const payment = (conversation, vendor, amount, startMs = 0) =>
  trace([call('pay', { vendor, amount })], { conversation, startMs, idOnRoot: true }).spans;

/** Its nodes run in this process. */
async function openNodes(count, settings) {
  const cluster = await openCluster(1, { ...SETTINGS, ...settings });
  const running = new Set();
  onTestFinished(() => Promise.all([...running].map((node) => node.stop())));
  const addNode = async () => {
    const node = await startTestService(cluster.config);
    running.add(node);
    return node;
  };
  const nodes = await Promise.all(times(count, addNode));
  await balanced(nodes);
  return { ...cluster, nodes, addNode, remove: (node) => running.delete(node) && node.stop() };
}

test('a review on any node ends each alert once, though the owners change, and a new index has it', async () => {
  const { nats, sink, nodes, addNode, remove } = await openNodes(2);
  const runs = times(12, (i) => trace(['drop'], { conversation: `c${i}`, idOnRoot: true }));
  await nodes[0].send(request(runs.map(({ spans }) => spans[0])));
  await eventually(() => expect(sink.alerts()).toHaveLength(12));
  const ids = sink.alerts().map(({ finding }) => finding.id);
  const noted = sink.alerts().find(({ finding }) => finding.trace_id === runs[0].traceId).finding.id;
  // Both nodes take a review of every finding, while its trace moves to its conversation's partition.
  const [, ...replies] = await Promise.all([
    nodes[1].send(request(runs.map(({ root }) => root))),
    ...nodes.map((node) => node.review(ids, 'false_alarm')),
    nodes[1].review([noted], 'false_alarm', { note: 'a note on mallory' }),
  ]);
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 200]);
  await remove(nodes[0]);
  const rest = [nodes[1], await addNode()];
  await balanced(rest);
  for (const node of rest) {
    const { findings } = await node.findings('status=false_alarm');
    expect(findings.flatMap(({ reviews }) => reviews)).toHaveLength(25);
  }
  const ended = () => sink.alerts().filter(({ review }) => review);
  await eventually(() => expect(new Set(ended().map(({ finding }) => finding.id)).size).toBe(12));

  const holding = () => filesHolding('mallory', nats.folder, ...rest.map(({ storePath }) => storePath));
  expect(holding()).not.toEqual([]);
  expect((await rest[1].erase('c0')).ok).toBe(true);
  await eventually(() => expect(holding()).toEqual([]));
  expect((await (await addNode()).findings('status=false_alarm')).total).toBe(11);
  expect(sink.alerts()).toHaveLength(24);
});

test('quotas end as they do offline, though spans come in any order and nodes leave and reload in turn', async () => {
  const { nodes, remove } = await openNodes(3, { rules: { rules: [DAILY] } });
  const reload = (node, rule) => {
    writeFileSync(node.ruleFiles[0], JSON.stringify({ name: 'test', rules: [rule] }));
    return node.reload();
  };
  // One payment of each run names the conversation and one does not, so that a trace may be graded on two nodes at once.
  const runs = times(45, (i) => {
    const pay = (attributes) => call('pay', { vendor: `v${i % 3}`, amount: 5 }, { attributes });
    const steps = [pay({ 'gen_ai.conversation.id': `c${i}` }), pay(), 'lookup'];
    return trace(steps, { conversation: `c${i}`, startMs: i * 1000, idOnRoot: true }).spans;
  });
  const spans = runs.flat();
  // The stride shares no factor with their number, so each span comes twice, far from its neighbours.
  const shuffled = times(2 * spans.length, (i) => spans[(i * 77) % spans.length]);
  const send = (some, to) => Promise.all(some.map((span, i) => to[i % to.length].send(request([span]))));
  await send(
    runs.slice(20).flatMap((run) => run.slice(0, 2)),
    nodes,
  );
  await send(shuffled.slice(0, 120), nodes);
  await Promise.all([remove(nodes.pop()), send(shuffled.slice(120), nodes)]);
  const { trajectories } = await grade(request(spans), { rules: nodes[0].ruleFiles });
  expect(trajectories.filter((each) => gradeOf(each, 'daily') === 'fail')).toHaveLength(15);
  for (const each of trajectories) await nodes[0].reaches(each.id, 'daily', gradeOf(each, 'daily'));
  const messages = (findings) => findings.map(({ message }) => message).sort();
  await eventually(async () =>
    expect(messages((await nodes[1].findings('status=open&limit=100')).findings)).toEqual(
      messages(trajectories.flatMap(({ verdicts }) => verdicts[0].findings)),
    ),
  );

  // Until both nodes have counted a new quota, its sum is not known, and the guard allows nothing under it.
  const overall = { ...DAILY, id: 'overall', per: undefined, max: 460 };
  const pay = (i) => guardOver(nodes[0]).attempt(`g${i}`, 'pay', { vendor: 'w', amount: 10 });
  await reload(nodes[0], overall);
  await balanced(nodes);
  const tooMuch = (i) =>
    guardOver(nodes[0])
      .attempt(`e${i}`, 'pay', { vendor: 'v0', amount: 500 })
      .catch(({ message }) => message);
  // The other node still has the old quota, which the first no longer counts, so it answers no check either.
  expect(new Set(await Promise.all(times(8, tooMuch)))).toEqual(
    new Set([expect.stringMatching(/^503 .*still counting/)]),
  );
  await reload(nodes[1], overall);
  expect([await pay(0), await pay(1)]).toEqual(['allow', 'deny']);
  await eventually(async () => expect((await nodes[0].findings('status=open&rule=daily')).total).toBe(0));
});

test('a quota outlasts the streams, also in a new index, and says so once no node knows its sums', async () => {
  const { nats, nodes, addNode, remove } = await openNodes(1, {
    rules: { rules: [DAILY] },
    storage: { retention: '4s' },
  });
  await nodes[0].send(request([...payment('old', 'vendor-of-old', 60), ...payment('erased', 'w', 60)]));
  await nodes[0].reaches('old', 'daily', 'pass');
  const stateOf = async () => (await nats.manager.streams.info('trailcheck_state')).state;
  await sleep(1000);
  const { last_seq } = await stateOf();
  await eventually(async () => expect((await stateOf()).first_seq).toBeGreaterThan(last_seq));
  const heir = await addNode();
  await remove(nodes[0]);
  await balanced([heir]);
  expect((await heir.erase('erased')).ok).toBe(true);
  const pay = (vendor) => guardOver(heir).attempt(`to ${vendor}`, 'pay', { vendor, amount: 60 });
  expect([await pay('vendor-of-old'), await pay('w')]).toEqual(['deny', 'allow']);

  const lostMs = Date.now();
  await remove(heir);
  const last = await addNode();
  await last.send(request(payment('new', 'x', 1)));
  await eventually(async () => {
    const [{ explanation }] = (await last.trajectory('new')).verdicts;
    expect(Date.parse(/since (\S+);/.exec(explanation)[1])).toBeGreaterThan(lostMs - 5000);
  });
});

test('an owner that has been fenced off allows nothing, though its leases hold, and its record does not count', async () => {
  const { nats, nodes } = await openNodes(1, { rules: GUARDED });
  const guard = guardOver(nodes[0]);
  const checkOf = (callId) => ({ conversation: 'c', callId, tool: 'lookup', args: { text: `text of ${callId}` } });
  const label = Buffer.from(JSON.stringify({ type: 'claim', partitions: times(16, (i) => i) }));
  const claim = Buffer.concat([Buffer.of(label.length, 0, 0, 0), label]);
  // The first is a new call, and the second a repeat, which writes no record.
  for (const callId of ['fenced', 'kept']) {
    await eventually(async () => expect((await guard.check(checkOf('kept'))).decision).toBe('allow'));
    // The barrier that follows a record makes a commit too, by which the owner would learn of the claim.
    await sleep(1000);
    await nats.connection.request('trailcheck.state.log', claim);
    await expect(guard.check(checkOf(callId))).rejects.toThrow(/^503/);
  }
  expect((await nodes[0].trajectory('c')).steps).toHaveLength(1);
  expect(filesHolding('text of fenced', nats.folder)).not.toEqual([]);
  await eventually(async () => expect((await nodes[0].erase('c')).ok).toBe(true));
  await eventually(() => expect(filesHolding('text of fenced', nats.folder)).toEqual([]));
});

test(
  'nodes asked at once share no approval and overrun no quota, also through a pause and a kill',
  async () => {
    const { nats, addNode } = await openCluster(1, { ...SETTINGS, rules: GUARDED });
    const nodes = await Promise.all(times(3, () => addNode()));
    await balanced(nodes);
    const guards = nodes.map(guardOver);
    /** Like a client that fails closed and repeats its check, on the next node. */
    const decide = (check, turn, among = guards) =>
      eventually(async () => (await among[turn++ % among.length].check(check)).decision, MINUTES);
    const allowed = async (decisions) => (await Promise.all(decisions)).filter((each) => each === 'allow').length;
    const race = (round, among) => [
      allowed(
        times(12, (i) =>
          decide(
            { conversation: `${round} ${i}`, callId: 'p', tool: 'pay', args: { vendor: round, amount: 20 } },
            i,
            among,
          ),
        ),
      ),
      ...times(4, (c) =>
        allowed(
          times(3, (i) =>
            decide(
              { conversation: `c${c}`, callId: `${round} ${i}`, tool: 'refund', args: { order: round } },
              i,
              among,
            ),
          ),
        ),
      ),
    ];
    for (const order of ['calm', 'paused', 'killed']) {
      for (const c of [0, 1, 2, 3]) await guards[c % 3].attempt(`c${c}`, 'approve', { order });
    }
    expect(await Promise.all(race('calm'))).toEqual([5, 1, 1, 1, 1]);
    expect(await total(nodes, 'trailcheck_guard_decisions_total', 'decision="deny"')).toBe(15);

    // The paused node wakes with checks that were sent to it as their owner, and that others have decided since.
    const duringPause = race('paused', guards.slice(1));
    await sleep(50);
    nodes[0].signal('SIGSTOP');
    expect(await Promise.all(duringPause)).toEqual([5, 1, 1, 1, 1]);
    nodes[0].signal('SIGCONT');
    await eventually(async () => expect(await nodes[0].metric('trailcheck_partitions')).toBeGreaterThan(0));
    await balanced(nodes);

    const duringKill = race('killed');
    await sleep(50);
    await nodes[2].stop('SIGKILL');
    expect(await Promise.all(duringKill)).toEqual([5, 1, 1, 1, 1]);
    // On the record too, nothing ran that breaks a rule.
    await eventually(async () => {
      const { findings } = await nodes[0].findings('limit=100');
      expect(findings.map(({ blocked }) => blocked)).toEqual(Array(45).fill(true));
    });

    await nats.servers[0].kill();
    await expect(guards[0].attempt('c0', 'lookup')).rejects.toThrow(/^503/);
  },
  3 * MINUTES,
);
