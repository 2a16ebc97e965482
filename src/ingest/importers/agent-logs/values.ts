/** The small readings that every agent's log needs: times, texts, keys and results. */

import { createHash } from 'node:crypto';
import { contentOf, textOf } from '../../../../processors/dialects/shapes/content.js';
import { resultOf } from '../../../../processors/dialects/shapes/results.js';
import { asText } from '../../../../processors/dialects/shapes/values.js';
import { isList, type Json, member } from '../../../../processors/json/value.js';
import { NOT_CAPTURED } from '../../../../processors/model/facts.js';
import type { Content } from '../../../../processors/model/trajectory.js';
import type { LoggedResult } from '../../../../processors/trajectory/agent-logs/log.js';
import { nanosecondsOf } from '../spans/times.js';

export function timeOf(value: Json | undefined): number | null {
  const nanoseconds = nanosecondsOf(value ?? null);
  return nanoseconds ? Number(nanoseconds / 1000n) / 1000 : null;
}

/** Makes a short key of values of any size. */
export function keyOf(...values: (Json | undefined)[]): string {
  const hash = createHash('sha1');
  for (const value of values) hash.update(textOf(value ?? null)).update('\0');
  return hash.digest('base64url');
}

/** Returns the texts of a message's content, which is a text or a list of parts. Images and the like are left out. */
export const textsIn = (content: Json | undefined): string[] =>
  (isList(content) ? content : [content]).flatMap((part) => asText(part) ?? asText(member(part, 'text')) ?? []);

export const textIn = (content: Json | undefined): string | undefined => asText(textsIn(content).join('\n'));

/** Adds a further piece of a reply's text. */
export const joined = (text: string | undefined, more: string | undefined): string | undefined =>
  text === undefined || more === undefined ? (text ?? more) : `${text}\n${more}`;

/** A log holds the whole of a result, so a text that only opens like JSON is a text, and is not cut short. */
const whole = (content: Content): Content =>
  content.state === 'truncated' ? { state: 'present', value: content.text } : content;

/**
 * Reads a tool's result. `failure` is what the log itself says of the call, and only that can make it `denied`: the
 * tool's own text cannot excuse it.
 */
export function loggedResult(raw: Json | undefined, atMs: number | null, failure?: 'error' | 'denied'): LoggedResult {
  const { content, signal, errorText } = resultOf(raw, failure).outcome;
  const status = failure && signal === 'denied' ? signal : (failure ?? (signal === 'error' ? signal : 'ok'));
  return { status, content: whole(content), errorText: status === 'ok' ? undefined : errorText, atMs };
}

/** The result of a shell command is its output. It failed if its exit code says so, whatever it printed. */
export function commandResult(output: string | undefined, exitCode: number, atMs: number | null): LoggedResult {
  const content = output === undefined ? NOT_CAPTURED : whole(contentOf(output));
  if (exitCode === 0) return { status: 'ok', content, atMs };
  return { status: 'error', content, errorText: joined(`Exit code ${exitCode}`, asText(output)), atMs };
}

/** Tells apart the entries of a log that have the same content, in a way that a copy of the log's beginning repeats. */
export class UniqueKeys {
  readonly #counts = new Map<string, number>();

  of(...values: (Json | undefined)[]): string {
    const key = keyOf(...values);
    const count = this.#counts.get(key) ?? 0;
    this.#counts.set(key, count + 1);
    return `${key}:${count}`;
  }
}
