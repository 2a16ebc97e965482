// Faults of every kind at seeded moments, under heavy traffic, with a ledger of what was sent and what came out.
// The full run takes about 40 minutes. Bits are flipped only while the service is down.
import { hash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { cli } from '../../test/support/cli.js';
import { trace } from '../../test/support/spans.js';
import { until } from '../measure.js';
import { encodeSpans } from '../workload.js';
import { inScratch, MiB, mountSmallDisk, openDestination, PLANS, prepareService, seeded } from './harness.js';

const RUNS_PER_BATCH = 25;
/** A lost index costs a replay of the whole journal, so the run moves to a new store after this many faults. */
const FAULTS_PER_STORE = 50;
const HEADER_BYTES = 28;

const pick = (random, list) => list[Math.floor(random() * list.length)];
const contentOf = ({ traceId, name, attributes }) => hash('sha1', JSON.stringify([traceId, name, attributes]));

/** Each batch of runs is shuffled and cut in two requests, so that a refund often arrives before its approval. */
async function send({ service, sent, spansPerSecond }, random, stop) {
  while (!stop.aborted) {
    const runs = Array.from({ length: RUNS_PER_BATCH }, () => {
      const { steps, breaks } = pick(random, PLANS);
      const conversation = random() < 0.5 ? `chat-${sent.runs++}` : undefined;
      return { breaks, ...trace(steps, { conversation, idOnRoot: random() < 0.5 }) };
    });
    const spans = runs.flatMap((run) => run.spans.map((span) => [random(), span])).sort(([a], [b]) => a - b);
    const paced = sleep((1000 * spans.length) / spansPerSecond);
    for (const part of [spans.splice(0, spans.length / 2), spans].map((half) => half.map(([, span]) => span))) {
      const body = encodeSpans(part);
      sent.requests.set(hash('sha1', body), part);
      await service.deliver(body);
      for (const span of part) sent.spans.set(span.spanId, contentOf(span));
    }
    for (const { breaks, traceId } of runs) for (const rule of breaks) sent.violations.add(`firing ${rule} ${traceId}`);
    await paced;
  }
}

/** Flips one bit of a record that is sound, in its header a fifth of the time, and notes which request that was. */
function flipBit({ storePath, sent, damaged }, random) {
  const folder = join(storePath, 'journal');
  const file = pick(random, readdirSync(folder));
  const bytes = readFileSync(join(folder, file));
  const records = [];
  for (let offset = 0; offset + HEADER_BYTES < bytes.length; ) {
    const known = damaged.find((each) => each.file === file && each.offset === offset);
    const length = known?.length ?? HEADER_BYTES + bytes.readUInt32LE(offset);
    const spans = sent.requests.get(hash('sha1', bytes.subarray(offset + HEADER_BYTES, offset + length)));
    if (spans && !known) records.push({ file, offset, length, spans });
    offset += length;
  }
  // Half of the flips go for the newest requests, which are the ones that may not be graded or forwarded yet.
  const record = pick(random, random() < 0.5 ? records.slice(-3) : records);
  if (!record) return false;
  bytes[record.offset + Math.floor(random() * (random() < 0.2 ? HEADER_BYTES : record.length))] ^= 1 << (random() * 8);
  writeFileSync(join(folder, file), bytes, { flag: 'r+' });
  damaged.push(record);
  return true;
}

async function restart(world, whileDown = () => true) {
  const { service } = world;
  if (!service.isAlive()) world.exits.push(service.log().slice(-500));
  await service.stop('SIGKILL');
  world.logs.push(service.log());
  const happened = whileDown();
  service.launch();
  // Some of the next faults land in the start-up.
  if (world.random() < 0.85) await until('the service to start', () => service.url() || !service.isAlive());
  else await sleep(1000 * world.random());
  return happened;
}

/** Each gives false if there was nothing for it to happen to. */
const FAULTS = {
  kills: (world) => restart(world),
  flipped_bits: (world) => restart(world, () => flipBit(world, world.random)),
  lost_indexes: (world) =>
    restart(world, () => {
      for (const end of ['', '-wal', '-shm']) rmSync(join(world.storePath, `index.db${end}`), { force: true });
    }),
  async pauses({ service, random, settleMs }) {
    process.kill(service.pid(), 'SIGSTOP');
    await sleep(1.5 * settleMs * random());
    process.kill(service.pid(), 'SIGCONT');
  },
  clock_steps: ({ clockFile, random }) => writeFileSync(clockFile, `${Math.round(7_200_000 * (random() - 0.5))}`),
  async full_disks({ service, disk, random }) {
    await until('the service to start', () => service.url() || !service.isAlive());
    await disk.fill();
    await sleep(300 + 1000 * random());
    disk.free();
  },
  outages({ destination, random, stopping }) {
    destination.outage = pick(random, ['refusing', 'hanging up']);
    const end = () => Object.assign(destination, { outage: null });
    sleep(4000 * random(), null, { signal: stopping.signal }).then(end, end);
  },
};

async function runOneStore(scratch, { seed, faults, spansPerSecond, settleMs }, add) {
  const got = { spans: new Map(), alerts: new Set() };
  const destination = await openDestination(scratch, (path, body) => {
    const json = JSON.parse(body);
    if (path === '/hook') {
      const alert = `${json.status} ${json.verdict.rule} ${json.finding.trace_id}`;
      add('repeated_alerts', Number(got.alerts.has(alert)));
      got.alerts.add(alert);
    }
    const spans = (json.resourceSpans ?? []).flatMap((each) => each.scopeSpans).flatMap((each) => each.spans);
    for (const span of spans.filter(({ name }) => !name.startsWith('trailcheck.'))) {
      add('repeated_spans', Number(got.spans.has(span.spanId)));
      got.spans.set(span.spanId, (got.spans.get(span.spanId) ?? new Set()).add(contentOf(span)));
    }
  });
  const disk = mountSmallDisk(scratch, 256 * MiB);
  const [storePath, clockFile] = [join(disk.path, 'store'), join(scratch.folder, 'clock')];
  writeFileSync(clockFile, '0');
  const service = prepareService(scratch, {
    assembly: { settle: `${settleMs}ms`, idle: `${4 * settleMs}ms` },
    storage: { path: storePath },
    exporters: [{ ...destination.otlp, encoding: 'json' }, destination.webhook],
    env: { CLOCK_OFFSET_FILE: clockFile, NODE_OPTIONS: `--import ${new URL('stepped-clock.js', import.meta.url)}` },
  });
  const sent = { runs: 0, requests: new Map(), spans: new Map(), violations: new Set() };
  const [random, stopping] = [seeded(seed), new AbortController()];
  const world = { service, destination, disk, storePath, clockFile, random, stopping, sent, spansPerSecond, settleMs };
  Object.assign(world, { damaged: [], logs: [], exits: [] });
  scratch.defer(() => stopping.abort());

  await service.start();
  const sending = send(world, seeded(seed + 1), stopping.signal);
  for (let done = 0; done < faults; ) {
    await sleep(1000 * random());
    const kind = pick(random, Object.keys(FAULTS));
    if ((await FAULTS[kind](world)) === false) continue;
    add(kind, 1);
    done++;
  }
  stopping.abort();
  await sending;
  await until('the service to start', () => service.url() || !service.isAlive());
  await service.drained();
  await service.stop('SIGTERM');
  world.logs.push(service.log());
  const check = JSON.parse((await cli(['store', 'check', '--config', service.configFile, '-f', 'json'])).stdout);
  audit(world, got, check, add);
}

function audit({ sent, damaged, logs, exits }, got, check, add) {
  const excused = damaged.flatMap(({ spans }) => spans);
  const [excusedSpans, excusedTraces] = ['spanId', 'traceId'].map((id) => new Set(excused.map((span) => span[id])));
  const logged = logs
    .flatMap((log) => log.match(/^.*"lost stored requests.*$/gm) ?? [])
    .map((line) => JSON.parse(line));
  const isIn = (reports) => (record) =>
    reports.some(
      ({ file, offset, bytes }) => file === record.file && offset <= record.offset && record.offset < offset + bytes,
    );
  const lost = [...sent.spans.keys()].filter((id) => !got.spans.has(id));
  const missed = [...sent.violations].filter((violation) => !got.alerts.has(violation));
  const counts = {
    acknowledged_spans: sent.spans.size,
    violations: sent.violations.size,
    spans_lost_to_damage: lost.filter((id) => excusedSpans.has(id)),
    violations_missed_in_damaged_runs: missed.filter((each) => excusedTraces.has(each.slice(-32))),
    other_spans_lost: lost.filter((id) => !excusedSpans.has(id)),
    other_violations_missed: missed.filter((each) => !excusedTraces.has(each.slice(-32))),
    spans_forwarded_changed: [...got.spans].filter(([id, forms]) => forms.size > 1 || !forms.has(sent.spans.get(id))),
    alerts_invented: [...got.alerts].filter((alert) => !sent.violations.has(alert)),
    damage_not_logged: damaged.filter((record) => !isIn(logged)(record)),
    damage_not_found_by_check: damaged.filter((record) => !isIn(check.damage)(record)),
    exits,
  };
  for (const [name, found] of Object.entries(counts)) add(name, found.length ?? found);
  for (const log of exits) console.error(log);
  for (const alert of counts.alerts_invented) {
    console.error(`invented, in a run that was ${excusedTraces.has(alert.slice(-32)) ? '' : 'not '}damaged: ${alert}`);
  }
}

export async function mixed({ seed = 1, faults = 1000, rate: spansPerSecond = 2000, settle: settleMs = 2000 }) {
  const figures = {};
  const add = (name, count) => {
    figures[name] = (figures[name] ?? 0) + count;
  };
  // If this process stalls for longer than `settle`, an approval really is late, and the run proves nothing.
  const stalls = monitorEventLoopDelay();
  stalls.enable();
  for (let done = 0; done < faults; done += FAULTS_PER_STORE) {
    const options = {
      seed: seed * 1_000_003 + done,
      faults: Math.min(FAULTS_PER_STORE, faults - done),
      spansPerSecond,
      settleMs,
    };
    await inScratch((scratch) => runOneStore(scratch, options, add));
    figures.longest_sender_stall_ms = Math.round(stalls.max / 1e6);
    console.error(JSON.stringify(figures));
  }
  stalls.disable();
  return {
    figures,
    checks: {
      'every span outside a damaged request was forwarded':
        figures.acknowledged_spans > 0 && figures.other_spans_lost === 0,
      'no span was forwarded changed': figures.spans_forwarded_changed === 0,
      'every violation in an undamaged run alerted': figures.violations > 0 && figures.other_violations_missed === 0,
      'no alert was invented or retracted': figures.alerts_invented === 0,
      'every damaged request was logged, and found by store check':
        figures.damage_not_logged + figures.damage_not_found_by_check === 0,
      'the service never exited by itself': figures.exits === 0,
    },
  };
}
