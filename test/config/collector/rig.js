// A real Collector on loopback, run on an example file as it is, with the addresses and the folder in its environment.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished } from 'vitest';
import { decodeRequest } from '../../../src/otlp/decode.js';
import { packagePath } from '../../../src/util/package.js';
import { startApp } from '../../instrumentation/app.js';
import { destination } from '../../src/export/exporters/rig.js';
import { freePorts } from '../../support/ports.js';
import { scratch } from '../../support/scratch.js';
import { clientOf, eventually, startTestService } from '../../support/service.js';
import { call, keyValues } from '../../support/spans.js';
import { COLLECTOR } from './build.js';

const AUTH = { ingest_token: 'ingest-token-for-this-test' };
const LISTENERS = ['HTTP', 'GRPC', 'GRADED', 'QUEUE_1', 'QUEUE_2'].map((name) => `COLLECTOR_${name}`);
const DESTINATIONS = ['TRAILCHECK_URL', 'TRAILCHECK_URL_1', 'TRAILCHECK_URL_2', 'BACKEND_URL'];

export const RULE = 'approval-before-refund';
export const approval = { name: 'trailcheck.approval', attributes: { 'trailcheck.approval.decision': 'approved' } };
export const refund = call('issue_refund');

/** A request with one log record for each of these spans. */
export const logsOf = (spans) => ({
  resourceLogs: [
    {
      resource: { attributes: keyValues({ 'service.name': 'shop' }) },
      scopeLogs: [{ logRecords: spans.map(({ traceId, spanId }) => ({ traceId, spanId, eventName: 'shop.note' })) }],
    },
  ],
});

export const idsOf = (items) => new Set(items.map(({ spanId }) => spanId));

/** The spans or log records of a request in gzipped protobuf, as a Collector sends it. */
function itemsIn(seen) {
  const signal = seen.path.split('/').at(-1);
  seen.items ??= decodeRequest(signal, 'protobuf', gunzipSync(seen.body)).items.map(({ telemetry }) => telemetry);
  return seen.items;
}

/** An OTLP/HTTP server that keeps what it accepts. `answer` is as for `destination`. */
async function otlpServer(answer) {
  const server = await destination(answer);
  const itemsOf = (signal) => server.accepted.filter(({ path }) => path === `/v1/${signal}`).flatMap(itemsIn);
  return Object.assign(server, { spans: () => itemsOf('traces'), logs: () => itemsOf('logs') });
}

/**
 * trailcheck with the quick start's rule and a webhook. `gateway` passes requests on to it, and so shows what it
 * accepted. It takes `gateway.delayMs` for each request, one at a time, and hangs up during an `outage`.
 */
export async function startTrailcheck({ exporters = [], ...settings } = {}) {
  const pager = await destination();
  const service = await startTestService({
    rules: packagePath('examples/quick-start/rules.yaml'),
    auth: AUTH,
    exporters: [{ type: 'webhook', url: pager.url }, ...exporters],
    ...settings,
  });
  onTestFinished(() => service.stop());
  let isDown = false;
  let turn = Promise.resolve();
  const gateway = await otlpServer(async ({ path, headers, body }, response) => {
    turn = turn.then(() => sleep(gateway.delayMs ?? 0));
    await turn;
    const pass = () => fetch(service.url + path, { method: 'POST', headers, body }).catch(() => undefined);
    const reply = isDown ? undefined : await pass();
    if (!reply) return void response.destroy();
    return { status: reply.status, headers: Object.fromEntries(reply.headers), body: await reply.text() };
  });
  async function outage(whileDown) {
    isDown = true;
    await service.restart(whileDown);
    isDown = false;
  }
  const alerts = () =>
    pager.accepted.map(({ body }) => JSON.parse(body)).map(({ status, trajectory_id }) => `${status} ${trajectory_id}`);
  return Object.assign(service, { gateway, alerts, outage });
}

/** `start` takes the URLs that the example sends to, by variable. Each that is not given leads to `backend`. */
export async function collectorOf(example) {
  if (!existsSync(COLLECTOR)) throw new Error('there is no Collector to test with: run `npm run build:collector`');
  const backend = await otlpServer();
  const ports = await freePorts(LISTENERS.length);
  const env = {
    ...Object.fromEntries(LISTENERS.map((name, at) => [name, `127.0.0.1:${ports[at]}`])),
    ...Object.fromEntries(DESTINATIONS.map((name) => [name, backend.url])),
    COLLECTOR_QUEUES: scratch().path,
    TRAILCHECK_INGEST_TOKEN: AUTH.ingest_token,
  };
  const url = `http://${env.COLLECTOR_HTTP}`;
  let app;
  return {
    ...clientOf(() => url),
    url,
    gradedUrl: `http://${env.COLLECTOR_GRADED}`,
    backend,
    /** Each of `settings` is a `key=value` that overrides the file. */
    async start(urls = {}, ...settings) {
      // Its own metrics would take the fixed port 8888.
      const overrides = ['service.telemetry.metrics.level=none', ...settings].map((each) => `--set=${each}`);
      const config = `--config=${packagePath('config/collector', example)}`;
      app = startApp([config, ...overrides], Object.assign(env, urls), COLLECTOR);
      await eventually(() => expect(app.said.stderr).toContain('Everything is ready'));
      expect(app.said.stderr).not.toMatch(/deprecated/i);
    },
    stop(signal) {
      app.child.kill(signal);
      return app.exited;
    },
  };
}
