import { createHash, timingSafeEqual } from 'node:crypto';
import type { AuthConfig } from './config.js';
import { Refusal } from './refusal.js';

export type Access = 'open' | 'ingest' | 'read' | 'review' | 'admin';
type TokenCheck = (access: Access, authorization: string | undefined) => Refusal | undefined;

const ROLES = ['ingest', 'read', 'review', 'admin'] as const;
// Some SDKs send the `%20` of OTEL_EXPORTER_OTLP_HEADERS without decoding it.
const BEARER = /^bearer(?: +|%20)(\S+)$/i;

/** Digests all have the same length, so comparing them does not reveal a token's length. */
const digestOf = (token: string): Buffer => createHash('sha256').update(token).digest();

/**
 * A token grants only its own role, except that the review token also reads. With no token of its own, `ingest` or `read`
 * is open to all, and `admin` is turned off. So is `review`, unless there are no tokens at all: a service starts without
 * any only on loopback, or under `auth: none`.
 */
export function tokenCheck(auth: AuthConfig): TokenCheck {
  const digests = new Map<Access, Buffer>();
  for (const role of ROLES) {
    const token = auth === 'none' ? undefined : auth[`${role}_token`];
    if (token !== undefined) digests.set(role, digestOf(token));
  }

  return (access, authorization) => {
    const wanted = digests.get(access);
    if (wanted === undefined) {
      const isOff = access === 'admin' || (access === 'review' && digests.size > 0);
      return isOff ? new Refusal('forbidden', `this is turned off until auth.${access}_token is set`) : undefined;
    }
    const token = BEARER.exec(authorization ?? '')?.[1];
    if (token === undefined) {
      return new Refusal('unauthenticated', `send the ${access} token, as "Authorization: Bearer TOKEN"`);
    }
    const given = digestOf(token);
    const role = [...digests].find(([, digest]) => timingSafeEqual(given, digest))?.[0];
    if (role === access || (role === 'review' && access === 'read')) return undefined;
    return role
      ? new Refusal('forbidden', `this needs the ${access} token, and was sent another`)
      : new Refusal('unauthenticated', `the token is not the ${access} token`);
  };
}
