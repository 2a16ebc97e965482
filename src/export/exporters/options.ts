/** Exporters share these config keys. No error here repeats a URL, a header's value or a secret. */

import { z } from 'zod';
import { SEVERITIES, type Severity } from '../../../processors/model/verdict.js';
import type { Alert } from '../../../processors/publishing/notices.js';
import { durationMs, sizeBytes } from '../../../processors/util/units.js';
import type { QueueLimit } from '../../contracts/outbox.js';

export const DAY_MS = 86_400_000;
/** These headers describe the request itself, so overriding one could only make it unreadable. */
const OWN_HEADERS = ['content-type', 'content-length', 'content-encoding', 'transfer-encoding', 'connection'];

export const httpUrl = z
  .url({ protocol: /^https?$/, error: 'expected a URL that starts with http:// or https://' })
  .refine(
    (url) => !URL.canParse(url) || decodes(new URL(url).username + new URL(url).password),
    'a % in the user name or password must be written as %25',
  );

function decodes(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}

export const period = durationMs.refine(
  (ms) => ms > 0 && ms <= DAY_MS,
  'expected a duration above 0 and of at most 1d',
);

const headerValue = z
  .union([z.string(), z.number(), z.boolean()], { error: 'expected text' })
  .transform((value) => String(value).trim())
  .refine((value) => /^[\t -~]*$/.test(value), 'a header value must be ASCII text on one line');

const headers = z.record(z.string(), headerValue).superRefine((given, context) => {
  for (const name of Object.keys(given)) {
    const fault = (message: string): void => context.addIssue({ code: 'custom', path: [name], message });
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) fault('not a valid header name');
    if (OWN_HEADERS.includes(name.toLowerCase())) fault('trailcheck sets this header itself');
  }
});

const tls = z
  .strictObject({
    ca_file: z.string().optional(),
    cert_file: z.string().optional(),
    key_file: z.string().optional(),
    server_name: z.string().optional(),
    insecure_skip_verify: z.boolean().default(false),
  })
  .refine(({ cert_file, key_file }) => !cert_file === !key_file, 'give both cert_file and key_file, or neither');

const maxQueue = z.union([z.string(), z.number()]).transform((input, context): QueueLimit => {
  const isCount = /^\d+$/.test(String(input));
  const amount = isCount ? Number(input) : sizeBytes.safeParse(input).data;
  if (amount) return isCount ? { items: amount } : { bytes: amount };
  context.addIssue(`expected a count above 0, or a size such as 512MiB, got ${JSON.stringify(input)}`);
  return z.NEVER;
});

export const commonOptions = {
  name: z
    .string()
    .regex(/^[\w.-]{1,100}$/, 'expected up to 100 letters, digits, dots, dashes and underscores')
    .optional(),
  headers: headers.default({}),
  tls: tls.optional(),
  timeout: period.prefault('10s'),
  max_queue: maxQueue.prefault('1GiB'),
};

export type CommonOptions = z.output<z.ZodObject<typeof commonOptions>>;

export const alertOptions = { ...commonOptions, url: httpUrl, min_severity: z.enum(SEVERITIES).default('warning') };

/** A retraction goes wherever its alert went. */
export function atLeast(severity: Severity): (alert: Alert) => boolean {
  return ({ verdict, alertSeverity = verdict.severity }) =>
    SEVERITIES.indexOf(alertSeverity) >= SEVERITIES.indexOf(severity);
}

/** Appends `path` to the path of `base`, first removing `suffix` in case the user has already written it. */
export function urlWithPath(base: string, path: string, suffix: RegExp): URL {
  const url = new URL(base);
  url.pathname = url.pathname.replace(/\/$/, '').replace(suffix, '') + path;
  return url;
}
