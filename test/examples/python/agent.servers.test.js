import { expect, it, onTestFinished } from 'vitest';
import { startApp } from '../../instrumentation/app.js';
import { python } from '../../support/python.js';
import { startTestService } from '../../support/service.js';

it('grades the Python example, run with the real SDK', async () => {
  const service = await startTestService({ rules: `${process.cwd()}/examples/quick-start/rules.yaml` });
  onTestFinished(service.stop);
  const { said, exited } = startApp(['examples/python/agent.py'], { OTEL_EXPORTER_OTLP_ENDPOINT: service.url }, python);
  expect((await exited).code, said.stderr).toBe(0);

  expect(await service.reaches('python-1', 'approval-before-refund', 'fail')).toMatchObject({
    output: 'Done.',
    gaps: [],
    steps: [{ effects: [{ action: 'update', target: 'orders/A-1001' }] }, { args: { order_id: 'A-1002', amount: 99 } }],
    verdicts: [{ findings: [{ step: 1 }] }],
  });
});
