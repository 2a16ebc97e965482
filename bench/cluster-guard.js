// How long the guard takes to decide on three idle nodes with three NATS servers, beside one process.
// `node bench/cluster-guard.js 0.1` runs at a tenth of the size.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { GUARDED } from '../test/support/guarded.js';
import { NATS_SERVER, natsServers } from '../test/support/nats.js';
import { inScratch, prepareService } from './faults/harness.js';
import { median, percentile, until } from './measure.js';

const CHECKS = Math.ceil(300 * Number(process.argv[2] ?? 1));
const PARTITIONS = 3;
const AT_ONCE = 8;
const CALLS = {
  'no rule selects it': { tool: 'lookup', args: {} },
  'a rule on its conversation': { tool: 'update', args: { order: 1 } },
  'a quota': { tool: 'pay', args: { vendor: 'v', amount: 0.001 } },
};
let made = 0;

/** Gives the milliseconds of one check, in a new conversation, on the next node. */
async function timeOf(nodes, call) {
  const body = JSON.stringify({ conversation: `c${made++}`, call_id: 'call', ...call });
  const [url, beganMs] = [`${nodes[made % nodes.length].url()}/api/v1/guard/check`, performance.now()];
  const reply = await fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body });
  const answer = await reply.json();
  if (answer.decision !== 'allow') throw new Error(`a check was not allowed: ${JSON.stringify(answer)}`);
  return performance.now() - beganMs;
}

async function timesOf(nodes, call, count) {
  const times = [];
  while (times.length < count) times.push(await timeOf(nodes, call));
  return times;
}

console.log(`Node ${process.version}, ${execFileSync(NATS_SERVER, ['--version']).toString().trim()}`);
for (const size of [1, 3]) {
  await inScratch(async (scratch) => {
    const servers = size > 1 ? await natsServers(3, scratch.folder) : [];
    for (const server of servers) {
      await server.start();
      scratch.defer(() => server.kill());
    }
    const cluster = size > 1 ? { servers: servers.map(({ url }) => url), partitions: PARTITIONS } : undefined;
    const nodes = Array.from({ length: size }, (_, i) => {
      const folder = join(scratch.folder, `node-${i}`);
      mkdirSync(folder);
      return prepareService({ ...scratch, folder }, { rules: GUARDED, storage: { max_size: '1GiB' }, cluster });
    });
    await Promise.all(nodes.map((node) => node.start()));
    const shareOf = async (node) => (await node.metrics())('trailcheck_partitions');
    await until('a partition each', async () => (await Promise.all(nodes.map(shareOf))).every((share) => share === 1));
    await timesOf(nodes, CALLS['a quota'], CHECKS);

    console.log(size > 1 ? 'three nodes' : 'one process');
    for (const [name, call] of Object.entries(CALLS)) {
      const times = await timesOf(nodes, call, CHECKS);
      console.log(`  ${name}: median ${median(times).toFixed(1)} ms, p99 ${percentile(times, 0.99).toFixed(1)} ms`);
    }
    const beganMs = performance.now();
    const callers = Array.from({ length: AT_ONCE }, () => timesOf(nodes, CALLS['a quota'], CHECKS / AT_ONCE));
    const rate = (await Promise.all(callers)).flat().length / ((performance.now() - beganMs) / 1000);
    console.log(`  one quota group, ${AT_ONCE} callers: ${rate.toFixed(0)} checks a second`);
  });
}
