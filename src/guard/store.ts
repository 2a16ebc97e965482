/**
 * The folder in which the processes of `trailcheck hook` keep what they know. Only its owner can read it.
 *
 *     sessions/HASH.jsonl   with --rules, a session's records as OTLP, which `trailcheck grade` reads
 *     state/HASH.json       what the hook itself remembers of a session
 *     quotas/HASH.json      with --rules, the shares of one quota
 *     evicted               the sessions and traces that have lost records
 *     compile-cache/        with --rules, Node's cache of the hook's own code
 *     locks/
 *
 * A session's files change only under its lock. Any other lock is taken after that one.
 */

import { messageOf, UserError } from '../util/errors.js';
import { BloomFilter } from './bloom-filter.js';
import { withLock } from './file-lock.js';
import { DEFAULT_LIMITS, type HistoryLimits } from './options.js';

// An `import` of these would load all that they export, which a process that lives for one call cannot afford.
const { createHash } = process.getBuiltinModule('node:crypto');
const fs = process.getBuiltinModule('node:fs');

export const PRIVATE_FILE = { mode: 0o600 } as const;
const STORE_LIMITS: HistoryLimits = { ...DEFAULT_LIMITS, idleMs: 30 * 24 * 3_600_000 };
/** A session is counted as at least this, which bounds the number of files too. */
const MIN_SESSION_BYTES = 128 * 1024;
const EVICTED_BYTES = 2 ** 20;
const SESSION_FILE = /^([0-9a-f]{32})\.json/;
const TRACE_ID = /(?<="traceId":")[0-9a-f]{32}/g;

export const hashOf = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 32);
export const recordsOf = (key: string): string => `sessions/${key}.jsonl`;
const stateOf = (key: string): string => `state/${key}.json`;

export class Store {
  constructor(
    private readonly folder: string,
    readonly limits: HistoryLimits = STORE_LIMITS,
  ) {
    try {
      for (const name of ['sessions', 'state', 'quotas', 'locks']) {
        fs.mkdirSync(this.pathOf(name), { recursive: true, mode: 0o700 });
      }
    } catch (error) {
      throw new UserError(`cannot use the store ${folder}: ${messageOf(error)}`);
    }
  }

  pathOf(name: string): string {
    return `${this.folder}/${name}`;
  }

  withLock<T>(name: string, job: () => T | Promise<T>): Promise<T> {
    return withLock(this.pathOf('locks'), name, job);
  }

  read(name: string): Buffer | undefined {
    return fs.existsSync(this.pathOf(name)) ? fs.readFileSync(this.pathOf(name)) : undefined;
  }

  /** A process that is killed meanwhile leaves the old content. */
  replace(name: string, content: string | Uint8Array): void {
    fs.writeFileSync(this.pathOf(`${name}.new`), content, PRIVATE_FILE);
    fs.renameSync(this.pathOf(`${name}.new`), this.pathOf(name));
  }

  has(session: string): boolean {
    return fs.existsSync(this.pathOf(stateOf(hashOf(session))));
  }

  /** Runs `change` on a session's state, and saves what it makes of it. */
  async updateState<S, T>(session: string, initial: S, change: (state: S) => T): Promise<T> {
    const key = hashOf(session);
    const name = stateOf(key);
    return this.withLock(key, () => {
      const saved = this.read(name)?.toString();
      const state: S = saved === undefined ? initial : this.parse(name, saved);
      const result = change(state);
      const changed = JSON.stringify(state);
      if (changed !== saved) this.replace(name, changed);
      else fs.utimesSync(this.pathOf(name), new Date(), new Date());
      return result;
    });
  }

  /** Parses JSON from the file `name`. */
  parse<T>(name: string, text: string): T {
    try {
      return JSON.parse(text);
    } catch {
      throw this.#damaged(name);
    }
  }

  /** Gives the sessions, by the hash of their id, and the traces that have lost records. */
  evicted(): BloomFilter {
    const bits = this.read('evicted') ?? new Uint8Array(EVICTED_BYTES);
    if (bits.length !== EVICTED_BYTES) throw this.#damaged('evicted');
    return new BloomFilter(bits);
  }

  /** Call this before these lines of a session's records are removed. */
  noteLost(key: string, lines: Buffer): Promise<void> {
    const traceIds = new Set(lines.toString().match(TRACE_ID));
    return this.withLock('evicted', () => {
      const evicted = this.evicted();
      for (const id of [key, ...traceIds]) evicted.add(id);
      this.replace('evicted', evicted.bits);
    });
  }

  /** Evicts the sessions that are past the limits, but never `current`. */
  async sweep(current: string): Promise<void> {
    for (const key of this.#excess().filter((each) => each !== hashOf(current))) {
      await this.withLock(key, async () => {
        const records = this.read(recordsOf(key));
        if (records) await this.noteLost(key, records);
        for (const name of [recordsOf(key), stateOf(key)].flatMap((each) => [each, `${each}.new`])) {
          fs.rmSync(this.pathOf(name), { force: true });
        }
      });
    }
  }

  #damaged(name: string): UserError {
    return new UserError(`${this.pathOf(name)} is damaged; remove it to go on without what it held`);
  }

  #excess(): string[] {
    const sessions = new Map<string, { bytes: number; usedMs: number }>();
    for (const folder of ['sessions', 'state']) {
      for (const name of fs.readdirSync(this.pathOf(folder))) {
        const key = SESSION_FILE.exec(name)?.[1];
        const stats = key && fs.statSync(this.pathOf(`${folder}/${name}`), { throwIfNoEntry: false });
        if (!key || !stats) continue;
        const { bytes, usedMs } = sessions.get(key) ?? { bytes: 0, usedMs: 0 };
        sessions.set(key, { bytes: bytes + stats.size, usedMs: Math.max(usedMs, stats.mtimeMs) });
      }
    }
    let total = 0;
    return [...sessions]
      .sort(([, a], [, b]) => b.usedMs - a.usedMs)
      .flatMap(([key, { bytes, usedMs }]) => {
        total += Math.max(bytes, MIN_SESSION_BYTES);
        return total > this.limits.maxBytes || Date.now() - usedMs > this.limits.idleMs ? [key] : [];
      });
  }
}
