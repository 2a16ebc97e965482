// One service floods, as fast as it is let, while another agent's forbidden calls are timed to their webhook.
// The quiet figure is mostly the grader's tick, and the others are mostly work, so the ratios grow on a slower machine.
import { fileURLToPath } from 'node:url';
import { call, request, trace } from '../../test/support/spans.js';
import { built } from '../built.js';
import { post } from '../http.js';
import { median, percentile } from '../measure.js';
import { cleanUp, startService } from '../rig.js';
import { RULES } from '../workload.js';
import { alertWaits } from './latency.js';

const { encodeRequest } = await built('src/otlp/encode.js');

const PROBES = 300;
/** This is no divisor of the grader's tick, so the probes meet every part of it. */
const PROBE_EVERY_MS = 37;
const SENDERS = 4;
const ID_PREFIX = 'f100df100df100d0';

/** The flood's runs pass every rule, so the webhook has only the other agent's alerts to deliver. */
const rules = {
  ...RULES,
  rules: [
    ...RULES.rules.filter(({ id }) => id !== 'path' && id !== 'answer'),
    { id: 'results', type: 'no_secrets', in: ['result'] },
    { id: 'slow', type: 'custom', module: fileURLToPath(new URL('slow-rule.js', import.meta.url)) },
  ],
};

const lookup = (options, reason = 'asked') => call('get_order', { order_id: 'A-1', reason }, options);
const largeResult = () => JSON.stringify(Array.from({ length: 300_000 }, (_, i) => ({ id: i, name: `customer ${i}` })));

/** Each gives the calls of one request. Every call is a run of its own. */
const FLOODS = {
  'tiny traces': () => Array.from({ length: 256 }, () => lookup()),
  '12 MB results': () => [lookup({ result: largeResult() })],
  'runs on which a rule takes 10 ms': () => Array.from({ length: 32 }, () => lookup({}, 'slow')),
};

/** Gives a function that makes the request again with new trace ids, which costs far less than to encode it. */
function repeatable(calls) {
  const spans = calls.flatMap((each) =>
    trace([each]).spans.map((span) => ({ ...span, traceId: ID_PREFIX + span.traceId.slice(16) })),
  );
  const template = encodeRequest('traces', request(spans, { 'service.name': 'flood' }));
  const offsets = [];
  while (offsets.length < spans.length) offsets.push(template.indexOf(ID_PREFIX, (offsets.at(-1) ?? -1) + 1, 'hex'));
  let made = 0;
  return () => {
    const body = Buffer.from(template);
    made++;
    for (const offset of offsets) body.writeUInt32BE(made, offset);
    return body;
  };
}

export async function* fairness() {
  for (const [name, makeCalls] of Object.entries(FLOODS)) {
    const calls = makeCalls();
    const nextBody = repeatable(calls);
    const service = await startService({ webhook: true, rules, storage: { max_size: '1GiB' } });
    await alertWaits(service, PROBES / 3, PROBE_EVERY_MS);
    const quietMs = percentile(await alertWaits(service, PROBES, PROBE_EVERY_MS), 0.99);

    let [isFlooding, runs] = [true, 0];
    const sender = async () => {
      for (; isFlooding; runs += calls.length) await post(service.url, nextBody(), 'protobuf', { waitsAsTold: true });
    };
    const beganMs = performance.now();
    // A sender that is still being refused at the end is cut off.
    const flooding = Promise.allSettled(Array.from({ length: SENDERS }, sender));
    const waitsMs = await alertWaits(service, PROBES, PROBE_EVERY_MS);
    const rate = Math.round((1000 * runs) / (performance.now() - beganMs));
    isFlooding = false;
    await cleanUp();
    await flooding;

    const [p99, middle, quiet] = [percentile(waitsMs, 0.99), median(waitsMs), quietMs].map(Math.round);
    yield {
      what: `p99 to another agent's webhook beside a flood of ${name}, against the quiet p99`,
      value: p99 / quiet,
      atMost: 3,
      detail: `${p99} against ${quiet} ms, median ${middle} ms; ${rate} runs/s of the flood were accepted`,
    };
  }
}
