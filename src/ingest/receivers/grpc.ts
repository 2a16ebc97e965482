/**
 * OTLP's three unary calls, served on Node's own HTTP/2. The server of grpc-js is not used, because it buffers and
 * decompresses each message before its caller can count a byte of it.
 */

import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import {
  createSecureServer,
  createServer,
  type IncomingHttpHeaders,
  type OutgoingHttpHeaders,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from 'node:http2';
import { type AddressInfo, createServer as createListener, type Server, type Socket } from 'node:net';
import { SIGNALS, type Signal } from '../../otlp/batch.js';
import { waitAtMost } from '../../util/async.js';
import { framed, readMessage } from './grpc-message.js';
import { InFlightLimit } from './in-flight-limit.js';
import { cannotListen, readCredentials } from './listening.js';
import { CLOSE_GRACE_MS, type ReceiverOptions } from './options.js';
import { notReady, Refusal } from './refusal.js';
import { RefusalLog } from './refusal-log.js';
import { exportResponse, retryInfo, rpcStatus } from './replies.js';
import { tokenCheck } from './tokens.js';

const METHODS: Readonly<Record<Signal, string>> = {
  traces: '/opentelemetry.proto.collector.trace.v1.TraceService/Export',
  logs: '/opentelemetry.proto.collector.logs.v1.LogsService/Export',
  metrics: '/opentelemetry.proto.collector.metrics.v1.MetricsService/Export',
};

const CONTENT_TYPE = 'application/grpc';
const REPLY_HEADERS = { ':status': 200, 'content-type': CONTENT_TYPE, 'grpc-accept-encoding': 'identity,deflate,gzip' };

const HTTP2_OPTIONS = {
  // A client makes its further calls wait, so this limit refuses nothing.
  settings: { maxConcurrentStreams: 256 },
  // Node resets new calls once a connection holds this many megabytes. `max_in_flight` is the limit that applies.
  maxSessionMemory: 2 ** 20,
};

interface GrpcServer {
  /** This is 0 when gRPC is off. */
  readonly port: number;
  /** Answers the calls in flight first. */
  close(): Promise<void>;
}

const ignore = (): void => {};

function statusHeaders(refusal: Refusal): OutgoingHttpHeaders {
  return {
    'grpc-status': refusal.grpcCode,
    'grpc-message': encodeURI(refusal.message),
    'grpc-status-details-bin': rpcStatus('protobuf', refusal).toString('base64'),
    // The Python SDK looks for the retry delay under this key.
    ...(refusal.retryable && { 'google.rpc.retryinfo-bin': retryInfo().toString('base64') }),
  };
}

function callHandler(options: ReceiverOptions): (call: ServerHttp2Stream, headers: IncomingHttpHeaders) => void {
  const { receivers, intake } = options;
  const inFlight = new InFlightLimit(receivers);
  const refusalLog = new RefusalLog(options, 'grpc');
  const checkToken = tokenCheck(options.auth);

  const accept = async (call: ServerHttp2Stream, headers: IncomingHttpHeaders): Promise<Buffer> => {
    const signal = SIGNALS.find((each) => METHODS[each] === headers[':path']);
    if (!signal) throw new Refusal('method', "only Export of OTLP's trace, logs and metrics services is served");
    const refusal = checkToken('ingest', headers.authorization);
    if (refusal) throw refusal;
    if (!options.isReady()) throw notReady();
    const bytes = await readMessage(call, headers, receivers, inFlight, intake.pace);
    try {
      const receipt = await intake.accept(signal, 'protobuf', bytes);
      refusalLog.accepted(signal, receipt);
      return exportResponse(signal, 'protobuf', receipt);
    } finally {
      inFlight.release(bytes.length);
    }
  };

  return async (call, headers) => {
    // A call that the sender resets also closes, and that is where it is handled.
    call.on('error', ignore);
    const refuse = (replied: OutgoingHttpHeaders): void => {
      if (call.closed || call.destroyed) return;
      call.respond(replied, { endStream: true });
      // This tells the sender to send no more of its message.
      call.unpipe().resume().close();
    };
    if (!headers['content-type']?.startsWith(CONTENT_TYPE)) {
      const { httpStatus } = refusalLog.refused(new Refusal('media_type', `Content-Type must be ${CONTENT_TYPE}`));
      return refuse({ ':status': httpStatus });
    }
    try {
      const response = await accept(call, headers);
      if (call.closed || call.destroyed) return;
      call.respond(REPLY_HEADERS, { waitForTrailers: true });
      call.once('wantTrailers', () => call.sendTrailers({ 'grpc-status': 0 })).end(framed(response));
    } catch (error) {
      refuse({ ...REPLY_HEADERS, ...statusHeaders(refusalLog.refused(error)) });
    }
  };
}

/** Listens on each address of `host` that it can, as gRPC servers do, since `localhost` may have two. */
async function listenOnAll(host: string, port: number, onSocket: (socket: Socket) => void): Promise<Server[]> {
  const listeners: Server[] = [];
  let firstError: unknown;
  for (const { address } of await lookup(host, { all: true })) {
    const listener = createListener(onSocket).listen(portOf(listeners) ?? port, address);
    try {
      await once(listener, 'listening');
      // A connection that cannot be accepted, as when files run out, is the sender's to retry.
      listeners.push(listener.on('error', ignore));
    } catch (error) {
      firstError ??= error;
    }
  }
  if (listeners.length === 0) throw firstError;
  return listeners;
}

const portOf = ([first]: readonly Server[]): number | undefined => (first?.address() as AddressInfo | undefined)?.port;

/** Throws `UserError` if it cannot listen. */
export async function startGrpcServer(options: ReceiverOptions): Promise<GrpcServer> {
  const { grpc, request_timeout: handshakeTimeout } = options.receivers;
  if (!grpc) return { port: 0, close: async () => {} };
  const credentials = grpc.tls && readCredentials('grpc', grpc.tls, options.baseDir);
  const server = credentials
    ? createSecureServer({ ...HTTP2_OPTIONS, ...credentials, requestCert: !!credentials.ca, handshakeTimeout })
    : createServer(HTTP2_OPTIONS);
  const sockets = new Set<Socket>();
  const sessions = new Set<ServerHttp2Session>();
  (server as Server)
    .on('secureConnection', (socket: Socket) => socket.on('error', ignore))
    .on('session', (session: ServerHttp2Session) => sessions.add(session.on('close', () => sessions.delete(session))))
    .on('stream', callHandler(options));

  const listeners = await listenOnAll(grpc.host, grpc.port, (socket) => {
    sockets.add(socket.on('error', ignore).on('close', () => sockets.delete(socket)));
    server.emit('connection', socket);
  }).catch((error) => {
    throw cannotListen('grpc', grpc.host, grpc.port, error);
  });

  async function close(): Promise<void> {
    for (const listener of listeners) listener.close();
    const closed = [...sessions].map((session) => new Promise((resolve) => session.on('close', resolve).close()));
    await waitAtMost(CLOSE_GRACE_MS, Promise.all(closed));
    for (const socket of sockets) socket.destroy();
  }
  return { port: portOf(listeners) ?? 0, close };
}
