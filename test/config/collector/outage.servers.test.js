import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { eventually } from '../../support/service.js';
import { call, EPOCH_MS, request, trace } from '../../support/spans.js';
import { approval, collectorOf, idsOf, logsOf, RULE, refund, startTrailcheck } from './rig.js';

const SETTLE_MS = 4000;
const lookup = (bytes) => call('lookup', {}, { attributes: { 'shop.note': 'x'.repeat(bytes) } });

// beside.yaml says that a kill loses what its batch processor holds.
describe.each([
  ['in-line.yaml', 'SIGKILL'],
  ['beside.yaml', 'SIGTERM'],
])('%s', (example, signal) => {
  async function start() {
    const collector = await collectorOf(example);
    const trailcheck = await startTrailcheck({ assembly: { settle: `${SETTLE_MS}ms` } });
    await collector.start({ TRAILCHECK_URL: trailcheck.gateway.url });
    return { collector, trailcheck };
  }

  /** Sends one run whole, so that trailcheck has been at work before it goes down. */
  async function warmUp({ collector, trailcheck }) {
    const { traceId, spans } = trace([approval, refund]);
    await collector.send(request(spans));
    await eventually(() => trailcheck.trajectory(traceId));
    return spans;
  }

  /** Sends the approvals of all the runs first, and then the rest of each run as a request of its own. */
  async function sendRuns(collector, count, bytes) {
    const runs = Array.from({ length: count }, () =>
      trace([approval, lookup(bytes), refund], { startMs: Date.now() - EPOCH_MS }),
    );
    await collector.send(request(runs.map(({ spans }) => spans[0])));
    await collector.send(logsOf(runs.map(({ root }) => root)), '/v1/logs');
    for (const { spans } of runs) await collector.send(request(spans.slice(1)));
    const violation = trace([refund], { conversation: 'unapproved', startMs: Date.now() - EPOCH_MS });
    await collector.send(request(violation.spans));
    return { roots: runs.map(({ root }) => root), spans: [...runs, violation].flatMap(({ spans }) => spans) };
  }

  async function expectAllGraded(trailcheck, before, { roots, spans }) {
    const graded = () => trailcheck.metric('trailcheck_verdicts_total', RULE);
    await eventually(async () => expect(await graded()).toBe(roots.length + 2), 60_000);
    await eventually(() => expect(idsOf(trailcheck.gateway.spans())).toEqual(idsOf([...before, ...spans])));
    expect(idsOf(trailcheck.gateway.logs())).toEqual(idsOf(roots));
    await eventually(() => expect(trailcheck.alerts()).toContain('firing unapproved'));
    expect(trailcheck.alerts()).toHaveLength(1);
  }

  test('loses nothing and invents no alert when the Collector restarts during an outage of trailcheck', async () => {
    const { collector, trailcheck } = await start();
    const before = await warmUp({ collector, trailcheck });
    let sent;
    await trailcheck.outage(async () => {
      // This is more requests than the default queue holds, and makes over 20 batches.
      sent = await sendRuns(collector, 1100, 20_000);
      // The Collector moves the batches that it was trying to send, with all the approvals, to the back of its queue.
      await collector.stop(signal);
      await collector.start();
      // They come longer than `settle` after the first refunds.
      trailcheck.gateway.delayMs = SETTLE_MS / 10;
    });
    await expectAllGraded(trailcheck, before, sent);
  }, 180_000);

  test("keeps each batch within trailcheck's limits", async () => {
    const { collector, trailcheck } = await start();
    const large = Array.from({ length: 4 }, () => trace([lookup(21 * 2 ** 20)]).spans);
    await Promise.all(large.map((spans) => collector.send(request(spans))));
    await eventually(() => expect(idsOf(trailcheck.gateway.spans())).toEqual(idsOf(large.flat())));
    expect(await trailcheck.metric('trailcheck_refused_requests_total', 'too_large')).toBe(0);
  });
});

describe('when the queue is full', () => {
  /** Sends 20 runs to a queue with room for about 10, while trailcheck is down. */
  async function overfill(example) {
    const collector = await collectorOf(example);
    const trailcheck = await startTrailcheck();
    const queue = 'exporters.otlp_http/trailcheck.sending_queue.queue_size=2000000';
    await collector.start({ TRAILCHECK_URL: trailcheck.gateway.url }, queue);
    const acknowledged = [];
    const statuses = new Set();
    await trailcheck.outage(async () => {
      for (let run = 0; run < 20; run++) {
        const { spans } = trace([lookup(200_000)]);
        const { status } = await collector.post(request(spans));
        statuses.add(status);
        if (status === 200) acknowledged.push(...spans);
        await sleep(50);
      }
    });
    return { backend: collector.backend, gateway: trailcheck.gateway, acknowledged, statuses: [...statuses] };
  }

  test('in-line.yaml tells agents to retry, and delivers all that it acknowledged', async () => {
    const { gateway, acknowledged, statuses } = await overfill('in-line.yaml');
    expect(statuses).toEqual([200, 503]);
    await eventually(() => expect(idsOf(gateway.spans())).toEqual(idsOf(acknowledged)));
  });

  test('beside.yaml refuses nothing, and the backend gets each span once', async () => {
    const { backend, acknowledged, statuses } = await overfill('beside.yaml');
    expect(statuses).toEqual([200]);
    await eventually(() => expect(idsOf(backend.spans())).toEqual(idsOf(acknowledged)));
    expect(backend.spans()).toHaveLength(acknowledged.length);
  });
});
