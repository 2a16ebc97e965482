/**
 * A request that is lost before it is graded would leave its runs looking whole: a lost approval would raise an alert,
 * and a lost violation would pass. So its bytes are searched for the runs that it belonged to, and those get a gap.
 * Nothing else is taken from them.
 */

// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns match protobuf, which is bytes.

import type { AssemblySettings } from '../../../processors/model/settings.js';
import type { Waits } from '../../../processors/publishing/deadlines.js';
import { TraceFacts } from '../../../processors/trajectory/trace-facts.js';
import { groupBy } from '../../../processors/util/lists.js';
import { isLost, lostPiece } from '../../contracts/pieces.js';
import { conversationKey, isConversationKey, newTraceRecord } from '../../contracts/records.js';
import type { Item, Signal } from '../../otlp/batch.js';
import { decodeRequest } from '../../otlp/decode.js';
import { FieldCursor } from '../../otlp/fields.js';
import { Writer } from '../../otlp/writer.js';
import { type Catalog, SOLE_PARTITION } from '../storage/catalog.js';
import type { Segments } from './segments.js';

/** A span opens with its trace id and then its own id, and a log record has the same two near its end. */
const IDS = /\x0a\x10(.{16})\x12\x08|\x4a\x10(.{16})\x52\x08/gs;
/** A span's tag and length stand right before its trace id. */
const SPAN_START = /\x12[\x80-\xff]{0,4}[\0-\x7f](?=\x0a\x10.{16}\x12\x08)/gs;
/** A log record opens with a time, or with its severity. A coding agent's may have no trace id to be found by. */
const RECORD_START = /\x12[\x80-\xff]{0,4}[\0-\x7f](?=[\x09\x59].{8}[\x10\x1a\x2a\x32\x59]|\x10[\x01-\x18]\x1a)/gs;

export interface Owners {
  readonly traceIds: readonly string[];
  readonly conversationKeys: readonly string[];
}

/** This decodes nothing, so it is safe on a request that has been ending the process. */
export function traceIdsIn(body: Buffer): string[] {
  const ids = new Set(Array.from(body.toString('latin1').matchAll(IDS), ([, span, log]) => span ?? log ?? ''));
  return [...ids].map((id) => Buffer.from(id, 'latin1').toString('hex'));
}

/** `body` is what was, or began as, the body of a request. */
export function ownersOf(body: Buffer, settings: AssemblySettings): Owners {
  const text = body.toString('latin1');
  const whole = [...itemsIn('traces', () => body), ...itemsIn('logs', () => body)];
  const salvaged = (signal: Signal, start: RegExp): Item[] =>
    [...text.matchAll(start)].flatMap(({ index }) => itemAt(signal, body, index));
  const items = whole.length > 0 ? whole : [...salvaged('traces', SPAN_START), ...salvaged('logs', RECORD_START)];
  const byTrace = groupBy(items, (item) => item.traceId);
  return {
    traceIds: [...new Set([...traceIdsIn(body), ...byTrace.keys()])],
    conversationKeys: [...byTrace].flatMap(([traceId, own]) => conversationKeyOf(traceId, own, settings) ?? []),
  };
}

function itemsIn(signal: Signal, request: () => Buffer): readonly Item[] {
  try {
    return decodeRequest(signal, 'protobuf', request()).items;
  } catch {
    return [];
  }
}

/** Decodes one span or log record by itself, as a request with no resource and no scope. */
const itemAt = (signal: Signal, body: Buffer, start: number): readonly Item[] =>
  itemsIn(signal, () => {
    const item = new FieldCursor(body, start);
    item.next();
    const scopeGroup = new Writer().message(2, body.subarray(start, item.to)).finish();
    return new Writer().message(1, scopeGroup).finish();
  });

function conversationKeyOf(traceId: string, items: readonly Item[], settings: AssemblySettings): string | undefined {
  try {
    const facts = new TraceFacts(traceId, settings);
    for (const { telemetry } of items) facts.add(telemetry);
    return facts.conversationId === null ? undefined : conversationKey(facts.conversationId);
  } catch {
    return undefined;
  }
}

/** Gives the traces the gap `missing_steps`, and the conversations `missing_traces`. None may be in memory meanwhile. */
export function markLost(catalog: Catalog, position: number, { traceIds, conversationKeys }: Owners): void {
  catalog.database.transaction(() => {
    const reopened: string[] = [];
    for (const traceId of traceIds) {
      const trace = catalog.trace(traceId, SOLE_PARTITION) ?? newTraceRecord(traceId);
      if (trace.pieces.some((piece) => piece[0] === position && isLost(piece))) continue;
      // A trace that has closed must close again, since its verdicts no longer rest on all of it.
      const closed = trace.closed && (trace.lastSpanMs === 0 || trace.letGo);
      catalog.saveTraces([{ ...trace, closed, pieces: [...trace.pieces, lostPiece(position)] }], SOLE_PARTITION);
      if (!closed) reopened.push(trace.key);
    }
    catalog.markIncomplete(conversationKeys);
    catalog.wake(reopened);
  });
}

/**
 * Only the lost index knew which runs had begun in segments that have expired. So a rebuild doubts each conversation
 * that is near the journal's start, and each trace there whose spans say that it began before.
 */
export function markBegunEarlier(catalog: Catalog, segments: Segments, waits: Waits): void {
  const [first] = segments.all;
  if (!first || first.sequence === 0) return;
  const positionAfter = (ms: number): number =>
    segments.all.find(({ createdMs }) => createdMs > first.createdMs + ms)?.position ?? Number.MAX_SAFE_INTEGER;
  const keys = catalog
    .begunBefore(positionAfter(waits.conversationIdleMs), Number.MAX_SAFE_INTEGER)
    .map(([, key]) => key);
  markLost(catalog, first.position, {
    traceIds: catalog.begunBefore(positionAfter(waits.idleMs), first.createdMs).map(([traceId]) => traceId),
    conversationKeys: keys.filter(isConversationKey),
  });
}
