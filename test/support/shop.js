import { onTestFinished } from 'vitest';
import { startTestService } from './service.js';
import { openSink } from './sink.js';
import { call, request, trace } from './spans.js';

export const SHOP = {
  rules: [
    { id: 'approval', type: 'only_after', severity: 'critical', calls: 'refund', after: 'approve' },
    { id: 'no-drop', type: 'forbidden_tools', calls: 'drop' },
  ],
};

/** A service with a backend and a webhook, stopped after the test. */
export async function openShop(settings = {}) {
  const sink = await openSink();
  const service = await startTestService({ rules: SHOP, exporters: [sink.otlp, sink.webhook], ...settings });
  onTestFinished(() => service.stop());
  const alerted = () => sink.alerts().map((alert) => `${alert.status} ${alert.verdict.rule}`);
  return { service, sink, alerted };
}

/** Sends a sound run that takes about this much room in the store, and gives its trace id once it is graded. */
export async function takeUpRoom(service, bytes = 800_000) {
  const { traceId, spans } = trace([call('lookup', {}, { attributes: { padding: 'x'.repeat(bytes) } })]);
  await service.send(request(spans));
  await service.reaches(traceId, 'no-drop', 'pass');
  return traceId;
}
