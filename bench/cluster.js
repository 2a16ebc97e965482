// Clusters of one, three and six nodes on three NATS servers, beside one process, all on the same traffic. Linux only.
// `node bench/cluster.js 0.1` runs at a tenth of the size. It exits with 1 if a figure misses its goal.
// Every node reads every commit into its own index, so each further node gains less.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { NATS_SERVER, natsServers } from '../test/support/nats.js';
import { inScratch, openDestination, prepareService } from './faults/harness.js';
import { cpuSeconds, median, sum, until } from './measure.js';
import { agentRun, encodeSpans, makeLoad, RULES } from './workload.js';

const SCALE = Number(process.argv[2] ?? 1);
const PARTITIONS = 16;
const SPANS_PER_RUN = 17;
const HANDOVERS = 3;
const PATIENCE_MS = 600_000;
/** Each poll scrapes every node, which counts as their work. */
const POLL_MS = 1000;

const loadOf = (spans, options) => makeLoad(Math.ceil((SCALE * spans) / SPANS_PER_RUN), options);
const bytesOf = (load) => sum(load.bodies.map((body) => body.length));
const total = async (nodes, ...parts) =>
  sum(await Promise.all(nodes.map(async (node) => (await node.metrics())(...parts))));

const balanced = (nodes) =>
  until('the partitions to be shared', async () => {
    const shares = await Promise.all(nodes.map((node) => total([node], 'trailcheck_partitions')));
    return sum(shares) === PARTITIONS && Math.max(...shares) - Math.min(...shares) <= 1;
  });

/** The CPU seconds of each process, from the first request until every span and verdict has been delivered. */
async function costOf(load, nodes, pids, destination) {
  const [before, bytesBefore] = [pids.map(cpuSeconds), destination.bytes];
  const verdicts = (await total(nodes, 'trailcheck_verdicts_total')) + load.runs.length * RULES.rules.length;
  for (const [i, body] of load.bodies.entries()) await nodes[i % nodes.length].deliver(body);
  await until('the spans', () => destination.bytes - bytesBefore >= bytesOf(load), PATIENCE_MS);
  await until(
    'the verdicts',
    async () => (await total(nodes, 'trailcheck_verdicts_total')) >= verdicts,
    PATIENCE_MS,
    POLL_MS,
  );
  await until(
    'the queues',
    async () => (await total(nodes, 'trailcheck_exporter_queue_items')) === 0,
    PATIENCE_MS,
    POLL_MS,
  );
  return pids.map((pid, i) => cpuSeconds(pid) - before[i]);
}

/** From the signal until a forbidden call in each of many new conversations, and so in every partition, has alerted. */
async function handoverSeconds(victim, signal, others) {
  const runs = Array.from({ length: 64 }, () => agentRun({ calls: 1, tools: ['delete_account'] }));
  const findings = () => total(others, 'trailcheck_findings_total', 'no-deletes');
  const [expected, beganMs] = [(await findings()) + runs.length, performance.now()];
  await victim.stop(signal);
  await others[0].deliver(encodeSpans(runs.flatMap((run) => run.spans)));
  await until('the findings', async () => (await findings()) >= expected, 120_000, 100);
  const seconds = (performance.now() - beganMs) / 1000;
  await victim.start();
  await balanced([victim, ...others]);
  return seconds;
}

