// Whether a quota's cost for a step grows with the steps or the groups that it has counted. It is the only rule here.
// A late step also costs in proportion to the steps after it in its window, so old traffic is best sent oldest first.
import assert from 'node:assert/strict';
import { call, trace } from '../../test/support/spans.js';
import { built } from '../built.js';
import { cleanUp, race, startService } from '../rig.js';
import { encodeSpans } from '../workload.js';

const { createGrader } = await built('src/index.js');

const USUAL_STEPS = 5000;
const STEPS_PER_RUN = 5;
const RUNS_PER_REQUEST = 80;
const RUN_MS = 1000;
const QUOTA = { id: 'limit', type: 'quota', calls: 'pay', per: 'args.vendor', sum: 'args.amount', max: 1e9 };

/** `steps` is how many the quota has counted when it is measured. The window holds the latest half of them. */
const SHAPES = {
  'one group, for ever': { vendorOf: () => 0 },
  'one group, in a window': { vendorOf: () => 0, windowOf: (steps) => `${(steps / STEPS_PER_RUN / 2) * RUN_MS}ms` },
  'one group, every other request late': { vendorOf: () => 0, isLate: true },
  'a group for each step': { vendorOf: (step) => step },
};

const rulesOf = ({ windowOf }, steps) => ({ name: 'bench', rules: [{ ...QUOTA, window: windowOf?.(steps) }] });

/** Gives a function that makes the next so many payments, as a load. Their amounts nearly all differ. */
function paymentsOf({ vendorOf, isLate }) {
  let made = 0;
  const run = () => {
    const startMs = (made / STEPS_PER_RUN) * RUN_MS;
    const pay = () => call('pay', { vendor: `V${vendorOf(made)}`, amount: (made++ % 9973) / 100 });
    return trace(Array.from({ length: STEPS_PER_RUN }, pay), { conversation: `chat-${made}`, startMs });
  };
  return (steps) => {
    const runs = Array.from({ length: steps / STEPS_PER_RUN }, run);
    const bodies = [];
    for (let at = 0; at < runs.length; at += RUNS_PER_REQUEST) {
      const body = encodeSpans(runs.slice(at, at + RUNS_PER_REQUEST).flatMap(({ spans }) => spans));
      bodies.splice(isLate && bodies.length % 2 === 1 ? -1 : bodies.length, 0, body);
    }
    return { bodies, encoding: 'protobuf', ended: true, spans: steps + runs.length, runs };
  };
}

const figure = (what, tenfoldMicros, usualMicros) => ({
  what: `${what}: a step among ${10 * USUAL_STEPS}, beside one among ${USUAL_STEPS}`,
  value: tenfoldMicros / usualMicros,
  atMost: 2,
  detail: `${Math.round(tenfoldMicros)} against ${Math.round(usualMicros)} µs of CPU`,
});

/** Speed that came from counting nothing would be worthless, so a payment of exactly `max` must fail. */
async function checkCounted(service, vendor, startMs) {
  const { traceId, spans } = trace([call('pay', { vendor, amount: QUOTA.max })], { startMs });
  await service.take({ bodies: [encodeSpans(spans)], encoding: 'protobuf', ended: true, spans: 2, runs: [traceId] });
  const { verdicts } = await (await fetch(`${service.url}/api/v1/trajectories/${traceId}`)).json();
  assert.equal(verdicts[0].grade, 'fail');
}

async function liveMicros(shape) {
  const sides = [];
  for (const steps of [10 * USUAL_STEPS, USUAL_STEPS]) {
    const [service, next] = [await startService({ rules: rulesOf(shape, steps) }), paymentsOf(shape)];
    for (let filled = 0; filled < steps; filled += USUAL_STEPS) await service.take(next(USUAL_STEPS));
    // Or the one that was filled for longer would have the better compiled code.
    await service.restart();
    sides.push({ service, steps, target: { take: service.take }, makeLoad: () => next(USUAL_STEPS / 2) });
  }
  const rates = await race(sides, 2);
  for (const { service, steps } of sides) {
    await checkCounted(service, `V${shape.vendorOf(1)}`, (steps / STEPS_PER_RUN) * RUN_MS);
  }
  await cleanUp();
  return rates.map((spansPerSecond) => (1e6 * (1 + 1 / STEPS_PER_RUN)) / spansPerSecond);
}

async function offlineMicros(shape, steps) {
  const grader = await createGrader({ rules: rulesOf(shape, steps) });
  const { bodies } = paymentsOf(shape)(steps);
  const before = process.cpuUsage();
  const { passed } = await grader.grade(bodies);
  const { user, system } = process.cpuUsage(before);
  assert.ok(passed);
  return (user + system) / steps;
}

export async function* quota() {
  for (const [name, shape] of Object.entries(SHAPES)) yield figure(`live, ${name}`, ...(await liveMicros(shape)));
  await offlineMicros(SHAPES['one group, for ever'], 2 * USUAL_STEPS);
  for (const [name, shape] of Object.entries(SHAPES).filter(([, { isLate }]) => !isLate)) {
    const micros = [await offlineMicros(shape, 10 * USUAL_STEPS), await offlineMicros(shape, USUAL_STEPS)];
    yield figure(`offline, ${name}`, ...micros);
  }
}
