import { z } from 'zod';
import { durationMs, sizeBytes } from '../../../processors/util/units.js';
import { isLoopback } from './hosts.js';

/** A JSON body is parsed as one string, and V8's strings cannot be much longer than this. */
const LARGEST_REQUEST_BYTES = 500 * 2 ** 20;
const LONGEST_TIMEOUT_MS = 3_600_000;

const tlsSchema = z.strictObject({
  cert_file: z.string().min(1),
  key_file: z.string().min(1),
  client_ca_file: z.string().min(1).optional(),
});

const portSchema = z.int().min(0).max(65_535);

const HOST = /^(?:[\w.-]+|\[?[\da-f]*:[\da-f]*:[\w:.%-]*\]?)$/i;

const listener = {
  host: z
    .string()
    .regex(HOST, 'expected a host name or address, with no scheme or port')
    .transform((host) => host.replace(/^\[|\]$/g, ''))
    .default('127.0.0.1'),
  tls: tlsSchema.optional(),
};

const httpSchema = z.strictObject({
  ...listener,
  port: portSchema.default(4318),
  allowed_hosts: z
    .array(z.string().regex(/^[\w.*-]+$/, 'expected a host name or glob, with no scheme or port'))
    .default([]),
});
const grpcSchema = z.strictObject({ ...listener, port: portSchema.default(4317) });

export const receiversSchema = z
  .strictObject({
    http: httpSchema.prefault({}),
    grpc: z.union([grpcSchema, z.boolean().transform((on) => on && grpcSchema.parse({}))]).prefault({}),
    max_request_size: sizeBytes
      .refine((bytes) => bytes > 0 && bytes <= LARGEST_REQUEST_BYTES, 'expected a size above 0, and at most 500MiB')
      .prefault('64MiB'),
    max_in_flight: sizeBytes.prefault('128MiB'),
    request_timeout: durationMs
      .refine((ms) => ms > 0 && ms <= LONGEST_TIMEOUT_MS, 'expected a duration above 0, and at most 1h')
      .prefault('60s'),
  })
  .prefault({});

// Tokens are trimmed, because one that was read from a file often ends in a line break.
const tokenSchema = z
  .string()
  .trim()
  .regex(/^[!-~]+$/, 'expected a token of printable ASCII characters, with no spaces')
  .optional();

/** So that one config serves with and without it, as the image's does, this token may be an empty variable. */
const optionalToken = z.preprocess((token) => (token === '' ? undefined : token), tokenSchema);

const tokensSchema = z
  .strictObject({
    ingest_token: tokenSchema,
    read_token: tokenSchema,
    review_token: optionalToken,
    admin_token: tokenSchema,
  })
  .refine(
    (tokens) => !('review_token' in tokens) || Object.values(tokens).some((token) => token !== undefined),
    'review_token is empty, and with no other token anyone could review',
  )
  .refine((tokens) => {
    const given = Object.values(tokens).filter((token) => token !== undefined);
    return new Set(given).size === given.length;
  }, 'the tokens must differ, or one of them would open the door of another');

export const authSchema = z.union([tokensSchema, z.string().pipe(z.literal('none'))]).prefault({});

export type ReceiversConfig = z.output<typeof receiversSchema>;
export type AuthConfig = z.output<typeof authSchema>;
export type TlsConfig = z.output<typeof tlsSchema>;

/** Returns an error message if a listener is beyond loopback and a token is missing. */
export function checkExposure(receivers: ReceiversConfig, auth: AuthConfig): string | undefined {
  if (auth === 'none') return undefined;
  const missing = (['ingest_token', 'read_token'] as const).filter((name) => auth[name] === undefined);
  for (const name of ['http', 'grpc'] as const) {
    const settings = receivers[name];
    if (!settings || missing.length === 0 || isLoopback(settings.host)) continue;
    const tokens = missing.map((token) => `auth.${token}`).join(' and ');
    return `receivers.${name} listens on ${settings.host}, beyond loopback: set ${tokens}, or say "auth: none"`;
  }
  return undefined;
}
