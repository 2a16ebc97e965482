/** A gRPC message is a byte that says whether it is compressed, four bytes of length, and then its body. */

import type { IncomingHttpHeaders, ServerHttp2Stream } from 'node:http2';
import { Transform, type TransformCallback } from 'node:stream';
import type { Intake } from '../../contracts/backend.js';
import { readBody } from './body.js';
import type { ReceiversConfig } from './config.js';
import type { InFlightLimit } from './in-flight-limit.js';
import { cutShort, Refusal, tooLarge } from './refusal.js';

const PREFIX_BYTES = 5;

export function framed(body: Buffer): Buffer {
  const message = Buffer.concat([Buffer.alloc(PREFIX_BYTES), body]);
  message.writeUInt32BE(body.length, 1);
  return message;
}

/** Passes on the body of a call's one message. It fails with a `Refusal` if the call holds less or more. */
class Unframer extends Transform {
  #prefix = Buffer.alloc(0);
  #leftBytes = 0;

  constructor(
    private readonly call: ServerHttp2Stream,
    private readonly limitBytes: number,
    private readonly onPrefix: (isCompressed: boolean) => void,
  ) {
    super();
  }

  override _transform(chunk: Buffer, _encoding: string, done: TransformCallback): void {
    const lackingBytes = PREFIX_BYTES - this.#prefix.length;
    const refusal = lackingBytes > 0 ? this.#addToPrefix(chunk.subarray(0, lackingBytes)) : undefined;
    const body = chunk.subarray(lackingBytes);
    this.#leftBytes -= body.length;
    if (refusal) done(refusal);
    else if (this.#leftBytes < 0) done(new Refusal('malformed', 'the call holds more than one message'));
    else done(null, body);
  }

  #addToPrefix(bytes: Buffer): Refusal | undefined {
    this.#prefix = Buffer.concat([this.#prefix, bytes]);
    if (this.#prefix.length < PREFIX_BYTES) return undefined;
    this.#leftBytes = this.#prefix.readUInt32BE(1);
    if (this.#leftBytes > this.limitBytes) return tooLarge(this.limitBytes);
    this.onPrefix(this.#prefix[0] === 1);
    return undefined;
  }

  override _flush(done: TransformCallback): void {
    if (this.#prefix.length === PREFIX_BYTES && this.#leftBytes === 0) done();
    else done(this.call.aborted ? cutShort() : new Refusal('malformed', 'the call holds less than one message'));
  }
}

/** Reads the message of a unary call as `readBody` does, within `request_timeout`. */
export function readMessage(
  call: ServerHttp2Stream,
  headers: IncomingHttpHeaders,
  { max_request_size: limitBytes, request_timeout: timeoutMs }: ReceiversConfig,
  inFlight: InFlightLimit,
  pace: Intake['pace'],
): Promise<Buffer> {
  let timer: NodeJS.Timeout;
  return new Promise<Buffer>((resolve, reject) => {
    const stream: Unframer = new Unframer(call, limitBytes, (isCompressed) => {
      const coding = ['grpc-encoding', isCompressed ? headers['grpc-encoding']?.toString() : undefined] as const;
      readBody({ stream, connection: call.session, coding }, limitBytes, inFlight, pace).then(resolve, reject);
    });
    timer = setTimeout(
      () => stream.destroy(new Refusal('incomplete', 'receivers.request_timeout has passed')),
      timeoutMs,
    );
    call.on('close', () => stream.writableEnded || stream.destroy(cutShort()));
    call.pipe(stream).on('error', reject);
  }).finally(() => clearTimeout(timer));
}
