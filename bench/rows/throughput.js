// Spans per CPU-second of the whole durable pipeline.
import { peakMiB } from '../measure.js';
import { race, ratioOf, startProxy, startService } from '../rig.js';
import { makeLoad } from '../workload.js';

const batches = (encoding) => () => makeLoad(1024, { encoding });

export async function* pipeline() {
  const service = await startService();
  const contenders = [await startProxy(), service].map((target) => ({ target, makeLoad: batches() }));
  // The second stretch shows what a service costs once V8 has compiled it, and its heap has been through some cycles.
  for (const [stretch, rounds] of [
    ['newly started', 5],
    ['warm', 20],
  ]) {
    const [proxy, ours] = await race(contenders, rounds);
    yield { what: `the pipeline, ${stretch}, beside the proxy`, ...ratioOf(ours, proxy), atLeast: 0.6 };
    yield { what: 'its peak memory so far', value: peakMiB(service.child.pid), unit: 'MiB', atMost: 300 };
  }
}

export async function* variants() {
  const [plain, json, allSignals] = await race(
    [
      { target: await startService(), makeLoad: batches() },
      { target: await startService(), makeLoad: batches('json') },
      { target: await startService({ signals: ['traces', 'logs', 'metrics'] }), makeLoad: batches() },
    ],
    4,
  );
  yield { what: 'OTLP JSON, beside protobuf', ...ratioOf(json, plain), atLeast: 0.4 };
  yield { what: 'logs and metrics too, beside traces alone', ...ratioOf(allSignals, plain), atLeast: 0.8 };
}

export async function* singleSpans() {
  const traffic = { makeLoad: () => makeLoad(256, { spansPerRequest: 1 }), senders: 32 };
  const [proxy, ours] = await race(
    [await startProxy(), await startService()].map((target) => ({ target, ...traffic })),
    3,
  );
  yield { what: 'one span a request from 32 senders, beside the proxy', ...ratioOf(ours, proxy), atLeast: 0.6 };
}
