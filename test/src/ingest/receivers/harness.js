// Both receivers on free ports, in front of an intake that only decodes.
import { request as httpRequest } from 'node:http';
import { connect } from 'node:http2';
import { request as httpsRequest } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { Client, credentials, Metadata } from '@grpc/grpc-js';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { authSchema, receiversSchema } from '../../../../src/ingest/receivers/config.js';
import { startGrpcServer } from '../../../../src/ingest/receivers/grpc.js';
import { createHttpServer, listen } from '../../../../src/ingest/receivers/http.js';
import { decodeRequest } from '../../../../src/otlp/decode.js';
import { encodeRequest } from '../../../../src/otlp/encode.js';
import { request, trace } from '../../../support/spans.js';

export const TOKENS = { ingest_token: 'for-ingest', read_token: 'for-read', admin_token: 'for-admin' };
export const GOOD_JSON = request(trace(['lookup']).spans);
export const GOOD = encodeRequest('traces', GOOD_JSON);
const SERVICES = { traces: 'trace.v1.Trace', logs: 'logs.v1.Logs', metrics: 'metrics.v1.Metrics' };
const asIs = (bytes) => bytes;

/** On the returned object, set `ready`, or set `storing` to a function that the intake awaits. */
export async function startReceivers({ auth, http, grpc, baseDir, routes, pace, ...limits } = {}) {
  const state = { ready: true, storing: () => {}, batches: [], refused: [], logged: [] };
  const options = {
    receivers: receiversSchema.parse({
      http: { port: 0, ...http },
      grpc: grpc !== false && { port: 0, ...grpc },
      ...limits,
    }),
    auth: authSchema.parse(auth),
    baseDir,
    log: pino({}, { write: (line) => state.logged.push(JSON.parse(line)) }),
    isReady: () => state.ready,
    onRefused: (reason) => state.refused.push(reason),
    intake: {
      pace,
      async accept(signal, encoding, bytes) {
        const batch = decodeRequest(signal, encoding, bytes);
        state.batches.push(batch);
        await state.storing();
        return batch;
      },
    },
  };
  const app = createHttpServer(options);
  onTestFinished(() => app.close());
  routes?.(app);
  const url = await listen(app, options.receivers.http);
  const grpcServer = await startGrpcServer(options);
  onTestFinished(() => grpcServer.close());

  /** An HTTP request whose body is still to be written. */
  function open({ path = '/v1/traces', headers, ...more } = {}) {
    const outgoing = (url.startsWith('https') ? httpsRequest : httpRequest)(url + path, {
      method: 'POST',
      headers: { 'content-type': 'application/x-protobuf', ...headers },
      ...more,
    });
    const reply = new Promise((resolve, reject) => outgoing.on('response', resolve).on('error', reject)).then(
      async (incoming) => ({ status: incoming.statusCode, headers: incoming.headers, body: await buffer(incoming) }),
    );
    return { outgoing, reply };
  }

  function post(body, settings) {
    const { outgoing, reply } = open(settings);
    outgoing.end(body);
    return reply;
  }

  function client({ gzip, tls = credentials.createInsecure() } = {}) {
    const settings = { 'grpc.default_compression_algorithm': gzip ? 2 : 0, 'grpc.enable_http_proxy': 0 };
    const made = new Client(`${grpc?.host ?? '127.0.0.1'}:${grpcServer.port}`, tls, settings);
    onTestFinished(() => made.close());
    return made;
  }
  const methodOf = (signal) => `/opentelemetry.proto.collector.${SERVICES[signal]}Service/Export`;

  /** Gives the gRPC error, or `{code: 0, body}`. */
  function call(body, { signal = 'traces', token, ...settings } = {}) {
    const metadata = new Metadata();
    if (token) metadata.set('authorization', `Bearer ${token}`);
    return new Promise((resolve) => {
      client(settings).makeUnaryRequest(methodOf(signal), asIs, asIs, body, metadata, (error, reply) => {
        resolve(error ?? { code: 0, body: reply });
      });
    });
  }

  /** A gRPC call that never sends its message. Gives its error. */
  const stall = () =>
    new Promise((resolve) => client().makeClientStreamRequest(methodOf('traces'), asIs, asIs, resolve));

  /** One HTTP/2 connection. Gives a function that opens a call whose bytes are still to be written. */
  function grpcConnection() {
    const session = connect(`http://127.0.0.1:${grpcServer.port}`).on('error', () => {});
    onTestFinished(() => session.destroy());
    return (headers) => {
      const usual = { ':method': 'POST', ':path': methodOf('traces'), 'content-type': 'application/grpc' };
      const outgoing = session.request({ ...usual, ...headers }).on('error', () => {});
      const code = new Promise((resolve) => {
        const onHeaders = (sent) => sent['grpc-status'] && resolve(Number(sent['grpc-status']));
        outgoing.on('response', onHeaders).on('trailers', onHeaders).resume();
      });
      return { outgoing, code };
    };
  }
  const get = (path, settings) => post(undefined, { path, method: 'GET', ...settings });

  /** Makes the intake wait, and gives the function that lets it go on. */
  function hold() {
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    state.storing = () => released;
    return release;
  }
  return Object.assign(state, { app, url, grpcServer, open, post, get, call, stall, grpcConnection, hold });
}
