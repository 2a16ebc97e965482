import { writeSync } from 'node:fs';
import { createTraceState, type Link, type SpanContext } from '@opentelemetry/api';
import type { tracing } from '@opentelemetry/sdk-node';

/** These index the counters that both threads share. `FINISHED` counts messages, delivered or not. */
export const READY = 0;
export const FINISHED = 1;
export const FAILED = 2;
const WARNED = 3;

type PlainContext = Omit<SpanContext, 'traceState'> & { readonly traceState: string | undefined };

/** A span as plain data, since methods cannot cross threads. */
interface PlainSpan extends Omit<tracing.ReadableSpan, 'spanContext' | 'parentSpanContext' | 'links' | 'resource'> {
  readonly context: PlainContext;
  readonly parent: PlainContext | undefined;
  readonly links: readonly (Omit<Link, 'context'> & { readonly context: PlainContext })[];
}

export interface SpansMessage {
  readonly resource: Pick<tracing.ReadableSpan['resource'], 'attributes' | 'schemaUrl'>;
  readonly spans: readonly PlainSpan[];
}

const plainContext = ({ traceId, spanId, traceFlags, isRemote, traceState }: SpanContext): PlainContext => ({
  traceId,
  spanId,
  traceFlags,
  isRemote,
  traceState: traceState?.serialize(),
});

const spanContext = (plain: PlainContext): SpanContext => ({
  ...plain,
  traceState: plain.traceState ? createTraceState(plain.traceState) : undefined,
});

/** The spans are those of one provider, and so of one resource. */
export const toMessage = (spans: readonly tracing.ReadableSpan[]): SpansMessage => ({
  resource: { attributes: spans[0]?.resource.attributes ?? {}, schemaUrl: spans[0]?.resource.schemaUrl },
  spans: spans.map((span) => ({
    name: span.name,
    kind: span.kind,
    context: plainContext(span.spanContext()),
    parent: span.parentSpanContext && plainContext(span.parentSpanContext),
    startTime: span.startTime,
    endTime: span.endTime,
    duration: span.duration,
    ended: span.ended,
    status: span.status,
    attributes: span.attributes,
    events: span.events,
    links: span.links.map((link) => ({ ...link, context: plainContext(link.context) })),
    instrumentationScope: span.instrumentationScope,
    droppedAttributesCount: span.droppedAttributesCount,
    droppedEventsCount: span.droppedEventsCount,
    droppedLinksCount: span.droppedLinksCount,
  })),
});

export const fromPlain = (span: PlainSpan, resource: tracing.ReadableSpan['resource']): tracing.ReadableSpan => ({
  ...span,
  resource,
  spanContext: () => spanContext(span.context),
  parentSpanContext: span.parent && spanContext(span.parent),
  links: span.links.map((link) => ({ ...link, context: spanContext(link.context) })),
});

/** Names the address that was tried. A URL's credentials and query may be secret, so they are left out. */
export function deliveryAdvice(env: NodeJS.ProcessEnv): string {
  const variable = ['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', 'OTEL_EXPORTER_OTLP_ENDPOINT'].find((name) =>
    env[name]?.trim(),
  );
  if (!variable)
    return 'Is `trailcheck serve` running? If it is not on the default port, set OTEL_EXPORTER_OTLP_ENDPOINT.';
  const endpoint = env[variable]?.trim() ?? '';
  if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint)) return `Is a receiver at ${variable}?`;
  const { origin, pathname } = new URL(endpoint);
  if (variable === 'OTEL_EXPORTER_OTLP_ENDPOINT' && /\/v1\/traces\/?$/.test(pathname)) {
    return `Leave /v1/traces out of ${variable}, since the exporter adds it.`;
  }
  return `Is a receiver at ${origin}, which ${variable} names?`;
}

/** Warns once per process that spans were lost. The write is synchronous, since the process may be exiting. */
export function warnOnce(counters: Int32Array, cause: string): void {
  if (Atomics.exchange(counters, WARNED, 1) === 1) return;
  try {
    writeSync(2, `trailcheck: spans were not delivered (${cause}). ${deliveryAdvice(process.env)}\n`);
  } catch {
    // The app has closed its standard error.
  }
}
