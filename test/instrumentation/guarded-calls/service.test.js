// The wrappers on the guard of a real service, which gets their spans too.
import { expect, it, onTestFinished } from 'vitest';
import { createGuard } from '../../../src/guard/index.js';
import { eventually, startTestService } from '../../support/service.js';
import { recordSpans } from '../recorder.js';
import { aiSdk } from './ai-sdk.js';
import { call, RULES, ran, STRANGER } from './office.js';

const spans = recordSpans();

it('makes one step of each call, out of its records and its spans', async () => {
  const service = await startTestService({ rules: RULES });
  onTestFinished(service.stop);
  const ask = aiSdk()(await createGuard({ url: service.url }));
  const payments = [60, 60].map((amount) => call('pay', { amount }));
  await ask('Pay, and mail the receipt', [payments, [call('mail', STRANGER)]], true);
  expect(ran.map(([name]) => name)).toEqual(['pay', 'mail']);

  await service.send(JSON.parse(spans.otlp()));
  await eventually(async () => {
    const { steps, gaps, input, verdicts } = await service.trajectory(spans.all()[0].spanContext().traceId);
    expect([input, gaps]).toEqual(['Pay, and mail the receipt', []]);
    expect(steps.map(({ tool, status, guard }) => `${tool} ${status} ${guard}`).sort()).toEqual([
      'mail ok approved',
      'pay denied blocked',
      'pay ok allowed',
    ]);
    expect(verdicts.flatMap(({ findings }) => findings)).toMatchObject([{ blocked: true }, { approved: true }]);
  });
});
