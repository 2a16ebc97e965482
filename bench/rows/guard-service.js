// How long the service takes to decide on a call, by the wall clock, beside how long it takes to acknowledge one span.
import assert from 'node:assert/strict';
import { call, trace } from '../../test/support/spans.js';
import { post, postJson } from '../http.js';
import { cpuDuring, median, percentile } from '../measure.js';
import { startService } from '../rig.js';
import { encodeSpans, makeLoad, RULES } from '../workload.js';
import { halfLoadIntervalMs, paced } from './latency.js';

const PROBES = Number(process.env.BENCH_PROBES ?? 600);
const BACKGROUND_RUNS = 7 * PROBES;
const CONVERSATIONS = 40;

const GUARDING = new Set([
  'known-tools',
  'no-deletes',
  'refund-limit',
  'approval',
  'look-first',
  'secrets',
  'arguments',
]);
const QUOTA = {
  id: 'daily',
  type: 'quota',
  guard: 'deny',
  calls: 'refund',
  sum: 'args.amount',
  max: 1e12,
  window: '24h',
};
const guarded = (rule) => (GUARDING.has(rule.id) ? { ...rule, guard: 'deny' } : rule);

/** Each conversation refunds one order after another. The refunds of the background traffic count toward its quota too. */
const STEPS = ['find_customer', 'get_order', 'approve', 'refund', 'notify'];

async function timed(job) {
  const beganMs = performance.now();
  await job();
  return performance.now() - beganMs;
}

/** Gives functions that each check the next call of a conversation and report its result, and give the check's time. */
function callsOf(url, count, name) {
  const lastOf = new Map();
  return Array.from({ length: count }, (_, at) => async () => {
    const [conversation, step] = [`${name}-${at % CONVERSATIONS}`, Math.floor(at / CONVERSATIONS)];
    const asked = { conversation, call_id: `call-${at}` };
    const args = { order_id: `${conversation}-${Math.floor(step / STEPS.length)}`, amount: 25, reason: 'damaged' };
    const check = { ...asked, tool: STEPS[step % STEPS.length], args, service: 'shop' };
    const run = async () => {
      const tookMs = await timed(async () =>
        assert.equal((await postJson(url, 'guard/check', check)).decision, 'allow'),
      );
      await postJson(url, 'guard/result', { ...asked, result: { approved: true } });
      return tookMs;
    };
    lastOf.set(conversation, (lastOf.get(conversation) ?? Promise.resolve()).then(run));
    return lastOf.get(conversation);
  });
}

/** The two kinds of probe alternate, so that both meet the same load. */
function probesOf(url, count, name) {
  return callsOf(url, count, name).flatMap((check) => {
    const span = encodeSpans(trace([call('notify')], { ended: false }).spans);
    return [check, () => timed(() => post(url, span))];
  });
}

async function measure(rules, what) {
  const service = await startService({ rules: { ...RULES, rules } });
  const { url } = service;
  const warmUpSeconds = await cpuDuring([service.child.pid], async () => {
    for (const probe of probesOf(url, PROBES, 'warm')) await probe();
  });
  const spansEveryMs = await halfLoadIntervalMs(service);
  const background = makeLoad(BACKGROUND_RUNS);
  const probes = probesOf(url, PROBES, 'timed');
  // The probes are work too, so they get twice their own time, and the whole is still half of what the service can take.
  const everyMs = spansEveryMs + (2 * 1000 * warmUpSeconds) / background.bodies.length;
  const [waitsMs] = await Promise.all([
    paced(probes, (everyMs * background.bodies.length) / probes.length, (probe) => probe()),
    paced(background.bodies, everyMs, (body) => post(url, body)),
  ]);
  const [checksMs, acksMs] = [0, 1].map((kind) => waitsMs.filter((_, at) => at % 2 === kind));
  const figures = (each) => `p99 ${percentile(each, 0.99).toFixed(1)} ms, median ${median(each).toFixed(1)} ms`;
  const rate = Math.round((1000 * background.spans) / (everyMs * background.bodies.length));
  return {
    what: `p99 of a decision over HTTP ${what}, at half load (the probes and ${rate} spans/s), against acknowledging one span`,
    value: percentile(checksMs, 0.99) / percentile(acksMs, 0.99),
    atMost: 2,
    detail: `${figures(checksMs)}; against ${figures(acksMs)}`,
  };
}

export async function* guardService() {
  const rules = RULES.rules.map(guarded);
  yield await measure(rules, `by ${GUARDING.size} rules`);
  yield await measure([...rules, { ...QUOTA, per: ['args.order_id'] }], 'with a quota for each order too');
  yield await measure([...rules, QUOTA], 'with one quota for all of the traffic too');
}
