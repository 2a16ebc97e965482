// The live grader on a real catalog, with the test in charge of the time.
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { WriteBehind } from '../../src/backends/embedded/write-behind.js';
import { Catalog } from '../../src/backends/storage/catalog.js';
import { Database } from '../../src/backends/storage/database.js';
import { partitionStore } from '../../src/backends/storage/partition-store.js';
import { StoredArchive } from '../../src/backends/storage/stored-archive.js';
import { loadConfig } from '../../src/loading/config/config.js';
import { loadGrader } from '../../src/loading/rules/load.js';
import { decodeJsonRequest, decodeRequest } from '../../src/otlp/decode.js';
import { LiveGuard } from '../../src/pipeline/guard/live-guard.js';
import { LiveGrader } from '../../src/pipeline/live/live-grader.js';
import { manualClock } from './clock.js';
import { scratch } from './scratch.js';
import { request } from './spans.js';

export const WAITS = { settleMs: 10_000, idleMs: 300_000, conversationIdleMs: 1_800_000 };

export const crashLogOf = (standingOf = () => {}, watched = []) => ({
  standing: (key) => standingOf(key) ?? 'clear',
  during(_activity, key, job) {
    watched.push(key);
    return job();
  },
});

export async function openRig(ruleSet, overrides = {}) {
  const folder = scratch();
  const rulesFile = folder.write('rules.json', { name: 'test', ...ruleSet });
  const grader = await loadGrader({ ruleFiles: [rulesFile] });
  const catalog = new Catalog(Database.open(`${folder.path}/store`));
  const settings = { ...loadConfig().assembly, ...WAITS, ...overrides };
  const batches = [];
  const requests = {
    open: (at) => ({ read: (offset, length) => batches[at].body.subarray(offset, offset + length) }),
    sinceMs: () => rig.storedSinceMs,
  };
  const sent = { alerts: [], evaluations: [], events: [], blindSpots: [], late: 0, duplicates: 0, setAside: 0 };
  const clock = manualClock();
  const partition = { watermarkMs: (nowMs) => nowMs };
  const store = partitionStore(catalog, partition, requests, async (changes) => {
    rig.beforeWrite?.(changes);
    catalog.apply(0, changes, () => {});
    sent.alerts.push(...changes.alerts);
    sent.evaluations.push(...changes.evaluations);
  });
  const counters = {
    published: (events) => sent.events.push(...events),
    late: () => sent.late++,
    duplicate: () => sent.duplicates++,
    setAside: () => sent.setAside++,
    blindSpot: (spot) => sent.blindSpots.push(spot),
  };
  const log = pino({ level: 'silent' });
  const watched = [];
  const context = {
    settings,
    clock,
    counters,
    log,
    crashLog: crashLogOf((key) => rig.standings.get(key), watched),
    wallMs: clock.nowMs,
    grader: () => rig.grader,
    refusedMs: () => rig.refusedMs,
    judgementsIn: (key) => catalog.findings.judgementsIn(key),
  };
  let live;
  let failure;
  const add = (position, more) =>
    live.add({ position, receivedMs: clock.nowMs(), batch: batches[position], onProcessed() {}, ...more });
  const records = {
    checkWritable() {},
    async append(body, onStored) {
      await rig.beforeRecord?.();
      const position = batches.push(decodeRequest('traces', 'protobuf', body)) - 1;
      onStored(position);
      void add(position, { isGuardRecord: true });
    },
  };

  const rig = {
    sent,
    rulesFile,
    grader,
    refusedMs: 0,
    storedSinceMs: 0,
    /** What the crash log says of each conversation, by key. */
    standings: new Map(),
    /** The key of each job that a crash would have been counted against. */
    watched,
    clock,
    isHeavy: false,
    archive: new StoredArchive(catalog, requests, settings),
    live: () => live,
    catalog,
    batches,
    memoryBytes: () => live.memoryBytes,
    /** Makes grading take time. `costMs` is given each trajectory that is graded. */
    slowDown(costMs) {
      const grade = (run) => {
        clock.workedMs += costMs(run);
        return grader.grade(run);
      };
      rig.grader = { ...grader, grade };
    },
    alerted: () => sent.alerts.map((alert) => `${alert.status} ${alert.verdict.rule}`),
    verdict: async (id, rule) => (await rig.archive.get(id))?.verdicts.findLast((verdict) => verdict.rule === rule),
    /** Once this resolves, the spans are in their conversations. They are not graded until the next tick. */
    add: (spans, service = 'shop') => rig.addRequest(request(spans, { 'service.name': service })),
    addRequest: (body) => rig.addBatch(decodeJsonRequest(body.resourceLogs ? 'logs' : 'traces', body)),
    addBatch: (batch) => add(batches.push(batch) - 1),
    async send(spans) {
      await rig.add(spans);
      await rig.wait(0);
    },
    /** Moves the clock on by `ms`, and runs one tick and one round of the backend's maintenance. */
    async wait(ms) {
      clock.advance(ms);
      if (rig.isHeavy) rig.writeBehind.countTraffic(1000);
      await clock.tick();
      if (failure) throw failure;
      await rig.writeBehind.flushOverdue();
    },
    /** Changes the catalog as a backend does: while grading waits, and with nothing in memory. */
    exclusively: (job) => live.exclusively(Infinity, () => rig.writeBehind.flush().then(job)),
    erase: (keys) =>
      rig.exclusively(() =>
        catalog.database.transaction(() => {
          for (const key of keys) catalog.remove(key);
        }),
      ),
    /** Loses all that is not written, and starts again after `downMs`. */
    async crash(downMs = 0) {
      live?.halt();
      failure = undefined;
      clock.advance(downMs);
      rig.writeBehind = new WriteBehind(store, catalog, context, () => rig.isWatched);
      live = new LiveGrader(rig.writeBehind, context, (error) => {
        failure = error;
      });
      rig.guard = new LiveGuard(live, context, records);
      for (let position = catalog.position(0) + 1; position < batches.length; position++) await add(position);
      live.start();
      await rig.wait(50);
    },
  };
  onTestFinished(() => {
    live.halt();
    catalog.database.close();
  });
  await rig.crash();
  return rig;
}
