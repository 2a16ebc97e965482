import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { vi } from 'vitest';
import { worstGrade } from '../../processors/model/verdict.js';
import { loadConfig } from '../../src/loading/config/config.js';
import { startService } from '../../src/service/service.js';

/** Retries `probe` until it stops throwing. */
export const eventually = (probe, timeout = 30_000) => vi.waitFor(probe, { timeout, interval: 25 });

export const gradeOf = (trajectory, rule) =>
  worstGrade(trajectory.verdicts.filter((verdict) => verdict.rule === rule).map((verdict) => verdict.grade));

/** Talks to a service. `urlOf` is asked each time, since a restart changes the port. */
export function clientOf(urlOf, auth = {}) {
  const as = (role) => (auth[`${role}_token`] ? { authorization: `Bearer ${auth[`${role}_token`]}` } : {});
  const client = {
    get: (path) => fetch(urlOf() + path, { headers: as('read') }),
    post: (body, path = '/v1/traces') =>
      fetch(urlOf() + path, {
        method: 'POST',
        headers: {
          'content-type': Buffer.isBuffer(body) ? 'application/x-protobuf' : 'application/json',
          ...as('ingest'),
        },
        body: Buffer.isBuffer(body) ? body : JSON.stringify(body),
      }),
    erase: (id) => fetch(`${urlOf()}/api/v1/trajectories/${id}`, { method: 'DELETE', headers: as('admin') }),
    async findings(query = '') {
      const reply = await client.get(`/api/v1/findings?${query}`);
      if (reply.status !== 200) throw new Error(`findings: status ${reply.status}: ${await reply.text()}`);
      return reply.json();
    },
    review: (ids, status, more, headers) =>
      fetch(`${urlOf()}/api/v1/findings/review`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...as('review'), ...headers },
        body: JSON.stringify({ ids, status, by: 'on-call', ...more }),
      }),
    async send(body, path) {
      const reply = await client.post(body, path);
      const text = await reply.text();
      if (reply.status !== 200) throw new Error(`status ${reply.status}: ${text}`);
    },
    async trajectory(id) {
      const reply = await client.get(`/api/v1/trajectories/${encodeURIComponent(id)}`);
      if (reply.status !== 200) throw new Error(`trajectory ${id}: status ${reply.status}`);
      return reply.json();
    },
    /** Waits until `rule` has `grade`, and gives the trajectory. */
    reaches: (id, rule, grade) =>
      eventually(async () => {
        const trajectory = await client.trajectory(id);
        if (gradeOf(trajectory, rule) !== grade)
          throw new Error(`${rule} is ${gradeOf(trajectory, rule)}, not ${grade}`);
        return trajectory;
      }),
    /** The sum of the series whose name and labels hold all of `parts`. */
    async metric(...parts) {
      const lines = (await (await client.get('/metrics')).text()).split('\n');
      const series = lines.filter((line) => !line.startsWith('#') && parts.every((part) => line.includes(part)));
      return series.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    },
  };
  return client;
}

/** Writes a config with free ports and a short `settle` to a new folder. `rules` is a rule set or a path, or a list of them. */
export function writeConfig({ rules = [], ...settings }) {
  const folder = mkdtempSync(join(tmpdir(), 'trailcheck-test-'));
  const write = (name, value) => {
    writeFileSync(join(folder, name), JSON.stringify(value));
    return join(folder, name);
  };
  const ruleFiles = [rules]
    .flat()
    .map((set, i) => (typeof set === 'string' ? set : write(`rules-${i}.json`, { name: 'test', ...set })));
  const configFile = write('config.json', {
    ...settings,
    rules: ruleFiles,
    receivers: { http: { port: 0 }, grpc: { port: 0 }, ...settings.receivers },
    assembly: { settle: '200ms', ...settings.assembly },
    storage: { path: 'store', ...settings.storage },
  });
  const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  return { folder, configFile, ruleFiles, storePath: join(folder, 'store'), remove };
}

/** The real service, in this process. `stop` also removes its folder; `restart` keeps it. */
export async function startTestService(settings = {}) {
  const { remove, ...files } = writeConfig(settings);
  const logged = [];
  const log = pino({ level: 'info' }, { write: (line) => logged.push(JSON.parse(line)) });
  const start = () => startService(loadConfig(files.configFile), log);
  let running = await start();
  return {
    ...files,
    ...clientOf(() => running.url, settings.auth),
    logged,
    get url() {
      return running.url;
    },
    get grpcPort() {
      return running.grpcPort;
    },
    reload: () => running.reload(),
    async restart(whileDown) {
      await running.stop();
      await whileDown?.();
      running = await start();
    },
    async stop() {
      await running.stop();
      remove();
    },
  };
}
