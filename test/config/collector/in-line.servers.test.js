import { expect, test } from 'vitest';
import { encodeRequest } from '../../../src/otlp/encode.js';
import { startApp } from '../../instrumentation/app.js';
import { destination } from '../../src/export/exporters/rig.js';
import { python } from '../../support/python.js';
import { clientOf, eventually } from '../../support/service.js';
import { request, trace } from '../../support/spans.js';
import { startAlertmanager } from '../prometheus-stack.js';
import { approval, collectorOf, idsOf, logsOf, RULE, refund, startTrailcheck } from './rig.js';

async function startInLine(...exporters) {
  const collector = await collectorOf('in-line.yaml');
  const trailcheck = await startTrailcheck({
    exporters: [{ type: 'otlp', endpoint: collector.gradedUrl }, ...exporters],
  });
  await collector.start({ TRAILCHECK_URL: trailcheck.url });
  return { collector, trailcheck };
}

test("a Python agent's violation goes through the Collector to Alertmanager's receiver", async () => {
  const receiver = await destination();
  const alertmanager = await startAlertmanager(receiver.url);
  const { collector } = await startInLine({ type: 'alertmanager', url: `http://${alertmanager.address}` });
  const agent = startApp(['examples/python/agent.py'], { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url }, python);
  expect((await agent.exited).code, agent.said.stderr).toBe(0);

  const paged = () =>
    receiver.accepted.filter(({ path }) => path === '/pager').flatMap(({ body }) => JSON.parse(body).alerts);
  await eventually(() =>
    expect(paged()).toMatchObject([
      { status: 'firing', labels: { rule: RULE, service: 'shop' }, annotations: { trajectory_id: 'python-1' } },
    ]),
  );
});

test('the sampler keeps the failed and undecided traces whole, though 60,000 more come before it decides', async () => {
  const { collector, trailcheck } = await startInLine();
  const runsOf = (count, steps) => Array.from({ length: count }, () => trace(steps));
  const unread = { name: 'acme', attributes: { 'acme.tool.name': 'ask_supervisor' } };
  const wanted = [...runsOf(20, [refund]), ...runsOf(20, [unread, refund])];
  const passing = runsOf(200, [approval, refund]);
  const roots = [...wanted, ...passing].map(({ root }) => root);
  await collector.send(request([...wanted, ...passing].flatMap(({ spans }) => spans)));
  await collector.send(logsOf(roots), '/v1/logs');
  await eventually(async () => {
    expect(await trailcheck.metric('trailcheck_verdicts_total')).toBe(roots.length);
    expect(await trailcheck.metric('trailcheck_exporter_queue_items')).toBe(0);
  });
  expect(await trailcheck.metric('trailcheck_verdicts_total', 'inconclusive')).toBe(20);

  const sampler = clientOf(() => collector.gradedUrl);
  const others = Array.from({ length: 60_000 }, (_, at) => `${at + 1}`.padStart(32, '0'));
  await sampler.send(encodeRequest('traces', request(others.map((id) => ({ traceId: id, spanId: id.slice(16) })))));
  // At a stop it decides on all that it holds, which saves waiting for two minutes. What it keeps is queued on disk.
  await collector.stop('SIGTERM');
  await collector.start();

  const { backend } = collector;
  const keptOf = ({ traceId }) => backend.spans().filter((span) => span.traceId === traceId);
  await eventually(() => {
    const kept = idsOf(backend.spans());
    expect(wanted.flatMap(({ spans }) => spans).filter(({ spanId }) => !kept.has(spanId)).length).toBe(0);
  });
  expect(keptOf(wanted[0]).map(({ name }) => name)).toContain('trailcheck.finding');
  const keptPassing = passing.filter((run) => keptOf(run).length > 0).length;
  expect(keptPassing).toBeGreaterThan(5);
  expect(keptPassing).toBeLessThan(50);
  expect(idsOf(backend.logs().filter(({ eventName }) => eventName === 'shop.note'))).toEqual(idsOf(roots));
});
