import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { z } from 'zod';
import type { Alert, Evaluation } from '../../../../processors/publishing/notices.js';
import type { Feeds, ReceivedRequest } from '../../../contracts/outbox.js';
import { CONTENT_TYPES, SIGNALS, type Signal } from '../../../otlp/batch.js';
import { redactRequest, requestToJson } from '../../../otlp/encode.js';
import { isUnforwarded } from '../../../otlp/unforwarded.js';
import type { Exporter, ExporterContext, ExporterType, Route, SendResult } from '../exporter.js';
import { commonOptions, httpUrl, period, urlWithPath } from '../options.js';
import { otlpResult } from '../replies.js';
import { evaluationLogs, findingSpans, verdictSpans } from './own-telemetry.js';
import { partialSuccess } from './partial-success.js';

const MIB = 2 ** 20;

const compress = promisify(gzip);

const options = z.strictObject({
  type: z.literal('otlp'),
  ...commonOptions,
  endpoint: httpUrl,
  encoding: z.enum(['protobuf', 'json']).default('protobuf'),
  compression: z.enum(['none', 'gzip']).default('none'),
  signals: z
    .array(z.enum(SIGNALS))
    .min(1, 'name at least one signal')
    .default([...SIGNALS]),
  forward: z.boolean().default(true),
  redact: z.boolean().default(false),
  metrics_interval: period.prefault('30s'),
});

type Options = z.output<typeof options>;
type Encoder<T> = (items: readonly T[]) => Buffer;

function create(config: Options, context: ExporterContext): Exporter {
  const gzipped = config.compression === 'gzip';
  const headers = { 'content-type': CONTENT_TYPES[config.encoding], ...(gzipped && { 'content-encoding': 'gzip' }) };

  async function post(signal: Signal, protobuf: Buffer): Promise<SendResult> {
    const path = `/v1/${signal}`;
    const body = config.encoding === 'json' ? Buffer.from(requestToJson(signal, protobuf)) : protobuf;
    const url = urlWithPath(config.endpoint, path, /\/v1\/(traces|logs|metrics)$/);
    const reply = await context.http.post(url, headers, gzipped ? await compress(body) : body);
    const result = otlpResult(reply, path);
    const partial = result.type === 'delivered' && reply.status !== null && (await partialSuccess(reply));
    return partial ? { type: 'delivered', partial } : result;
  }

  const route = <T>(signal: Signal, accepts: Route<T>['accepts'], encode: Encoder<T>): Route<T> => ({
    accepts: (item) => config.signals.includes(signal) && accepts(item),
    send: (items) => post(signal, encode(items)),
  });

  /** An OTLP request is one repeated field, so the concatenation of several is a valid request. */
  function merge(signal: Signal, requests: readonly ReceivedRequest[]): Buffer {
    const bodies = requests.map(({ body }) => (config.redact ? redactRequest(signal, body, context.masker()) : body));
    return bodies.length === 1 && bodies[0] ? bodies[0] : Buffer.concat(bodies);
  }

  const sendMetrics = async (): Promise<SendResult> => post('metrics', await context.metrics.otlpRequest());
  const encodeFindings: Encoder<Alert> = (alerts) => findingSpans(alerts, context.pageUrl);
  const findings = route('traces', (alert) => alert.status === 'firing', encodeFindings);
  return {
    senders: {
      received: {
        // This stays below 4 MiB, the size at which a gRPC server further on would refuse the message.
        limit: { items: 256, bytes: 3 * MIB },
        routes: SIGNALS.map((signal) =>
          route<ReceivedRequest>(
            signal,
            ({ signal: own, body }) => own === signal && body.length > 0 && !isUnforwarded(body),
            (requests) => merge(signal, requests),
          ),
        ),
      },
      alerts: { limit: { items: 256, bytes: MIB }, routes: [findings] },
      evaluations: {
        limit: { items: 256, bytes: MIB },
        routes: [
          route<Evaluation>('traces', ({ closed, outcomes }) => closed && outcomes.length > 0, verdictSpans),
          route<Evaluation>('logs', ({ revised }) => revised.length > 0, evaluationLogs),
        ],
      },
    },
    periodic: config.signals.includes('metrics')
      ? { everyMs: config.metrics_interval, alsoAt: 'stop', send: sendMetrics }
      : undefined,
  };
}

export const otlp: ExporterType<typeof options> = {
  options,
  ordered: false,
  parks: false,
  destinationUrl: ({ endpoint }) => endpoint,
  feeds({ forward, signals }) {
    const feeds: (keyof Feeds)[] = forward ? ['received'] : [];
    if (signals.includes('traces')) feeds.push('alerts');
    if (signals.includes('traces') || signals.includes('logs')) feeds.push('evaluations');
    return feeds;
  },
  create,
};