/** Runs `measure` on `size` warm nodes with NATS servers of their own, or on one process if that is 0. */
const withNodes = (size, warmUp, measure) =>
  inScratch(async (scratch) => {
    const destination = await openDestination(scratch, (_path, body) => {
      destination.bytes += body.length;
    });
    destination.bytes = 0;
    const servers = size > 0 ? await natsServers(3, scratch.folder) : [];
    for (const server of servers) {
      await server.start();
      scratch.defer(() => server.kill());
    }
    const urls = servers.map((server) => server.url);
    const start = async (_, i) => {
      const folder = join(scratch.folder, `node-${i}`);
      mkdirSync(folder);
      const service = prepareService(
        { ...scratch, folder },
        {
          rules: RULES,
          exporters: [{ ...destination.otlp, signals: ['traces'] }],
          assembly: { settle: '1s' },
          storage: { max_size: '2GiB' },
          cluster: size > 0 ? { servers: urls, partitions: PARTITIONS } : undefined,
        },
      );
      await service.start();
      return service;
    };
    const nodes = await Promise.all(Array.from({ length: size || 1 }, start));
    if (size > 0) await balanced(nodes);

    /** Gives microseconds of CPU for each span. */
    const cost = async (load) => {
      const pids = [...nodes, ...servers].map((each) => each.pid());
      const each = (await costOf(load, nodes, pids, destination)).map((seconds) => (1e6 * seconds) / load.spans);
      const own = each.slice(0, nodes.length);
      return { nodes: sum(own), busiest: Math.max(...own), withNats: sum(each) };
    };
    await cost(warmUp);
    return measure({ nodes, urls, cost });
  });

async function storedSpanBytes(servers) {
  const connection = await connect({ servers });
  const { state } = await (await jetstreamManager(connection)).streams.info('trailcheck_spans');
  await connection.close();
  return state.bytes;
}

function report(name, figure, goal, detail) {
  const verdict = goal === undefined ? '' : `, ${figure <= goal ? 'within' : 'MISSES'} the goal of ${goal}`;
  console.log(`${name}: ${figure.toFixed(2)}${verdict} (${detail})`);
  if (figure > goal) process.exitCode = 1;
}

const compare = (name, micros, baseline, goal) =>
  report(name, micros / baseline, goal, `${micros.toFixed(0)} against ${baseline.toFixed(0)} µs a span`);

const [warmUp, everywhere] = [loadOf(100_000), loadOf(50_000)];
const [rootWarmUp, onRoot] = [loadOf(15_000, { idOnRoot: true }), loadOf(35_000, { idOnRoot: true })];
const costOnRoot = (cost) => cost(rootWarmUp).then(() => cost(onRoot));
console.log(`Node ${process.version}, ${execFileSync(NATS_SERVER, ['--version']).toString().trim()}`);

const alone = await withNodes(0, warmUp, async ({ cost }) => [await cost(everywhere), await costOnRoot(cost)]);
const one = await withNodes(1, warmUp, ({ cost }) => cost(everywhere));
compare('a cluster of one, against one process', one.nodes, alone[0].nodes);

await withNodes(3, warmUp, async ({ nodes, urls, cost }) => {
  const bytesBefore = await storedSpanBytes(urls);
  const three = await cost(everywhere);
  const stored = (await storedSpanBytes(urls)) - bytesBefore;
  const rootOnly = await costOnRoot(cost);
  compare('three nodes, against one process', three.nodes, alone[0].nodes, 3.5);
  compare('  with NATS', three.withNats, alone[0].nodes, 6);
  compare('three nodes with the id only on the root, against one process', rootOnly.nodes, alone[1].nodes, 5);
  compare('  with NATS', rootOnly.withNats, alone[1].nodes);
  compare('the busiest of three nodes, against a cluster of one', three.busiest, one.nodes, 0.65);
  report('span bytes stored, against those sent', stored / bytesOf(everywhere), 1.05, `${stored} bytes`);

  for (const signal of ['SIGTERM', 'SIGKILL']) {
    const times = [];
    for (let i = 0; i < HANDOVERS; i++) times.push(await handoverSeconds(nodes[i], signal, nodes.toSpliced(i, 1)));
    console.log(
      `hand-over after ${signal}: median ${median(times).toFixed(1)} s, most ${Math.max(...times).toFixed(1)} s`,
    );
  }
});

const six = await withNodes(6, warmUp, ({ cost }) => cost(everywhere));
compare('six nodes, against one process', six.nodes, alone[0].nodes);
compare('  with NATS', six.withNats, alone[0].nodes);
compare('the busiest of six nodes, against a cluster of one', six.busiest, one.nodes);
