import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { packagePath } from '../../util/package.js';

/** The page's own addresses. Each gets the same document, which holds no data and so needs no token. */
const VIEWS = ['/', '/inbox', '/runs', '/runs/*', '/compare', '/compare/shadow'];

const MEDIA_TYPES = new Map([
  ['.css', 'text/css; charset=utf-8'],
  ['.html', 'text/html; charset=utf-8'],
  ['.js', 'text/javascript; charset=utf-8'],
  ['.svg', 'image/svg+xml'],
  ['.woff2', 'font/woff2'],
]);

/** The page shows text from traces and holds the read token, so it allows no other origin and no inline code. */
const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "font-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // With no policy to make trusted values, the browser refuses every way of turning a string into markup or code.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

const OPEN = { config: { access: 'open' } } as const;
const NOT_BUILT = 'The page is not built. Run "npm run build", and start the service again.\n';

type Handler = (request: FastifyRequest, reply: FastifyReply) => FastifyReply;

const pathOf = ({ url }: FastifyRequest): string => url.split('?', 1)[0] ?? '';

const sendFile = (reply: FastifyReply, name: string, body: Buffer | string, cacheControl = 'no-cache'): FastifyReply =>
  reply
    .headers({ ...HEADERS, 'cache-control': cacheControl })
    .type(MEDIA_TYPES.get(extname(name)) ?? 'text/plain; charset=utf-8')
    .send(body);

function fileHandler(file: string, cacheControl?: string): Handler {
  // Files are read at start-up, so that the page stays one version while the package is upgraded.
  const body = readFileSync(file);
  return (_request, reply) => sendFile(reply, file, body, cacheControl);
}

/**
 * The document names its assets under the prefix, if one is known. Otherwise it names them relative to its own address,
 * which holds under whatever prefix a proxy has stripped. The page then finds the prefix from where its script lies.
 */
function documentHandler(file: string, prefix: string): Handler {
  const html = readFileSync(file, 'utf8');
  return (request, reply) => {
    const depth = pathOf(request).split('/').length - 2;
    const base = prefix ? `${prefix.replaceAll('&', '&amp;')}/` : '../'.repeat(Math.max(0, depth));
    return sendFile(
      reply,
      file,
      html.replaceAll('"./assets/', () => `"${base}assets/`),
    );
  };
}

/** Routes a request again without the prefix, for a proxy that does not strip it. A route of our own always wins. */
function acceptPrefix(app: FastifyInstance, prefix: string): void {
  const stripped = new WeakSet<object>();
  app.addHook('onRequest', (request, reply, done) => {
    const { raw, is404 } = request;
    if (!is404 || stripped.has(raw) || !`${pathOf(request)}/`.startsWith(`${prefix}/`)) return done();
    stripped.add(raw);
    raw.url = request.url.slice(prefix.length).replace(/^\/?/, '/');
    app.routing(raw, reply.hijack().raw);
  });
}

/** A person who mistypes an address gets the page, which says so. A program gets JSON. */
function answerUnknownAddresses(app: FastifyInstance, document: Handler): void {
  app.setNotFoundHandler((request, reply) => {
    const { method, headers } = request;
    reply.code(404).header('vary', 'accept');
    if (method === 'GET' && headers.accept?.includes('text/html')) return document(request, reply);
    return reply.send({ message: `Route ${method}:${pathOf(request)} not found`, error: 'Not Found', statusCode: 404 });
  });
}

/** `publicUrl` is `page.url`, whose path is the prefix that a proxy serves the service under. */
export function registerPage(app: FastifyInstance, publicUrl: string | undefined): void {
  const prefix = publicUrl ? new URL(publicUrl).pathname.replace(/\/+$/, '') : '';
  if (prefix) acceptPrefix(app, prefix);

  const folder = packagePath('dist', 'page');
  const index = join(folder, 'index.html');
  if (!existsSync(index)) {
    for (const view of VIEWS) app.get(view, OPEN, (_request, reply) => reply.code(503).send(NOT_BUILT));
    return;
  }
  const document = documentHandler(index, prefix);
  for (const view of VIEWS) app.get(view, OPEN, document);
  answerUnknownAddresses(app, document);
  app.get('/licenses.txt', OPEN, fileHandler(join(folder, 'licenses.txt')));
  // Each of these has a hash of its content in its name.
  for (const name of readdirSync(join(folder, 'assets'))) {
    app.get(`/assets/${name}`, OPEN, fileHandler(join(folder, 'assets', name), 'max-age=31536000, immutable'));
  }
}
