import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { messageOf, UserError } from '../../util/errors.js';
import { withoutSideFiles } from './agent-logs/side-files.js';
import { Spool } from './spool.js';

export interface InputFile {
  readonly name: string;
  /** The size is null for a pipe. */
  readonly sizeBytes: number | null;
  /** Whether the user named only its folder, so the file may well hold no traces. */
  readonly inFolder: boolean;
  open(): AsyncIterable<Buffer>;
}

const STANDARD_INPUT: InputFile = {
  name: '(standard input)',
  sizeBytes: null,
  inFolder: false,
  open: () => process.stdin,
};

const CHUNK_BYTES = 2 ** 18;

/** Lets a pipe be opened more than once, by copying it to a spool. */
export function rereadable(source: InputFile): InputFile {
  if (source.sizeBytes !== null) return source;
  const spool = new Spool();
  let pipe: AsyncIterator<Buffer> | undefined;
  async function* open(): AsyncGenerator<Buffer> {
    for (let at = 0; at < spool.sizeBytes; at += CHUNK_BYTES) {
      yield spool.read(at, Math.min(CHUNK_BYTES, spool.sizeBytes - at));
    }
    pipe ??= source.open()[Symbol.asyncIterator]();
    for (let next = await pipe.next(); !next.done; next = await pipe.next()) {
      spool.append(next.value);
      yield next.value;
    }
  }
  return { ...source, open };
}

/** Describes a system error, as in `permission denied`. */
export const describeSystemError = (error: unknown): string =>
  getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);

/**
 * Lists the files under `paths`, each once. Folders are searched to any depth and in order of name, skipping hidden
 * entries, `node_modules` and what agents keep beside their logs. An empty list, or `-`, means standard input.
 */
export async function findSources(paths: readonly string[]): Promise<InputFile[]> {
  if (paths.length === 0 && process.stdin.isTTY) {
    throw new UserError('name the files or folders to read, or pipe traces in. Add --help for examples');
  }
  const sources: InputFile[] = [];
  const seen = new Set<string>();
  const visit = async (path: string, inFolder: boolean): Promise<void> => {
    const refuse = (error: unknown): never => {
      throw new UserError(`${path}: ${describeSystemError(error)}`);
    };
    const stats = await stat(path, { bigint: true }).catch(refuse);
    const identity = stats.ino === 0n ? path : `${stats.dev}:${stats.ino}`;
    if (seen.has(identity)) return;
    seen.add(identity);
    if (stats.isDirectory()) {
      const names = withoutSideFiles(path, await readdir(path).catch(refuse)).filter(
        (name) => !/^(?:\.|node_modules$)/.test(name),
      );
      for (const name of names.sort(byName)) await visit(join(path, name), true);
    } else if (stats.isFile() || !inFolder) {
      const sizeBytes = stats.isFile() ? Number(stats.size) : null;
      const open = (): AsyncIterable<Buffer> => createReadStream(path, { highWaterMark: CHUNK_BYTES });
      sources.push({ name: path, sizeBytes, inFolder, open });
    }
  };
  for (const path of new Set(paths.length > 0 ? paths : ['-'])) {
    if (path === '-') sources.push(STANDARD_INPUT);
    else await visit(path, false);
  }
  if (sources.length === 0) {
    throw new UserError(
      `no files in ${paths.join(', ')}; a hidden folder, such as .claude, is read only if you name it`,
    );
  }
  return sources;
}

const byName = (a: string, b: string): number => a.localeCompare(b, 'en', { numeric: true });
