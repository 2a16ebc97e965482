/** Tests import the source by name and are given `dist/`, which Node loads and runs much faster than Vite does. */

import { execSync } from 'node:child_process';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const FOLDERS = ['src', 'processors', 'instrumentation'];

/** Whether tsc compiles the file at this path from the root. The page is left to Vite. */
const isCompiled = (path) =>
  path.endsWith('.ts') && FOLDERS.includes(path.split(sep)[0]) && !path.startsWith(join('src', 'page', sep));
const builtFrom = (path) => join(ROOT, 'dist', path.replace(/\.ts$/, '.js'));
const changedMs = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** The Vite plugin that points imports at the build. */
export const loadFromBuild = {
  name: 'load-from-build',
  enforce: 'pre',
  resolveId(id, importer) {
    if (!importer || !id.startsWith('.')) return null;
    const path = relative(ROOT, resolve(dirname(importer), id)).replace(/\.js$/, '.ts');
    return isCompiled(path) && existsSync(join(ROOT, path)) ? builtFrom(path) : null;
  },
};

function compileIfStale() {
  const isStale = FOLDERS.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(folder, name)),
  ).some((path) => isCompiled(path) && changedMs(join(ROOT, path)) > changedMs(builtFrom(path)));
  if (isStale) execSync('npx tsc --noCheck --declaration false', { cwd: ROOT, stdio: 'inherit' });
}

/** Vitest's global setup. It keeps a test from passing on a build that is older than the source. */
export function setup(project) {
  compileIfStale();
  project.onTestsRerun(compileIfStale);
}
