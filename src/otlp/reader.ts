/** This is the hot path, so field numbers are hard-coded. Bodies must be normalized. */

import { spanFilerFor, traceIdOfRecord } from '../../processors/dialects/events/index.js';
import type { Mutable } from '../../processors/model/facts.js';
import type {
  Attributes,
  LogRecord,
  Span,
  SpanEvent,
  StoredTelemetry,
  Telemetry,
} from '../../processors/model/telemetry.js';
import { type BodySlice, deferValue, LazyAttributes } from './attributes.js';
import type { ByteSource, Extent, Item, Location, Signal } from './batch.js';
import { FieldCursor } from './fields.js';
import { IDS, TEXTS } from './intern.js';

/** A resource group or scope group has its resource or scope in field 1, and lists its members in field 2. */
const HEADER = 1;
export const MEMBER = 2;

const ABSENT: Extent = { offset: 0, length: 0 };
const NO_EVENTS: readonly SpanEvent[] = [];
const EMPTY_SLICE: BodySlice = { bytes: Buffer.alloc(0), offset: 0, source: { read: () => Buffer.alloc(0) } };
const NO_ATTRIBUTES: Attributes = new LazyAttributes(EMPTY_SLICE, 0, 0, 0);
const STATUSES = ['unset', 'ok', 'error'] as const;

const extentOf = (field: FieldCursor | undefined): Extent =>
  field ? { offset: field.start, length: field.to - field.start } : ABSENT;

interface ScopeGroup {
  readonly signal: Signal;
  readonly read: typeof readSpan | typeof readLogRecord;
  readonly slice: BodySlice;
  readonly resource: Extent;
  readonly scope: Extent;
  readonly attributes: Attributes;
  readonly scopeName: string;
  readonly service: string;
}

/**
 * Reaches a body only through its source, so that the body leaves memory when the source lets go of it. Dead items can
 * stay in the old generation for long, and megabytes of buffers behind them would bring on full collections.
 */
class WholeBody implements BodySlice {
  readonly offset = 0;

  constructor(
    readonly source: ByteSource,
    private readonly length: number,
  ) {}

  get bytes(): Buffer {
    return this.source.body ?? this.source.read(0, this.length);
  }
}

/** An item lives until it is stored and graded. It holds only offsets, so that decoded spans stay short-lived. */
class LazyItem implements Item {
  constructor(
    readonly traceId: string,
    private readonly group: ScopeGroup,
    private readonly start: number,
    private readonly from: number,
    private readonly to: number,
  ) {}

  get service(): string {
    return this.group.service;
  }

  get location(): Location {
    const { resource, scope, slice } = this.group;
    return { resource, scope, item: { offset: slice.offset + this.start, length: this.to - this.start } };
  }

  get telemetry(): Telemetry {
    const { read, slice, attributes, scopeName } = this.group;
    return read(slice, new FieldCursor(slice.bytes, this.from, this.to), attributes, scopeName);
  }

  get sizeBytes(): number {
    return this.to - this.start + this.group.resource.length;
  }

  defer(): () => Telemetry {
    return storedItem(this.group.signal, this.location, this.group.slice.source).defer();
  }
}

export const storedItem = (signal: Signal, location: Location, source: ByteSource): StoredTelemetry => ({
  sizeBytes: location.item.length + location.resource.length,
  defer: () => () => rereadItem(signal, location, source),
});

function ownTraceId(span: FieldCursor): string {
  const field = span.seek(1);
  return field ? IDS.of(field) : '';
}

/** Gives a function that finds the trace of each item of a group. It decodes no span but a coding agent's. */
function filerFor({ signal, slice, attributes, scopeName, service }: ScopeGroup): (item: FieldCursor) => string {
  if (signal === 'logs') return (item) => traceIdOfRecord(readLogRecord(slice, item, attributes, scopeName));
  const file = spanFilerFor(scopeName, service);
  return file ? (item) => file(readSpan(slice, item, attributes, scopeName)) : ownTraceId;
}

export function readItems(signal: Signal, body: Buffer, source: ByteSource): Item[] {
  const items: Item[] = [];
  if (signal === 'metrics') return items;
  const read = signal === 'traces' ? readSpan : readLogRecord;
  const slice = new WholeBody(source, body.length);
  for (const request = new FieldCursor(body); request.seek(1); ) {
    const resourceField = request.inner().seek(HEADER);
    const resource = extentOf(resourceField);
    const attributes = readResource(slice, resourceField);
    const service = serviceOf(attributes);
    for (const scopes = request.inner(); scopes.seek(MEMBER); ) {
      const scopeField = scopes.inner().seek(HEADER);
      const scope = extentOf(scopeField);
      const group = { signal, read, slice, resource, scope, attributes, service, scopeName: readScopeName(scopeField) };
      const traceIdOf = filerFor(group);
      for (const members = scopes.inner(); members.seek(MEMBER); ) {
        const traceId = traceIdOf(members.inner());
        if (traceId) items.push(new LazyItem(traceId, group, members.start, members.from, members.to));
      }
    }
  }
  return items;
}

/** Gives an item for each of the extents that follow the resource and the scope. Throws as `rereadItem` does. */
export function rereadItems(
  signal: Signal,
  traceId: string,
  [resource, scope, ...extents]: readonly [Extent, Extent, ...Extent[]],
  source: ByteSource,
): Item[] {
  const read = signal === 'traces' ? readSpan : readLogRecord;
  const attributes = readResource(...fieldAt(resource, HEADER, source));
  const [service, scopeName] = [serviceOf(attributes), readScopeName(fieldAt(scope, HEADER, source)[1])];
  return extents.map((extent) => {
    const [slice, { start, from, to }] = itemAt(extent, source);
    return new LazyItem(
      traceId,
      { signal, read, slice, resource, scope, attributes, service, scopeName },
      start,
      from,
      to,
    );
  });
}

