import { signal } from '@preact/signals';
import { isObject } from '../../../processors/json/value.js';
import { safeText } from '../../read/reports/terminal.js';
import { BASE } from './base.js';
import { persisted } from './persisted.js';

/** The read token is shared by all tabs, because each alert opens a new one. It is sent only in a header. */
export const token = persisted('token');

/** Signing out in any tab loads every tab afresh, so that none keeps what it has read, even while it is paused. */
export function reloadOnSignOut(): void {
  let wasSignedIn = false;
  token.subscribe((value) => {
    if (wasSignedIn && value === null) location.reload();
    wasSignedIn = value !== null;
  });
}

/** The token that the service last refused: null for none at all, and undefined until it refuses one. */
const refused = signal<string | null | undefined>(undefined);

export const isLocked = (): boolean => refused.value === token.value;

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Whatever else is thrown while a request is under way comes from the network. */
export const apiErrorOf = (cause: unknown): ApiError =>
  cause instanceof ApiError ? cause : new ApiError(0, 'the service cannot be reached');

/** Calls the API with `bearer` as the token. A refusal is only an error here, and does not lock the page. */
export async function fetchApi(path: string, bearer: string | null, init: RequestInit = {}): Promise<Response> {
  const headers = { ...init.headers, ...(bearer && { authorization: `Bearer ${bearer}` }) };
  const reply = await fetch(`${BASE}api/v1${path}`, { ...init, headers });
  if (reply.ok) return reply;
  const { message }: { message?: string } = await reply.json().catch(() => ({}));
  throw new ApiError(reply.status, safeText(message ?? `the service answered ${reply.status}`));
}

/** Reads from the API. If the token may not read, the page asks for another. */
export async function request(path: string, signal?: AbortSignal): Promise<Response> {
  const sent = token.peek();
  try {
    return await fetchApi(path, sent, { signal });
  } catch (error) {
    if ([401, 403].includes(apiErrorOf(error).status)) refused.value = sent;
    throw error;
  }
}

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  const isRounded = typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? '');
  return isRounded ? BigInt(context?.source ?? '') : value;
}

/**
 * Integers keep all their digits, and characters that would hide or reorder text are escaped. Doing it here means
 * that no view can forget to.
 */
function revive(key: string, value: unknown, context?: { source?: string }): unknown {
  if (typeof value === 'string') return safeText(value.replaceAll('\r\n', '\n'));
  if (typeof value === 'number') return keepDigits(key, value, context);
  if (!isObject(value) || Object.keys(value).every((key) => safeText(key) === key)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [safeText(key), item]));
}

export const parseReply = <T>(text: string): T => JSON.parse(text, revive);

/** Leaves text as it came. That is for matching against real values, and never for display. */
export const parseUnescaped = <T>(text: string): T => JSON.parse(text, keepDigits);
