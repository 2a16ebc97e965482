import type { AddressInfo } from 'node:net';
import { Server as TlsServer } from 'node:tls';
import { type FastifyError, type FastifyHttpOptions, type FastifyInstance, fastify } from 'fastify';
import { Overloaded } from '../../util/errors.js';
import type { ReceiversConfig } from './config.js';
import { drainOnClose } from './drain.js';
import { hostCheck } from './hosts.js';
import { addressOf, cannotListen, readCredentials } from './listening.js';
import type { ReceiverOptions } from './options.js';
import { isFromAnotherOrigin } from './origins.js';
import { addOtlpRoutes, setRefusalHeaders } from './otlp-routes.js';
import { Refusal } from './refusal.js';
import { type Access, tokenCheck } from './tokens.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The token that a route needs. The default is `read`, so that a new route is never open by accident. */
    access?: Access;
    /** A page of another origin is refused, whatever its token. */
    sameOrigin?: boolean;
  }
}

/** A conversation id may be long, so this equals Node's limit on a request's headers. */
const MAX_PARAM_LENGTH = 16 * 1024;
const WILDCARDS = new Map([
  ['0.0.0.0', '127.0.0.1'],
  ['::', '::1'],
]);

/** The host, origin and token checks also cover routes that are added later. */
export function createHttpServer(options: ReceiverOptions): FastifyInstance {
  const { receivers, auth, log } = options;
  const app = createApp(options);
  const allowsHost = hostCheck(receivers.http.host, receivers.http.allowed_hosts);
  const checkToken = tokenCheck(auth);

  drainOnClose(app);
  app.addHook('onRequest', ({ headers, is404, routeOptions }, _reply, done) => {
    const access = is404 ? 'open' : (routeOptions.config.access ?? 'read');
    if (!allowsHost(headers.host)) {
      done(new Refusal('host', 'the Host header names no host of receivers.http.allowed_hosts'));
    } else if (routeOptions.config.sameOrigin && isFromAnotherOrigin(headers, options.publicUrl)) {
      done(
        new Refusal(
          'forbidden',
          "this is refused to another site's page; behind a proxy, set page.url to the page's address",
        ),
      );
    } else done(checkToken(access, headers.authorization));
  });

  app.setErrorHandler((error: FastifyError, request, reply) => {
    const known = error instanceof Overloaded ? new Refusal(error.reason, error.message) : error;
    if (known instanceof Refusal) return setRefusalHeaders(reply, known).send({ message: known.message });
    if (error.statusCode && error.statusCode < 500)
      return reply.code(error.statusCode).send({ message: error.message });
    log.error({ err: error, route: request.routeOptions.url }, 'a request failed');
    return reply.code(500).send({ message: 'trailcheck could not answer; its log says why' });
  });

  app.get('/healthz', { config: { access: 'open' } }, () => ({ status: 'ok' }));
  app.get('/readyz', { config: { access: 'open' } }, (_request, reply) => {
    const ready = options.isReady() && !options.isBroken?.();
    reply.code(ready ? 200 : 503).send({ status: ready ? 'ready' : 'not_ready' });
  });
  app.register(async (scope) => addOtlpRoutes(scope, options), { prefix: '/v1' });
  return app;
}

function createApp({ receivers, baseDir }: ReceiverOptions): FastifyInstance {
  const { tls } = receivers.http;
  const requestTimeout = receivers.request_timeout;
  const timeouts = {
    requestTimeout,
    headersTimeout: requestTimeout,
    connectionsCheckingInterval: Math.ceil(requestTimeout / 10),
  };
  const credentials = tls && readCredentials('http', tls, baseDir);
  const transport = credentials
    ? { https: { ...timeouts, ...credentials, requestCert: !!credentials.ca, handshakeTimeout: requestTimeout } }
    : { http: timeouts };
  // Routes see the same request and reply with or without TLS, so both servers are given one type.
  const app = fastify({
    ...transport,
    requestTimeout,
    forceCloseConnections: true,
    return503OnClosing: false,
    routerOptions: { maxParamLength: MAX_PARAM_LENGTH },
  } as FastifyHttpOptions<FastifyInstance['server']>);
  // OTLP senders retry after a lost connection, but not after the 408 that would be sent.
  app.server.prependListener('clientError', (error: NodeJS.ErrnoException, socket) => {
    if (error.code === 'ERR_HTTP_REQUEST_TIMEOUT') socket.destroy();
  });
  return app;
}

/** Starts listening, and gives the URL by which this machine reaches the server. Throws `UserError`. */
export async function listen(app: FastifyInstance, { host, port }: ReceiversConfig['http']): Promise<string> {
  await app.ready();
  try {
    await app.listen({ host, port });
  } catch (error) {
    throw cannotListen('http', host, port, error);
  }
  const scheme = app.server instanceof TlsServer ? 'https' : 'http';
  return `${scheme}://${addressOf(WILDCARDS.get(host) ?? host, (app.server.address() as AddressInfo).port)}`;
}
