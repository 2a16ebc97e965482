import { chmodSync, closeSync, existsSync, mkdirSync, openSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { flatMap } from '../../../processors/util/lists.js';
import { messageOf, UserError } from '../../util/errors.js';
import { MIGRATIONS, OLDEST_READABLE } from './migrations.js';

export type SqlValue = string | number | null;

const BUSY_TIMEOUT_MS = 2000;
/** Each of these sizes needs a prepared statement of its own, so there are few. */
const ROWS_PER_INSERT = [32, 8, 2];

export const indexFile = (folder: string): string => join(folder, 'index.db');

/** The SQLite file of a store. Rows are tuples, and each statement is prepared once. */
export class Database {
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #onRollback: (() => void)[] = [];

  private constructor(
    private readonly connection: Sqlite.Database,
    private readonly path: string,
    private readonly lock?: Sqlite.Database,
  ) {}

  /** Creates or upgrades the store in `folder`, and keeps every other writer out until `close`. */
  static open(folder: string, migrations: readonly string[] = MIGRATIONS): Database {
    return withStoreError(folder, () => {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      chmodSync(folder, 0o700);
      const lock = takeLock(folder);
      try {
        const database = new Database(connect(indexFile(folder)), indexFile(folder), lock);
        database.#migrate(folder, migrations);
        return database;
      } catch (error) {
        lock.close();
        throw error;
      }
    });
  }

  /** Opens a store to read it, which is safe beside a running service. */
  static openToRead(folder: string): Database {
    const path = indexFile(folder);
    if (!existsSync(path)) throw new UserError(`${folder}: no store here; name the service's config with --config`);
    return withStoreError(folder, () => {
      const database = new Database(connect(path), path);
      database.exec('PRAGMA query_only = ON');
      if (database.#format(folder, MIGRATIONS) < OLDEST_READABLE) {
        throw new UserError(`${folder}: the store has an older format; run "trailcheck serve" once to upgrade it`);
      }
      return database;
    });
  }

  /** It may be an older one, in a store that was opened only to be read. */
  get format(): number {
    return this.all<[number]>('PRAGMA user_version')[0]?.[0] ?? 0;
  }

  run(sql: string, ...values: SqlValue[]): void {
    this.#prepared(sql, false).run(values);
  }

  /**
   * Inserts rows, several to a statement: each call into SQLite costs a third as much as a row. Call inside a transaction.
   * `update` is the SET clause for rows that exist. A statement with one keeps a copy of each page that it changes, in
   * case it must be undone by itself, so it is used only once a row has turned out to exist.
   */
  insert(table: string, rows: readonly (readonly SqlValue[])[], update?: string): void {
    const tuple = `(${rows[0]?.map(() => '?')})`;
    let updates = false;
    for (let done = 0; done < rows.length; ) {
      const count = ROWS_PER_INSERT.find((size) => size <= rows.length - done) ?? 1;
      const onConflict = update ? `ON CONFLICT DO ${updates ? `UPDATE SET ${update}` : 'NOTHING'}` : '';
      const sql = `INSERT OR FAIL INTO ${table} VALUES ${`${tuple},`.repeat(count - 1)}${tuple} ${onConflict}`;
      const { changes } = this.#prepared(sql, false).run(flatMap(rows.slice(done, done + count), (row) => row));
      if (changes < count && !updates) updates = true;
      else done += count;
    }
  }

  all<Row extends readonly SqlValue[]>(sql: string, ...values: SqlValue[]): Row[] {
    return this.#prepared(sql, true).all(values) as Row[];
  }

  get<Row extends readonly SqlValue[]>(sql: string, ...values: SqlValue[]): Row | undefined {
    return this.#prepared(sql, true).get(values) as Row | undefined;
  }

  exec(sql: string): void {
    this.connection.exec(sql);
  }

  transaction(body: () => void): void {
    this.exec('BEGIN IMMEDIATE');
    try {
      body();
      this.exec('COMMIT');
    } catch (error) {
      for (const listener of this.#onRollback) listener();
      // A full disk makes SQLite roll back by itself.
      if (this.connection.inTransaction) this.exec('ROLLBACK');
      throw error;
    }
  }

  /** Lets a cache forget the rows that a failed transaction had added. */
  onRollback(listener: () => void): void {
    this.#onRollback.push(listener);
  }

  sizeBytes(): number {
    const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    return sizeOf(this.path) + sizeOf(`${this.path}-wal`) + sizeOf(`${this.path}-shm`);
  }

  /** Writes the index as it is at one moment to a new file. */
  copyTo(path: string): void {
    // SQLite counts this as a write, though it only reads this index.
    this.exec('PRAGMA query_only = OFF');
    this.run('VACUUM INTO ?', createPrivately(path));
  }

  /** Gives free pages back to the disk, and then does as `checkpoint`. */
  compact(): boolean {
    this.all('PRAGMA incremental_vacuum');
    return this.checkpoint();
  }

  /** Makes every commit safe from a power cut, and empties the write-ahead log. False if a reader kept it in use. */
  checkpoint(): boolean {
    return this.all<[busy: number]>('PRAGMA wal_checkpoint(TRUNCATE)')[0]?.[0] === 0;
  }

  close(): void {
    try {
      // libsql puts off the real close, and with it SQLite's own last checkpoint.
      if (this.lock) this.checkpoint();
    } catch {
      // On a full disk the commits stay in the write-ahead log, which the next opening reads.
    }
    this.#statements.clear();
    this.connection.close();
    this.lock?.close();
  }

  #prepared(sql: string, returnsRows: boolean): Sqlite.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.connection.prepare(sql);
      if (returnsRows && statement.columns().length > 0) statement.raw();
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #format(folder: string, migrations: readonly string[]): number {
    const { format } = this;
    if (format <= migrations.length) return format;
    throw new UserError(
      `${folder}: the store has format ${format}, and this trailcheck reads up to format ${migrations.length}; ` +
        'upgrade trailcheck, or set storage.path to another folder',
    );
  }

  #migrate(folder: string, migrations: readonly string[]): void {
    const format = this.#format(folder, migrations);
    // This pragma writes, so it is only for a new store: an existing one must open on a full disk too.
    if (format === 0) this.exec('PRAGMA auto_vacuum = INCREMENTAL');
    // NORMAL can lose the last commits to a power cut, never part of one. The journal then plays them again.
    // secure_delete leaves nothing of a row's earlier versions for an erasure to miss.
    this.exec(`
      PRAGMA journal_mode = WAL;
      PRAGMA synchronous = NORMAL;
      PRAGMA secure_delete = ON;
      PRAGMA cache_size = -16384;
      PRAGMA journal_size_limit = ${2 ** 24};
    `);
    migrations.slice(format).forEach((migration, done) => {
      this.transaction(() => this.exec(`${migration}; PRAGMA user_version = ${format + done + 1}`));
    });
  }
}

