/** Decodes incoming requests. All validation happens here, so reading a batch later cannot fail. */

import { parseJson } from '../../processors/json/text.js';
import { isObject } from '../../processors/json/value.js';
import {
  type Batch,
  type ByteSource,
  type Encoding,
  type Item,
  MalformedRequest,
  SIGNALS,
  type Signal,
} from './batch.js';
import { check } from './check.js';
import { ItemCounter, throwAsMalformed } from './errors.js';
import { fromJson, type Transcoded } from './from-json.js';
import { parseBody } from './json-body.js';
import { normalize } from './normalize.js';
import { readItems } from './reader.js';
import { REQUESTS } from './schema.js';

export { rereadItem, rereadItems, storedItem } from './reader.js';

/** This gets the final body, unless the request is refused. Deferred values read from what it returns. */
export type StoreBody = (body: Buffer) => ByteSource;

const inMemory: StoreBody = (body) => ({ body, read: (offset, length) => body.subarray(offset, offset + length) });

/** Throws `MalformedRequest`. An invalid span or log record does not throw: it is counted, and cut from the body. */
export function decodeRequest(
  signal: Signal,
  encoding: Encoding,
  bytes: Buffer,
  storeBody: StoreBody = inMemory,
  maxItems?: number,
): Batch {
  if (encoding === 'protobuf') return readBatch(signal, bytes, storeBody, undefined, maxItems);
  const { text, value } = parseBody(bytes);
  refuseOtherSignal(signal, value);
  const quick = transcode(signal, value, bytes.length);
  // Exact parsing takes more than twice as long, and few senders write nanoseconds as bare numbers.
  const { body, counter } = quick.rounded ? transcode(signal, parseJson(text), bytes.length) : quick;
  return readBatch(signal, body, storeBody, counter, maxItems);
}

/** Gives the items of a body that came from `decodeRequest`, and so needs no checking. */
export const storedItems = (signal: Signal, body: Buffer): Item[] => readItems(signal, body, inMemory(body));

/** Decodes JSON that is already parsed. Parse it with `parseJson` to keep large integers exact. */
export function decodeJsonRequest(signal: Signal, value: unknown, storeBody: StoreBody = inMemory): Batch {
  const { body, counter } = transcode(signal, value);
  return readBatch(signal, body, storeBody, counter);
}

function transcode(signal: Signal, value: unknown, capacity?: number): Transcoded & { counter: ItemCounter } {
  const counter = new ItemCounter(signal);
  return { ...throwAsMalformed('OTLP/JSON', () => fromJson(REQUESTS[signal], value, counter, capacity)), counter };
}

function readBatch(
  signal: Signal,
  bytes: Buffer,
  storeBody: StoreBody,
  transcoding?: ItemCounter,
  maxItems?: number,
): Batch {
  const counter = new ItemCounter(signal, maxItems);
  const { isNormalized, rejectedAt } = throwAsMalformed('OTLP protobuf', () => check(REQUESTS[signal], bytes, counter));
  const accepted = counter.seen - counter.rejected;
  const rejected = counter.rejected + (transcoding?.rejected ?? 0);
  let body = bytes;
  if (rejected > 0 && accepted === 0) body = Buffer.alloc(0);
  else if (!isNormalized) body = normalize(REQUESTS[signal], bytes, rejectedAt);
  const rejection = (transcoding?.firstError ?? counter.firstError)?.toString() ?? null;
  return { signal, body, items: readItems(signal, body, storeBody(body)), accepted, rejected, rejection };
}

/** Unknown keys must be ignored, but a request sent to the wrong path would then be acknowledged and lost. */
function refuseOtherSignal(signal: Signal, value: unknown): void {
  if (!isObject(value)) return;
  const found = SIGNALS.filter((each) => Object.keys(value).some((key) => REQUESTS[each].byKey.has(key)));
  if (found.length > 0 && !found.includes(signal)) {
    throw new MalformedRequest(`expected ${signal}, got ${found[0]}: send them to /v1/${found[0]}`);
  }
}
