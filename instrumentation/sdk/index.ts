/** `trailcheck/sdk`: OpenTelemetry in one line, for an app that has no SDK of its own. */

import { defaultResource, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { NodeSDK, tracing } from '@opentelemetry/sdk-node';
import { waitingInProcess } from '../lazy-results.js';
import { shared } from '../shared.js';
import { warnOfNewerApi } from './api-copies.js';
import { onProcessEnd } from './exit.js';
import { FileProcessor } from './file.js';
import { ThreadExporter } from './thread-exporter.js';

export interface StartOptions {
  /** `OTEL_SERVICE_NAME` overrides this. */
  readonly service: string;
  readonly version?: string;
  readonly environment?: string;
  /** Spans are appended to this file, for `trailcheck grade`. They are then sent only if a variable says where. */
  readonly file?: string | undefined;
  /** How long an exit waits for a receiver that is slow or down. */
  readonly exitTimeoutMs?: number;
}

export interface Telemetry {
  /** Sends the spans that have ended. Resolves to whether all since the last flush were delivered; never rejects. */
  flush(): Promise<boolean>;
}

const started = shared<{ telemetry?: Telemetry }>('sdk', () => ({}));

const env = (name: string): string | undefined => process.env[name]?.trim() || undefined;

/** Starts tracing, with spans sent by OTLP/HTTP to `localhost:4318` unless the `OTEL_*` variables say otherwise. */
export function start(options: StartOptions): Telemetry {
  if (typeof options?.service !== 'string' || options.service === '') {
    throw new TypeError("start needs the service's name, as in start({ service: 'shop' })");
  }
  started.telemetry ??= startOnce(options);
  return started.telemetry;
}

function startOnce({ service, version, environment, file, exitTimeoutMs = 3000 }: StartOptions): Telemetry {
  const isSent = !file || env('OTEL_EXPORTER_OTLP_ENDPOINT') || env('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT');
  const exporters = (env('OTEL_TRACES_EXPORTER') ?? (isSent ? 'otlp' : 'none')).split(',').map((name) => name.trim());
  const isDisabled = env('OTEL_SDK_DISABLED')?.toLowerCase() === 'true';
  const writer = file && !isDisabled ? new FileProcessor(file) : undefined;
  const otlp = exporters.includes('otlp') && !isDisabled ? startOtlp(exitTimeoutMs) : undefined;
  const ours = [writer, otlp?.processor].filter((processor) => processor !== undefined);
  const printer = exporters.includes('console')
    ? [new tracing.SimpleSpanProcessor(new tracing.ConsoleSpanExporter())]
    : [];
  const names = { 'service.name': service, 'service.version': version, 'deployment.environment.name': environment };

  new NodeSDK({
    resource: defaultResource().merge(resourceFromAttributes(names)),
    // Whatever is left unset here, the SDK takes from the environment, and by default it turns everything on.
    spanProcessors: ours.length > 0 ? [...ours, ...printer] : undefined,
    resourceDetectors: env('OTEL_NODE_RESOURCE_DETECTORS') ? undefined : [envDetector],
    metricReaders: env('OTEL_METRICS_EXPORTER') ? undefined : [],
    logRecordProcessors: env('OTEL_LOGS_EXPORTER') ? undefined : [],
  }).start();
  if (ours.length > 0) {
    warnOfNewerApi();
    onProcessEnd((isCertain) => {
      if (isCertain) for (const giveUp of waitingInProcess) giveUp();
      otlp?.flushSync();
    });
  }
  return {
    async flush(): Promise<boolean> {
      const isWritten = writer?.takeSuccess() ?? true;
      return ((await otlp?.flush()) ?? true) && isWritten;
    },
  };
}

function startOtlp(exitTimeoutMs: number): Telemetry & { processor: tracing.SpanProcessor; flushSync(): void } {
  const exporter = new ThreadExporter();
  // The SDK's default of five seconds would be most of the time from a forbidden call to its alert.
  const delay = env('OTEL_BSP_SCHEDULE_DELAY') ? {} : { scheduledDelayMillis: 500 };
  const processor = new tracing.BatchSpanProcessor(exporter, delay);
  // This hands the spans over before it returns. The exporter reports its own failures.
  const handOver = (): Promise<void> => processor.forceFlush().catch(() => {});

  const flushSync = (): void => {
    handOver();
    exporter.drainSync(exitTimeoutMs);
  };
  return { processor, flushSync, flush: () => handOver().then(() => exporter.drain()) };
}
