import { setTimeout as sleep } from 'node:timers/promises';
import { jetstream } from '@nats-io/jetstream';
import { expect, test } from 'vitest';
import { encodeRequest } from '../../../../src/otlp/encode.js';
import { launch } from '../../../support/cli.js';
import { eventually, gradeOf, writeConfig } from '../../../support/service.js';
import { request, trace } from '../../../support/spans.js';
import { balanced, MINUTES, openCluster, total } from './rig.js';

/** Sends messages of 400 kB that are no agent's, slowly enough for a live node to read each in time. */
async function flood(node, count) {
  const spans = Array.from({ length: count }, () => ({ ...trace([]).root, name: 'x'.repeat(400_000), attributes: [] }));
  for (const span of spans) {
    await node.send(encodeRequest('traces', request([span])));
    await sleep(80);
  }
  return spans;
}

test(
  'what a full stream drops of open traces and of a stuck exporter is counted, and the trace has a gap',
  async () => {
    const { sink, addNode, config } = await openCluster(1, {
      storage: { max_size: '16MiB' },
      assembly: { idle: '1h' },
    });
    config.exporters = [sink.otlp];
    const node = await addNode();
    const [approve, ...rest] = trace(['approve', 'refund'], { conversation: 'c1' }).spans;
    await node.send(request([approve]));
    await eventually(() => expect(sink.spans()).toHaveLength(1));
    sink.status = 503;
    const spans = await flood(node, 100);
    await eventually(async () => expect(await node.metric('trailcheck_cut_traces_total', 'max_size')).toBe(1));

    sink.status = 200;
    await eventually(async () => {
      const forwarded = new Set(sink.spans().map(({ spanId }) => spanId));
      const missing = spans.filter(({ spanId }) => !forwarded.has(spanId)).length;
      expect(forwarded.has(spans.at(-1).spanId) && missing > 0).toBe(true);
      const counted = await node.metric('trailcheck_exporter_dropped_total');
      expect(Math.abs(counted - missing), `${counted} counted of ${missing}`).toBeLessThanOrEqual(1 + missing / 4);
    }, MINUTES);
    expect(await node.metric('trailcheck_lost_requests_total')).toBe(0);

    // A restart takes the approval out of memory too. The trace stays open, so that it does not expire at once.
    await node.stop('SIGTERM');
    await node.start();
    await node.send(request(rest.slice(0, 1)));
    await eventually(async () => expect((await node.trajectory('c1')).gaps).toContain('missing_steps'));
    expect((await node.findings()).total).toBe(0);
  },
  3 * MINUTES,
);

test(
  'requests that are dropped before they are graded are counted, and give neither a pass nor a false alert',
  async () => {
    const { sink, addNode } = await openCluster(1, { storage: { max_size: '4MiB' }, cluster: { lease: '10s' } });
    const nodes = await Promise.all([addNode(), addNode()]);
    await balanced(nodes);
    const [stays, dies] = nodes;
    await stays.send(request(trace(['lookup']).spans));
    await eventually(async () => expect(await total(nodes, 'trailcheck_verdicts_total')).toBe(2));

    await dies.stop();
    const runs = Array.from({ length: 12 }, (_, i) => trace(['approve', 'drop', 'refund'], { conversation: `c${i}` }));
    await stays.send(request(runs.flatMap(({ spans }) => spans.slice(0, 2))));
    await flood(stays, 9);
    await stays.send(request(runs.flatMap(({ spans }) => spans.slice(2))));
    await eventually(
      async () => expect(await stays.metric('trailcheck_lost_requests_total', 'max_size')).toBeGreaterThan(0),
      MINUTES,
    );

    // The runs that the live node had read expire with their first spans, and the others are known only by their last.
    await eventually(async () => {
      const replies = await Promise.all(runs.map((_, i) => stays.get(`/api/v1/trajectories/c${i}`)));
      const kept = await Promise.all(replies.filter(({ ok }) => ok).map((reply) => reply.json()));
      const grades = kept.map((run) => `${gradeOf(run, 'approval')} ${gradeOf(run, 'no-drop')}`);
      expect(new Set(grades)).toEqual(new Set(['inconclusive inconclusive']));
    });
    expect(sink.alerts().filter(({ verdict }) => verdict.rule === 'approval')).toEqual([]);
  },
  3 * MINUTES,
);

test('a stop interrupts a node that is catching up', async () => {
  const { nats, addNode, config } = await openCluster(1);
  await (await addNode()).stop('SIGTERM');
  // A node keeps trying an entry that it cannot read, so this log stands in for an endless one.
  await jetstream(nats.connection).publish('trailcheck.state.log', 'unreadable');
  const { configFile, remove } = writeConfig(config);
  const { child, said, exited } = launch(['serve', '--config', configFile]);
  const isReading = async () =>
    (await nats.manager.consumers.list('trailcheck_state').next()).some(
      (each) => !each.config.durable_name && each.delivered.stream_seq > 0 && each.created > startedAt,
    );
  const startedAt = new Date().toISOString();
  await eventually(async () => expect(await isReading()).toBe(true));
  child.kill('SIGTERM');
  expect(await exited.finally(remove)).toBe(0);
  expect(said.stderr).not.toContain('"ready"');
});
