import { execFileSync } from 'node:child_process';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { NodeSDK, tracing } from '@opentelemetry/sdk-node';
import { expect, onTestFinished, test } from 'vitest';
import { recordApproval, run, tool } from '../../instrumentation/index.js';
import { packagePath } from '../../src/util/package.js';
import { destination } from '../src/export/exporters/rig.js';
import { eventually, startTestService } from '../support/service.js';
import { request, trace, turn } from '../support/spans.js';
import { example, startAlertmanager, startPrometheus } from './prometheus-stack.js';

const AUTH = { ingest_token: 'ingest-token-for-this-test', read_token: 'read-token-for-this-test' };
const RULES = {
  name: 'refunds',
  rules: [
    {
      id: 'approval',
      type: 'requires_approval',
      calls: 'issue_refund',
      severity: 'critical',
      labels: { 'on-call.team': 'payments' },
    },
  ],
};

const output = (program, args, input) => execFileSync(program, args, { cwd: packagePath('config'), input }).toString();

async function startStack() {
  const receiver = await destination();
  const alertmanager = await startAlertmanager(receiver.url);
  const service = await startTestService({
    rules: RULES,
    auth: AUTH,
    exporters: [{ type: 'alertmanager', url: `http://${alertmanager.address}`, resend_interval: '500ms' }],
  });
  onTestFinished(() => service.stop());
  const prometheus = await startPrometheus({
    target: new URL(service.url).host,
    readToken: AUTH.read_token,
    alertmanager: alertmanager.address,
  });
  await eventually(async () => expect(await prometheus.query('trailcheck_findings_total == 0')).toHaveLength(1));
  /** The latest that the pager was told of the alert with this name. */
  const paged = (name) =>
    receiver.accepted
      .filter(({ path }) => path === '/pager')
      .flatMap(({ body }) => JSON.parse(body).alerts)
      .findLast(({ labels }) => labels.alertname === name);
  return { alertmanager, service, prometheus, paged };
}

/** Runs an agent that is approved and then refunds, and holds the approval's span back. Gives the function that sends it. */
async function refundWithLateApproval(service) {
  const headers = { authorization: `Bearer ${AUTH.ingest_token}` };
  const ended = new tracing.InMemorySpanExporter();
  const send = (isWanted) =>
    new Promise((resolve) =>
      new OTLPTraceExporter({ url: `${service.url}/v1/traces`, headers }).export(
        ended.getFinishedSpans().filter(isWanted),
        resolve,
      ),
    );
  const sdk = new NodeSDK({
    resource: resourceFromAttributes({ 'service.name': 'shop' }),
    autoDetectResources: false,
    spanProcessors: [new tracing.SimpleSpanProcessor(ended)],
    metricReaders: [],
    logRecordProcessors: [],
  });
  sdk.start();
  onTestFinished(() => sdk.shutdown());
  const issueRefund = tool('issue_refund', async () => ({ refunded: true }));
  await run({ agent: 'support', conversation: 'c1', input: 'Refund order A-7' }, async () => {
    recordApproval({ decision: 'approved', tool: 'issue_refund' });
    await issueRefund({ order_id: 'A-7' });
    return 'Done.';
  });
  await send(({ name }) => name !== 'trailcheck.approval');
  return () => send(({ name }) => name === 'trailcheck.approval');
}

test('promtool and amtool accept the examples, and the alert rules pass their unit tests', () => {
  expect(output('promtool', ['check', 'config', 'prometheus/prometheus.yaml'])).toContain('SUCCESS');
  expect(output('promtool', ['test', 'rules', 'prometheus/alerts.test.yaml'])).toContain('SUCCESS');
  expect(output('amtool', ['check-config', 'alertmanager/alertmanager.yaml'])).toContain('SUCCESS');
});

test("a violation reaches Alertmanager's receiver by both routes, and its retraction resolves it", async () => {
  const { alertmanager, service, paged } = await startStack();
  const sendApproval = await refundWithLateApproval(service);

  await eventually(() => expect(paged('TrailcheckFinding')?.status).toBe('firing'));
  const direct = paged('TrailcheckFinding');
  expect(direct.labels).toMatchObject({ rule: 'approval', service: 'shop', on_call_team: 'payments' });
  expect(direct.annotations).toMatchObject({
    trajectory_id: 'c1',
    description: expect.stringContaining('issue_refund'),
  });
  expect(direct.generatorURL).toContain(direct.annotations.trace_id);
  await eventually(() =>
    expect(paged('TrailcheckCriticalFinding')).toMatchObject({ status: 'firing', labels: { rule: 'approval' } }),
  );

  // Alertmanager forgets its alerts when it restarts; trailcheck must not.
  await service.restart(() => alertmanager.restart());
  await eventually(async () =>
    expect((await alertmanager.alerts()).map(({ fingerprint }) => fingerprint)).toContain(direct.fingerprint),
  );
  await sendApproval();
  await eventually(() =>
    expect(paged('TrailcheckFinding')).toMatchObject({ status: 'resolved', fingerprint: direct.fingerprint }),
  );
}, 120_000);

test('every dashboard query finds data, and so does every metric that an alert rule names', async () => {
  const { service, prometheus } = await startStack();
  const approval = { name: 'trailcheck.approval', attributes: { 'trailcheck.approval.decision': 'approved' } };
  const usage = { 'gen_ai.usage.input_tokens': 500, 'gen_ai.usage.output_tokens': 50 };
  // A rate needs a series that rose between two scrapes, so the same things happen twice.
  for (const round of [1, 2]) {
    const { traceId, spans } = trace([approval, turn([], usage), 'issue_refund']);
    await service.send(request(spans.slice(1)));
    await eventually(async () => expect(await service.metric('trailcheck_verdicts_total')).toBe(round));
    await service.send(request(spans.slice(0, 1)));
    await service.reaches(traceId, 'approval', 'pass');
    await service.send({ conversation: 'guarded', call_id: `${round}`, tool: 'lookup' }, '/api/v1/guard/check');
    const revised = `sum(trailcheck_verdict_revisions_total{to="pass"}) == ${round}`;
    await eventually(async () => expect(await prometheus.query(revised)).toHaveLength(1));
  }

  const variables = { $mode: 'active', $service: '.*', $__range: '5m', $__rate_interval: '5m' };
  const queries = example('grafana/dashboard.json').panels.flatMap(({ targets = [] }) => targets);
  expect(queries.length).toBeGreaterThan(20);
  for (const { expr } of queries) {
    const found = await prometheus.query(expr.replace(/\$\w+/g, (name) => variables[name]));
    expect(
      found.filter(({ value }) => Number.isFinite(Number(value[1]))),
      expr,
    ).not.toEqual([]);
  }
  const rules = example('prometheus/alerts.yaml').groups.flatMap((group) => group.rules);
  for (const name of rules.flatMap(({ expr }) => expr.match(/trailcheck_\w+/g) ?? [])) {
    expect(await prometheus.query(name), name).not.toEqual([]);
  }
  // It exits with an error at any breach of Prometheus's naming conventions.
  expect(output('promtool', ['check', 'metrics'], await (await service.get('/metrics')).text())).toBe('');
}, 120_000);
