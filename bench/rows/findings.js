// Whether a page of findings, with its total, takes longer as findings are added.
import assert from 'node:assert/strict';
import { call, trace } from '../../test/support/spans.js';
import { send } from '../http.js';
import { median, until } from '../measure.js';
import { startService } from '../rig.js';
import { encodeSpans } from '../workload.js';

const TOOLS = ['pay', 'refund', 'mail', 'drop', 'ship'];
const RULES = {
  name: 'bench',
  alert_labels: { vendor: 'args.vendor', tenant: 'args.tenant' },
  rules: [
    { id: 'money', type: 'forbidden_tools', calls: TOOLS.slice(0, 2), severity: 'critical' },
    { id: 'others', type: 'forbidden_tools', calls: TOOLS.slice(2) },
  ],
};
const CALLS_PER_RUN = 10;
const RUNS_PER_REQUEST = 50;
const SPREAD_MS = 6 * 86_400_000;
const ROUNDS = 100;
/** Each of these fills a page in both stores. */
const QUERIES = [
  'findings?status=open',
  'findings?status=open&since=24h',
  'findings?rule=money&tool=pay&version=v1&until=24h',
  'findings?label=tenant:t1&severity=critical&since=72h',
  'findings?label=vendor:v7',
  'findings?status=false_alarm',
  'findings/summary?status=open&since=24h',
];

const get = async (service, query) => (await fetch(`${service.url}/api/v1/${query}`)).json();

/** The findings are spread over six days, and the newest 100 are reviewed. */
async function serviceWith(findings) {
  const service = await startService({ rules: RULES });
  const runs = findings / CALLS_PER_RUN;
  const spansOf = (run) => {
    const args = (step) => ({ vendor: `v${(run * 7 + step) % 100}`, tenant: `t${run % 3}` });
    const calls = Array.from({ length: CALLS_PER_RUN }, (_, step) => call(TOOLS[step % TOOLS.length], args(step)));
    return trace(calls, { conversation: `c${run}`, startMs: (-SPREAD_MS * run) / runs }).spans;
  };
  for (let made = 0; made < runs; made += RUNS_PER_REQUEST) {
    const spans = Array.from({ length: RUNS_PER_REQUEST }, (_, run) => spansOf(made + run)).flat();
    const version = `v${(made / RUNS_PER_REQUEST) % 2}`;
    await send(service.url, { bodies: [encodeSpans(spans, 'protobuf', version)], encoding: 'protobuf' });
  }
  await until('every run to close', () => service.sink.verdicts === runs * RULES.rules.length, 600_000);
  const newest = await get(service, 'findings?limit=100');
  assert.equal(newest.total, findings);
  const body = JSON.stringify({ ids: newest.findings.map(({ id }) => id), status: 'false_alarm', by: 'bench' });
  const headers = { 'content-type': 'application/json' };
  assert.ok((await fetch(`${service.url}/api/v1/findings/review`, { method: 'POST', headers, body })).ok);
  // Or the one that was filled for longer would have the better compiled code.
  await service.restart();
  return service;
}

export async function* findings() {
  const services = [await serviceWith(100_000), await serviceWith(10_000)];
  for (const query of QUERIES) {
    const times = services.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, service] of services.entries()) {
        const beganMs = performance.now();
        const reply = await get(service, query);
        times[at].push(performance.now() - beganMs);
        assert.ok(reply.findings?.length === 50 || reply.rules?.length === 2, JSON.stringify(reply).slice(0, 200));
      }
    }
    const [tenfold, usual] = times.map(median);
    const detail = `${tenfold.toFixed(1)} against ${usual.toFixed(1)} ms`;
    yield { what: `${query}, of 100,000 beside 10,000`, value: tenfold / usual, atMost: 2, detail };
  }
}