/** Reads just the extents of `location`. Throws if the item has been erased; an erased resource or scope is empty. */
export function rereadItem(signal: Signal, location: Location, source: ByteSource): Telemetry {
  const [slice, item] = itemAt(location.item, source);
  const resource = readResource(...fieldAt(location.resource, HEADER, source));
  const scopeName = readScopeName(fieldAt(location.scope, HEADER, source)[1]);
  return (signal === 'traces' ? readSpan : readLogRecord)(slice, item.inner(), resource, scopeName);
}

function fieldAt({ offset, length }: Extent, number: number, source: ByteSource): [BodySlice, FieldCursor | undefined] {
  const bytes = length === 0 ? Buffer.alloc(0) : source.read(offset, length);
  return [{ bytes, offset, source }, new FieldCursor(bytes).seek(number)];
}

function itemAt(extent: Extent, source: ByteSource): [BodySlice, FieldCursor] {
  const [slice, item] = fieldAt(extent, MEMBER, source);
  if (!item) throw new Error(`the item at byte ${extent.offset} of its request has been erased`);
  return [slice, item];
}

function serviceOf(resource: Attributes): string {
  const name = resource.get('service.name');
  return typeof name === 'string' ? name : '';
}

const readResource = (slice: BodySlice, field: FieldCursor | undefined): Attributes =>
  new LazyAttributes(slice, field?.from ?? 0, field?.to ?? 0, 1);

function readScopeName(scope: FieldCursor | undefined): string {
  const name = scope?.inner().seek(1);
  return name ? TEXTS.of(name) : '';
}

function readSpan(slice: BodySlice, field: FieldCursor, resource: Attributes, scopeName: string): Span {
  const span: Mutable<Span> = {
    type: 'span',
    traceId: '',
    spanId: '',
    parentSpanId: null,
    name: '',
    kind: 0,
    startMs: 0,
    endMs: 0,
    endNs: 0n,
    status: 'unset',
    statusMessage: '',
    flags: 0,
    traceState: '',
    attributes: NO_ATTRIBUTES,
    droppedAttributes: 0,
    events: NO_EVENTS,
    resource,
    scopeName,
  };
  let events: SpanEvent[] | undefined;
  let attributesFrom = field.end;
  let attributesTo = 0;
  while (field.next()) {
    switch (field.number) {
      case 9:
        attributesFrom = Math.min(attributesFrom, field.start);
        attributesTo = field.to;
        break;
      case 1:
        span.traceId = IDS.of(field);
        break;
      case 2:
        span.spanId = field.text('hex');
        break;
      case 3:
        span.traceState = TEXTS.of(field);
        break;
      case 4:
        span.parentSpanId = IDS.of(field) || null;
        break;
      case 5:
        span.name = TEXTS.of(field);
        break;
      case 6:
        span.kind = field.uint32() | 0;
        break;
      case 7:
        span.startMs = field.milliseconds();
        break;
      case 8:
        span.endMs = field.milliseconds();
        span.endNs = field.fixed64();
        break;
      case 10:
        span.droppedAttributes = field.uint32();
        break;
      case 11:
        events ??= [];
        events.push(readEvent(slice, field));
        break;
      case 15:
        readStatus(span, field.inner());
        break;
      case 16:
        span.flags = field.fixed32();
        break;
    }
  }
  span.attributes = new LazyAttributes(slice, attributesFrom, attributesTo, 9);
  if (events) span.events = events;
  return span;
}

function readStatus(span: Mutable<Span>, field: FieldCursor): void {
  while (field.next()) {
    if (field.number === 2) span.statusMessage = field.text();
    else if (field.number === 3) span.status = STATUSES[field.uint32()] ?? 'unset';
  }
}

function readEvent(slice: BodySlice, event: FieldCursor): SpanEvent {
  let name = '';
  let timeMs = 0;
  for (const field = event.inner(); field.next(); ) {
    if (field.number === 1) timeMs = field.milliseconds();
    else if (field.number === 2) name = TEXTS.of(field);
  }
  return { name, timeMs, attributes: new LazyAttributes(slice, event.from, event.to, 3) };
}

function readLogRecord(slice: BodySlice, field: FieldCursor, resource: Attributes, scopeName: string): LogRecord {
  const record: Mutable<LogRecord> = {
    type: 'log',
    traceId: '',
    spanId: '',
    eventName: '',
    timeMs: 0,
    body: undefined,
    attributes: new LazyAttributes(slice, field.to, field.end, 6),
    resource,
    scopeName,
  };
  let observedMs = 0;
  while (field.next()) {
    if (field.number === 1) record.timeMs = field.milliseconds();
    else if (field.number === 5) record.body = deferValue(slice, field.from, field.to);
    else if (field.number === 9) record.traceId = IDS.of(field);
    else if (field.number === 10) record.spanId = IDS.of(field);
    else if (field.number === 11) observedMs = field.milliseconds();
    else if (field.number === 12) record.eventName = TEXTS.of(field);
  }
  record.timeMs ||= observedMs;
  if (!record.eventName) {
    const name = record.attributes.get('event.name');
    if (typeof name === 'string') record.eventName = name;
  }
  return record;
}
