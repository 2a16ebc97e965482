/** Reads the body of a request, for both transports. */

import type { Readable } from 'node:stream';
import { createUnzip } from 'node:zlib';
import type { Intake } from '../../contracts/backend.js';
import type { InFlightLimit, Upload } from './in-flight-limit.js';
import { cutShort, Refusal, tooLarge } from './refusal.js';

const COMPRESSIONS = new Set(['gzip', 'x-gzip', 'deflate']);
/** Each chunk costs a trip to the thread pool, so this is larger than zlib's default of 16 KiB. */
const INFLATE_CHUNK_BYTES = 64 * 1024;

interface Body {
  /** If it is destroyed with a `Refusal`, that is the request's refusal. */
  readonly stream: Readable;
  /** The socket or the HTTP/2 session that it comes over. */
  readonly connection: unknown;
  /** The name and the value of the header that says how it is compressed. */
  readonly coding: readonly [header: string, value: string | undefined];
}

/**
 * Reads and decompresses a body, or rejects with a `Refusal`. Bytes are reserved in `inFlight` as they come out of the
 * decompressor, so a false length reserves nothing. On success, the caller must release the body's length.
 */
export function readBody(
  body: Body,
  limitBytes: number,
  inFlight: InFlightLimit,
  pace?: Intake['pace'],
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const { stream, connection, coding } = body;
    const inflater = isCompressed(coding) ? createUnzip({ chunkSize: INFLATE_CHUNK_BYTES }) : undefined;
    const chunks: Buffer[] = [];
    let sizeBytes = 0;
    let finished = false;

    const fail = (refusal: Refusal): void => {
      if (finished) return;
      finished = true;
      inFlight.release(inFlight.finish(upload));
      chunks.length = 0;
      inflater?.destroy();
      // The rest is read and dropped: a sender that is cut off mid-write never sees the answer.
      stream.unpipe().resume();
      reject(refusal);
    };
    const upload: Upload = { connection, evict: fail };

    const source = inflater ? stream.pipe(inflater) : stream;
    source.on('data', (chunk: Buffer) => {
      if (finished) return;
      const isTooLarge = sizeBytes + chunk.length > limitBytes;
      const refusal = isTooLarge ? tooLarge(limitBytes) : inFlight.reserve(upload, chunk.length);
      if (refusal) return fail(refusal);
      const turn = pace?.(sizeBytes, sizeBytes + chunk.length);
      sizeBytes += chunk.length;
      chunks.push(chunk);
      if (!turn) return;
      source.pause();
      void turn.then(() => source.resume());
    });
    source.on('end', () => {
      if (finished) return;
      finished = true;
      inFlight.finish(upload);
      resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks, sizeBytes));
      chunks.length = 0;
      if (inflater) stream.unpipe().resume();
    });
    inflater?.on('error', ({ message }) => {
      fail(new Refusal('malformed', `the body is not the compressed data that ${coding[0]} names: ${message}`));
    });
    stream.on('error', (error) => fail(error instanceof Refusal ? error : cutShort()));
    stream.on('close', () => {
      if (!stream.readableEnded) fail(cutShort());
    });
  });
}

function isCompressed([header, value]: Body['coding']): boolean {
  const coding = value?.toLowerCase();
  if (!coding || coding === 'identity') return false;
  if (COMPRESSIONS.has(coding)) return true;
  throw new Refusal('media_type', `${header} must be gzip, deflate or absent`);
}
