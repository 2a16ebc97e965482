import { once } from 'node:events';
import { createServer, request } from 'node:http';

/**
 * A reverse proxy on loopback that serves `targetOf()` under `prefix`, and nothing outside it. With `strip`, the
 * service sees its paths without the prefix. The target is a function, so the service's config can name the proxy.
 * Without `keepsHost`, the service sees its own address as the host, as it does behind nginx by default.
 */
export async function startProxy(targetOf, { prefix = '/tools/trailcheck', strip = true, keepsHost = true } = {}) {
  const server = createServer((incoming, reply) => {
    const { url, method } = incoming;
    const headers = keepsHost ? incoming.headers : { ...incoming.headers, host: new URL(targetOf()).host };
    const rest = url.slice(prefix.length);
    if (!url.startsWith(prefix) || !/^(?:[/?]|$)/.test(rest)) return reply.writeHead(404).end('outside the prefix');
    const path = strip ? rest.replace(/^\/?/, '/') : url;
    const outgoing = request(targetOf(), { path, method, headers, agent: false }, (answer) => {
      answer.pipe(reply.writeHead(answer.statusCode, answer.headers));
    });
    outgoing.on('error', () => reply.destroy());
    reply.on('close', () => outgoing.destroy());
    return incoming.pipe(outgoing);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}${prefix}`,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
