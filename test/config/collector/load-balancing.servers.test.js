import { trace as api } from '@opentelemetry/api';
import { NodeSDK, tracing } from '@opentelemetry/sdk-node';
import { afterAll, expect, test } from 'vitest';
import { idGenerator, inConversation } from '../../../examples/load-balancing/trace-ids.js';
import { startApp } from '../../instrumentation/app.js';
import { python } from '../../support/python.js';
import { eventually } from '../../support/service.js';
import { request, trace } from '../../support/spans.js';
import { approval, collectorOf, idsOf, logsOf, RULE, refund, startTrailcheck } from './rig.js';

const IDS = Array.from({ length: 30 }, (_, at) => `conversation-é-${at}`);
const KEYS = ['gen_ai.conversation.id', 'session.id', 'langsmith.metadata.thread_id'];

const sdk = new NodeSDK({
  idGenerator,
  spanProcessors: [new tracing.NoopSpanProcessor()],
  autoDetectResources: false,
  metricReaders: [],
  logRecordProcessors: [],
});
sdk.start();
afterAll(() => sdk.shutdown());
const tracer = api.getTracer('test');

/** The id of a turn's trace, when it starts while an HTTP request is being served. */
const traceIdInNode = (conversation) =>
  tracer.startActiveSpan('POST /chat', () =>
    inConversation(conversation, () => tracer.startSpan('turn').spanContext().traceId),
  );

async function traceIdsInPython(conversations) {
  const program = `
import sys
from opentelemetry.sdk.trace import TracerProvider
from trace_ids import ConversationIdGenerator, in_conversation
tracer = TracerProvider(id_generator=ConversationIdGenerator()).get_tracer("test")
for conversation in sys.argv[1:]:
    with tracer.start_as_current_span("POST /chat"), in_conversation(conversation):
        print(f"{tracer.start_span('turn').get_span_context().trace_id:032x}")`;
  const app = startApp(['-B', '-c', program, ...conversations], { PYTHONPATH: 'examples/load-balancing' }, python);
  expect((await app.exited).code, app.said.stderr).toBe(0);
  return app.said.stdout.trim().split('\n');
}

/** The spans of one turn. Only its root has the conversation id, under one of the keys that frameworks use. */
function turnOf(step, at, traceId, startMs = 0) {
  const { spans } = trace([step], { attributes: { [KEYS[at % KEYS.length]]: IDS[at] }, startMs });
  return traceId ? spans.map((span) => ({ ...span, traceId })) : spans;
}

async function startBalanced() {
  const collector = await collectorOf('load-balancing.yaml');
  const settings = { assembly: { settle: '3s' } };
  const processes = [await startTrailcheck(settings), await startTrailcheck(settings)];
  await collector.start({ TRAILCHECK_URL_1: processes[0].gateway.url, TRAILCHECK_URL_2: processes[1].gateway.url });
  return { collector, processes };
}

/** Each span goes in a request of its own, so that the balancer never sees two of one trace together. */
async function sendApart(collector, spans) {
  for (const span of spans) await collector.send(request([span]));
  await collector.send(logsOf(spans), '/v1/logs');
}

const passesIn = (process) => process.metric('trailcheck_verdicts_total', RULE, 'grade="pass"');

test('keeps each conversation whole in one process, while another is down and the Collector is killed', async () => {
  const { collector, processes } = await startBalanced();
  const [up, down] = processes;
  // A service in Python records the approval in one turn, and one in Node refunds in the next. The first has no approval.
  const approvals = (await traceIdsInPython(IDS)).map((id, at) => turnOf(at === 0 ? 'lookup' : approval, at, id));
  const spans = [...approvals, ...IDS.map((id, at) => turnOf(refund, at, traceIdInNode(id), 5000))].flat();

  await down.outage(async () => {
    await sendApart(collector, spans);
    await eventually(async () => expect(await passesIn(up)).toBeGreaterThan(0));
    await collector.stop('SIGKILL');
    await collector.start();
  });

  await eventually(async () => expect((await passesIn(up)) + (await passesIn(down))).toBe(IDS.length - 1));
  await eventually(() => expect(processes.flatMap(({ alerts }) => alerts())).toEqual([`firing ${IDS[0]}`]));
  expect(await passesIn(down)).toBeGreaterThan(0);
  const shares = processes.map(({ gateway }) => idsOf(gateway.spans()));
  expect(shares.flatMap((share) => [...share]).sort()).toEqual([...idsOf(spans)].sort());
  await eventually(() => expect(processes.map(({ gateway }) => idsOf(gateway.logs()))).toEqual(shares));
});

test('sends all the traces with ordinary ids to one process, where they are graded as if it were the only one', async () => {
  const { collector, processes } = await startBalanced();
  const spans = IDS.flatMap((_, at) => [...turnOf(approval, at), ...turnOf(refund, at, undefined, 5000)]);
  await sendApart(collector, spans);
  await collector.send(logsOf([{}]), '/v1/logs');

  await eventually(async () => expect((await Promise.all(processes.map(passesIn))).sort()).toEqual([0, IDS.length]));
  expect(processes.filter(({ gateway }) => gateway.requests.length > 0)).toHaveLength(1);
  expect(processes.flatMap(({ alerts }) => alerts())).toEqual([]);
});
