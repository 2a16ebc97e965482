/** Wherever rules are named, the name is a file, a folder of files, or `pack:NAME` for a set that ships with us. */

import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join, parse, resolve } from 'node:path';
import { compareText } from '../../../processors/util/lists.js';
import { suggestion } from '../../../processors/util/nearest.js';
import { describeSystemError } from '../../ingest/importers/sources.js';
import { UserError } from '../../util/errors.js';
import { packagePath } from '../../util/package.js';

const PACK_PREFIX = 'pack:';
const PACKS_FOLDER = packagePath('config', 'rules');

export const isPack = (source: string): boolean => source.startsWith(PACK_PREFIX);

/** Makes the paths among `sources` relative to the file that names them. */
export const resolveRuleSources = (sources: readonly string[], resolvePath: (path: string) => string): string[] =>
  sources.map((source) => (isPack(source) ? source : resolvePath(source)));

const isRuleFile = (name: string): boolean => /\.(ya?ml|json)$/i.test(name) && !/\.test\.\w+$/i.test(name);

/** A path that cannot be read counts as a file, so that reading it reports the cause. */
export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort(compareText);
  } catch (error) {
    throw new UserError(`cannot read ${folder}: ${describeSystemError(error)}`);
  }
}

/**
 * Hidden entries are skipped, which leaves out editors' backups and the copies in a Kubernetes volume's `..data`.
 * `visited` has the real paths of the folders so far, so that a loop of links ends.
 */
function ruleFilesIn(folder: string, visited = new Set<string>()): string[] {
  const realPath = realpathSync(folder);
  if (visited.has(realPath)) return [];
  visited.add(realPath);
  return namesIn(folder).flatMap((name) => {
    const path = join(folder, name);
    if (name.startsWith('.') || name === 'node_modules') return [];
    if (isFolder(path)) return ruleFilesIn(path, visited);
    return isRuleFile(name) ? [path] : [];
  });
}

function packFile(source: string): string {
  const packs = ruleFilesIn(PACKS_FOLDER);
  const name = source.slice(PACK_PREFIX.length);
  const file = packs.find((path) => parse(path).name === name);
  if (file) return file;
  const names = packs.map((path) => parse(path).name);
  throw new UserError(`there is no pack "${name}"${suggestion(name, names)}`);
}

function filesOf(source: string): string[] {
  if (isPack(source)) return [packFile(source)];
  if (/^[\w-]+$/.test(source) && !existsSync(source) && existsSync(join(PACKS_FOLDER, `${source}.yaml`))) {
    throw new UserError(`${source}: no such file; did you mean "${PACK_PREFIX}${source}"?`);
  }
  if (!isFolder(source)) return [source];
  const files = ruleFilesIn(source);
  if (files.length === 0) throw new UserError(`${source}: this folder has no rule file (*.yaml, *.yml or *.json)`);
  return files;
}

/** Lists the files that `sources` name, each once. Throws `UserError`. */
export const ruleFilesOf = (sources: readonly string[]): string[] => [
  ...new Map(sources.flatMap(filesOf).map((file) => [resolve(file), file])).values(),
];
