import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { CONTENT_TYPES, type Encoding, SIGNALS } from '../../otlp/batch.js';
import { readBody } from './body.js';
import { InFlightLimit } from './in-flight-limit.js';
import type { ReceiverOptions } from './options.js';
import { notReady, RETRY_AFTER_SECONDS, Refusal, tooLarge } from './refusal.js';
import { RefusalLog } from './refusal-log.js';
import { exportResponse, rpcStatus } from './replies.js';

const ENCODINGS = new Map<string, Encoding>([
  [CONTENT_TYPES.protobuf, 'protobuf'],
  ['application/protobuf', 'protobuf'],
  [CONTENT_TYPES.json, 'json'],
]);

function encodingOf({ headers }: FastifyRequest): Encoding | undefined {
  const type = headers['content-type'] ?? '';
  return ENCODINGS.get(type) ?? ENCODINGS.get(type.replace(/;.*/, '').trim().toLowerCase());
}

const wrongType = (): Refusal =>
  new Refusal('media_type', `Content-Type must be ${CONTENT_TYPES.protobuf} or ${CONTENT_TYPES.json}`);

export function setRefusalHeaders(reply: FastifyReply, { httpStatus, reason, retryable }: Refusal): FastifyReply {
  if (retryable) reply.header('retry-after', RETRY_AFTER_SECONDS);
  if (reason === 'unauthenticated') reply.header('www-authenticate', 'Bearer');
  if (reason === 'method') reply.header('allow', 'POST');
  return reply.code(httpStatus);
}

/** `scope` must be a Fastify plugin of its own, under `/v1`, so that the handlers set here affect no other route. */
export function addOtlpRoutes(scope: FastifyInstance, options: ReceiverOptions): void {
  const { receivers, intake } = options;
  const inFlight = new InFlightLimit(receivers);
  const refusalLog = new RefusalLog(options, 'http');

  // The handler reads the body itself, to decompress and count it as it arrives.
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser('*', (_request, _payload, done) => done(null));

  const refuse = (error: unknown, request: FastifyRequest, reply: FastifyReply): void => {
    const refusal = refusalLog.refused(error);
    const encoding = encodingOf(request) ?? 'json';
    setRefusalHeaders(reply, refusal).type(CONTENT_TYPES[encoding]).send(rpcStatus(encoding, refusal));
  };
  scope.setErrorHandler((error: FastifyError, request, reply) => {
    refuse(error.statusCode === 415 ? wrongType() : error, request, reply);
  });
  scope.setNotFoundHandler((request, reply) => {
    refuse(new Refusal('not_found', 'OTLP goes to /v1/traces, /v1/logs or /v1/metrics'), request, reply);
  });

  for (const signal of SIGNALS) {
    scope.all(`/${signal}`, { config: { access: 'ingest' } }, async (request, reply) => {
      if (request.method !== 'POST') throw new Refusal('method', 'OTLP is sent with POST');
      const encoding = encodingOf(request);
      if (!encoding) throw wrongType();
      if (!options.isReady()) throw notReady();
      const { raw: stream, socket: connection, headers } = request;
      const limitBytes = receivers.max_request_size;
      if (Number(headers['content-length']) > limitBytes) throw tooLarge(limitBytes);
      const coding = ['Content-Encoding', headers['content-encoding']] as const;
      const bytes = await readBody({ stream, connection, coding }, limitBytes, inFlight, intake.pace);
      try {
        const receipt = await intake.accept(signal, encoding, bytes);
        refusalLog.accepted(signal, receipt);
        reply.type(CONTENT_TYPES[encoding]);
        return exportResponse(signal, encoding, receipt);
      } finally {
        inFlight.release(bytes.length);
      }
    });
  }
}