function createPrivately(path: string): string {
  // Closing any descriptor of a file drops the process's locks on it, so one that exists is left alone.
  if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
  return path;
}

function connect(path: string): Sqlite.Database {
  const connection = new Sqlite(createPrivately(path));
  connection.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
  return connection;
}

/** SQLite's lock is the operating system's, so it ends with its process, however that ends. */
function takeLock(folder: string): Sqlite.Database {
  const lock = new Sqlite(createPrivately(join(folder, 'lock')));
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
    return lock;
  } catch (error) {
    lock.close();
    if (!messageOf(error).includes('locked')) throw error;
    throw new UserError(`${folder}: another trailcheck is using this store; stop it, or set another storage.path`);
  }
}

/** Moves a store's index into the folder `to`, unless a service is using it. Gives its new path, if there was one. */
export function setIndexAside(folder: string, to: string): string | undefined {
  return withStoreError(folder, () => {
    const [from, lock] = [indexFile(folder), takeLock(folder)];
    const moved = join(to, `index-${Date.now()}.db`);
    try {
      mkdirSync(to, { recursive: true, mode: 0o700 });
      for (const end of ['-wal', '-shm', '']) if (existsSync(from + end)) renameSync(from + end, moved + end);
      return existsSync(moved) ? moved : undefined;
    } finally {
      lock.exec('ROLLBACK');
      lock.close();
    }
  });
}

/** SQLite checks its pages' structure, but not their contents. Damage inside a row shows when its JSON is parsed. */
export const isCorruption = (error: unknown): boolean =>
  error instanceof SyntaxError || /malformed|not a database/.test(messageOf(error));

/** Gives the error's message, and what to do if it says that the index is damaged. */
export const withRemedy = (error: unknown): string =>
  `${messageOf(error)}${isCorruption(error) ? '; with the service stopped, run "trailcheck store rebuild"' : ''}`;

function withStoreError<T>(folder: string, open: () => T): T {
  try {
    return open();
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(`${folder}: cannot open the store: ${withRemedy(error)}`);
  }
}
