// Waits, by the wall clock. Unlike the other rows, these suffer from whatever else the machine is doing.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { post, send } from '../http.js';
import { median, percentile, until } from '../measure.js';
import { startService } from '../rig.js';
import { makeLoad } from '../workload.js';
import { fill } from './scale.js';

const FORBIDDEN_CALLS = 300;
const PROBES = 300;
const PROBE_EVERY_MS = 10;

/** Starts each job on time, whether or not those before it are done, and gives what they came to. */
export async function paced(items, everyMs, job) {
  const startMs = performance.now();
  const jobs = [];
  for (const [at, item] of items.entries()) {
    await sleep(Math.max(0, startMs + at * everyMs - performance.now()));
    jobs.push(job(item));
  }
  return Promise.all(jobs);
}

const spread = (waitsMs) => ({
  value: percentile(waitsMs, 0.99),
  unit: 'ms',
  atMost: 250,
  detail: `median ${Math.round(median(waitsMs))} ms, longest ${Math.round(Math.max(...waitsMs))} ms`,
});

/** Sends forbidden calls, each in a request of its own, and gives the time from each to its webhook. */
export function alertWaits(service, count, everyMs) {
  const forbidden = Array.from({ length: count }, () =>
    makeLoad(1, { calls: 1, tools: ['delete_account'], ended: false }),
  );
  return paced(forbidden, everyMs, async ({ bodies, runs: [{ traceId }] }) => {
    const sentMs = performance.now();
    await post(service.url, bodies[0]);
    return (await until('an alert', () => service.sink.alertedMs.get(traceId))) - sentMs;
  });
}

/** Warms the service up, and gives the time between two requests at half the rate that it can take. */
export async function halfLoadIntervalMs(service) {
  for (let round = 0; round < 2; round++) await service.take(makeLoad(1024));
  const full = makeLoad(2048);
  const beganMs = performance.now();
  service.expect(full);
  await send(service.url, full);
  const everyMs = (2 * (performance.now() - beganMs)) / full.bodies.length;
  await service.drained();
  return everyMs;
}

export async function* alertLatency() {
  const service = await startService({ webhook: true });
  const everyMs = await halfLoadIntervalMs(service);
  const background = makeLoad(3072);
  const [waitsMs] = await Promise.all([
    alertWaits(service, FORBIDDEN_CALLS, (everyMs * background.bodies.length) / FORBIDDEN_CALLS),
    paced(background.bodies, everyMs, (body) => post(service.url, body)),
  ]);
  const rate = Math.round((1000 * background.spans) / (everyMs * background.bodies.length));
  yield { what: `p99 from a forbidden call to its webhook, at half load (${rate} spans/s)`, ...spread(waitsMs) };
}

export async function* stalls() {
  const service = await startService();
  for (const version of ['1', '2']) await fill(service, 10_000, { version });
  const query = (path) => async () => {
    const reply = await fetch(`${service.url}/api/v1/${path}`);
    assert.equal(reply.status, 200, await reply.text());
  };
  const large = Array.from({ length: 3 }, () => makeLoad(240, { spansPerRequest: Number.POSITIVE_INFINITY }));
  const disturbances = {
    'nothing else': () => sleep(100),
    'overviews of 20,000 runs': query('overview'),
    'comparisons of 20,000 runs': query('compare?baseline=1&candidate=2'),
    'a 15 MiB request a second': () => Promise.all([large.length > 0 && send(service.url, large.pop()), sleep(1000)]),
  };
  for (const [name, disturb] of Object.entries(disturbances)) {
    const { bodies } = makeLoad(PROBES, { calls: 1, spansPerRequest: 3 });
    let probing = true;
    const probes = paced(bodies, PROBE_EVERY_MS, async (body) => {
      const sentMs = performance.now();
      await post(service.url, body);
      return performance.now() - sentMs;
    }).finally(() => {
      probing = false;
    });
    while (probing) await disturb();
    yield { what: `p99 to acknowledge a request, beside ${name}`, ...spread(await probes) };
  }
}
