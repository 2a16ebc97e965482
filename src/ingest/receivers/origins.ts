/** Keeps another site's page from acting through the browser of someone who can reach the service. */

import type { IncomingHttpHeaders } from 'node:http';

/**
 * A client that is no browser sends neither of the headers that this reads, and a page cannot forge them.
 *
 * - `Sec-Fetch-Site` is the browser's own verdict, so it holds behind any proxy. Browsers send it over HTTPS and to
 *   loopback.
 * - Elsewhere `Origin` must name this service. A proxy may have replaced `Host`, and then its `X-Forwarded-Host` or
 *   `publicUrl` has the name. Another site cannot add that header, since no preflight is ever granted.
 *
 * A site that has pointed its own name at the service is of the same origin. `hostCheck` refuses that one.
 */
export function isFromAnotherOrigin(headers: IncomingHttpHeaders, publicUrl: string | undefined): boolean {
  const { origin, host, 'sec-fetch-site': site, 'x-forwarded-host': forwarded } = headers;
  if (site !== undefined) return site !== 'same-origin' && site !== 'none';
  if (origin === undefined) return false;
  if (!URL.canParse(origin)) return true;
  const from = new URL(origin);
  if (publicUrl !== undefined && from.origin === new URL(publicUrl).origin) return false;
  const [firstForwarded] = `${forwarded ?? ''}`.split(',');
  const isOurs = (name = ''): boolean => {
    const url = `${from.protocol}//${name.trim()}`;
    return URL.canParse(url) && new URL(url).host === from.host;
  };
  return !isOurs(host) && !isOurs(firstForwarded);
}
