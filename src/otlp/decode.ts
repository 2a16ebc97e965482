/** Requests on their way in. Nothing malformed can turn up in a batch after it has been decoded. */

import { parseJson } from '../../processors/json/text.js';
import { isObject } from '../../processors/json/value.js';
import { type Batch, type ByteSource, type Encoding, MalformedRequest, SIGNALS, type Signal } from './batch.js';
import { check } from './check.js';
import { refusingFlaws, Tally } from './flaw.js';
import { fromJson, type Transcoded } from './from-json.js';
import { parseBody } from './json-body.js';
import { readItems } from './reader.js';
import { repair } from './repair.js';
import { REQUESTS } from './schema.js';

export { rereadItem } from './reader.js';

/** Called once with the final body, unless the request is refused. Deferred values read from what it returns. */
export type Keep = (body: Buffer) => ByteSource;

const inMemory: Keep = (body) => ({ body, read: (offset, length) => body.subarray(offset, offset + length) });

/** Throws `MalformedRequest`. A flawed span or log record is only counted, and cut from the body. */
export function decodeRequest(
  signal: Signal,
  encoding: Encoding,
  bytes: Buffer,
  keep: Keep = inMemory,
  maxItems?: number,
): Batch {
  if (encoding === 'protobuf') return readBatch(signal, bytes, keep, undefined, maxItems);
  const { text, value } = parseBody(bytes);
  refuseOtherSignal(signal, value);
  const quick = transcode(signal, value, bytes.length);
  // Exact parsing takes more than twice as long, and few senders write nanoseconds as bare numbers.
  const { body, tally } = quick.rounded ? transcode(signal, parseJson(text), bytes.length) : quick;
  return readBatch(signal, body, keep, tally, maxItems);
}

/** The same for JSON that is already parsed: by `parseJson`, if large integers are to be exact. */
export function decodeJsonRequest(signal: Signal, value: unknown, keep: Keep = inMemory): Batch {
  const { body, tally } = transcode(signal, value);
  return readBatch(signal, body, keep, tally);
}

function transcode(signal: Signal, value: unknown, capacity?: number): Transcoded & { tally: Tally } {
  const tally = new Tally(signal);
  return { ...refusingFlaws('OTLP/JSON', () => fromJson(REQUESTS[signal], value, tally, capacity)), tally };
}

function readBatch(signal: Signal, bytes: Buffer, keep: Keep, transcoding?: Tally, maxItems?: number): Batch {
  const tally = new Tally(signal, maxItems);
  const { regular, rejectedAt } = refusingFlaws('OTLP protobuf', () => check(REQUESTS[signal], bytes, tally));
  const accepted = tally.seen - tally.rejected;
  const rejected = tally.rejected + (transcoding?.rejected ?? 0);
  let body = bytes;
  if (rejected > 0 && accepted === 0) body = Buffer.alloc(0);
  else if (!regular) body = repair(REQUESTS[signal], bytes, rejectedAt);
  const rejection = (transcoding?.first ?? tally.first)?.toString() ?? null;
  return { signal, body, items: readItems(signal, body, keep(body)), accepted, rejected, rejection };
}

/** Unknown keys must be ignored, but a request sent to the wrong path would then be acknowledged and lost. */
function refuseOtherSignal(signal: Signal, value: unknown): void {
  if (!isObject(value)) return;
  const held = SIGNALS.filter((each) => Object.keys(value).some((key) => REQUESTS[each].byKey.has(key)));
  if (held.length > 0 && !held.includes(signal)) {
    throw new MalformedRequest(`expected ${signal}, got ${held[0]}: send them to /v1/${held[0]}`);
  }
}
