// Needs Python with the packages in test/requirements.txt.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { certificate } from '../../../support/certificate.js';
import { python } from '../../../support/python.js';
import { scratch } from '../../../support/scratch.js';
import { eventually, startTestService } from '../../../support/service.js';

const AGENT = fileURLToPath(new URL('python-agent.py', import.meta.url));
const RULES = {
  rules: [
    { id: 'approval', type: 'only_after', calls: 'issue_refund', after: 'request_approval' },
    { id: 'answer', type: 'output', contains: ['refunded'] },
  ],
};

test.each([
  ['http', 'http'],
  ['grpc', 'http'],
  ['grpc', 'https'],
])('the Python SDK sends gzipped traces, logs and metrics by %s to %s://, and is graded', async (transport, scheme) => {
  const { write } = scratch();
  const { cert, key } = await certificate('trailcheck');
  const tls = scheme === 'https' ? { cert_file: write('cert.pem', cert), key_file: write('key.pem', key) } : undefined;
  const auth = { ingest_token: 'for-ingest' };
  const service = await startTestService({ rules: RULES, auth, receivers: { grpc: { port: 0, tls } } });
  onTestFinished(() => service.stop());

  const { stdout, stderr } = await promisify(execFile)(python, [AGENT, transport], {
    env: {
      PATH: process.env.PATH,
      OTEL_SERVICE_NAME: 'python-shop',
      OTEL_EXPORTER_OTLP_ENDPOINT: transport === 'http' ? service.url : `${scheme}://127.0.0.1:${service.grpcPort}`,
      OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
      OTEL_EXPORTER_OTLP_HEADERS: 'authorization=Bearer%20for-ingest',
      OTEL_EXPORTER_OTLP_CERTIFICATE: tls?.cert_file,
    },
  });
  expect(stderr).not.toMatch(/Failed to export|Transient error/);

  const traceId = stdout.trim();
  await service.reaches(traceId, 'approval', 'fail');
  expect(await service.reaches(traceId, 'answer', 'pass')).toMatchObject({
    service: 'python-shop',
    input: 'Refund my order',
    output: 'It is refunded.',
    steps: [{ tool: 'issue_refund', args: { note: 'café' } }],
  });
  expect(await (await service.get(`/api/v1/trajectories/${traceId}`)).text()).toContain('9007199254740993');
  await eventually(async () =>
    expect(await service.metric('trailcheck_accepted_total', '"metrics"')).toBeGreaterThan(0),
  );
});
