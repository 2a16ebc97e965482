import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { cli } from '../../../support/cli.js';
import { guardOver } from '../../../support/guarded.js';
import { launchService } from '../../../support/process.js';
import { scratch } from '../../../support/scratch.js';
import { eventually, writeConfig } from '../../../support/service.js';
import { openSink } from '../../../support/sink.js';
import { request } from '../../../support/spans.js';
import { expectGraded } from './orders.js';
import { filesHolding, MINUTES, startNats } from './rig.js';

const FIXTURES = 'test/fixtures/streams';

async function openFixture(archive) {
  const folder = scratch();
  execFileSync('tar', ['-xzf', join(FIXTURES, archive), '-C', folder.path]);
  const contents = JSON.parse(readFileSync(join(folder.path, 'contents.json')));
  const [nats, sink] = [await startNats(1, { folder }), await openSink()];
  const { settings, rules } = contents;
  const exporters = [
    { ...sink.otlp, name: 'backend', signals: ['traces'] },
    { ...sink.webhook, name: 'hook' },
  ];
  const config = { ...settings, rules, exporters, cluster: { ...settings.cluster, servers: nats.urls } };
  return { ...contents, nats, sink, config, indexPath: join(folder.path, 'store') };
}

function serve(config) {
  const { configFile, remove } = writeConfig(config);
  return cli(['serve', '--config', configFile]).finally(remove);
}

test.each(readdirSync(FIXTURES).filter((name) => name.endsWith('.tar.gz')))(
  'the streams in %s open whole, with an index of that time and with none',
  async (archive) => {
    const { nats, sink, config, indexPath, rules, sent, later, erased, verdicts, delivered, across } =
      await openFixture(archive);
    const withIndex = { ...config, storage: { ...config.storage, path: indexPath } };
    const nodes = await Promise.all([launchService(withIndex), launchService(config)]);
    await nodes[0].send(request(later));

    const options = { alreadySent: delivered, rules };
    expect(await expectGraded([...sent, ...later], nodes, sink, options)).toHaveLength(24);
    expect(sink.spans().filter(({ spanId }) => delivered.spanIds.includes(spanId))).toEqual([]);
    for (const node of nodes) {
      for (const [id, before] of Object.entries(verdicts))
        expect((await node.trajectory(id)).verdicts).toMatchObject(before);
      expect((await node.get(`/api/v1/trajectories/${erased}`)).status).toBe(404);
    }

    if (across) {
      const { reviewedId, running, vendor, left } = across;
      const guard = guardOver(nodes[1]);
      const pay = (amount) => guard.attempt('after the upgrade', 'pay', { vendor, amount });
      for (const node of nodes) {
        const { findings } = await node.findings('status=false_alarm');
        expect(findings).toMatchObject([{ id: reviewedId, reviews: [{ by: 'on-call', note: 'a drill' }] }]);
      }
      expect(await eventually(() => pay(left + 1))).toBe('deny');
      expect(await eventually(() => guard.result({ ...running, result: 'paid' }))).toMatchObject({ recorded: true });
      expect(await eventually(() => pay(left))).toBe('allow');
    }

    const holding = (id) => filesHolding(`words of ${id}`, join(nats.folder, 'n0'), indexPath, nodes[1].storePath);
    for (const id of ['closed-0', 'closed-1', 'moving-0', 'moving-1']) {
      expect(holding(id)).not.toEqual([]);
      expect((await nodes[1].erase(id)).ok).toBe(true);
      await eventually(() => expect(holding(id)).toEqual([]));
    }
  },
  5 * MINUTES,
);

test('streams are not upgraded under an older node, nor opened in a newer format', async () => {
  const { nats, config } = await openFixture('format-1.tar.gz');
  const layout = async () => (await nats.manager.streams.info('trailcheck_spans')).config.description;
  const olderNode = setInterval(() => nats.connection.publish('trailcheck.gossip', '{}'), 250);
  onTestFinished(() => clearInterval(olderNode));
  expect(await serve(config)).toMatchObject({ code: 2, stderr: expect.stringContaining('stop every older node') });
  expect(await layout()).toBe('format 1, 4 partitions, lease 30000ms');

  clearInterval(olderNode);
  await (await launchService(config)).stop();
  // A node of format 1 starts only if this is just what it would write itself.
  expect(await layout()).toBe('format 2, 4 partitions, lease 30000ms');

  await nats.manager.streams.update('trailcheck_spans', { description: 'format 3' });
  expect(await serve(config)).toMatchObject({ code: 2, stderr: expect.stringContaining('reads up to format 2') });
});
