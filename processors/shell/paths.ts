/** A resolved path has no `.` in it, and starts with `/` or with one of the marks `HOME`, `WORKSPACE` and `UNKNOWN`. */

import { HOME, isKnown, UNKNOWN, WORKSPACE, withoutMarks } from './script.js';

/** No system takes a longer path. The limit keeps a long chain of `cd` from taking quadratic time. */
const MAX_PATH_LENGTH = 4096;

const isRooted = (path: string): boolean => ['/', HOME, WORKSPACE, UNKNOWN].includes(path.charAt(0));

/** A Windows drive becomes a top folder, as in Git Bash. A shell drops unquoted backslashes, which loses the path. */
function withoutDrive(path: string): string {
  if (!/^[a-z]:/i.test(path)) return path;
  return /^.:[\\/]/.test(path) ? `/${path.charAt(0).toLowerCase()}/${path.slice(3).replaceAll('\\', '/')}` : UNKNOWN;
}

export function resolve(folder: string, written: string): string {
  const path = withoutDrive(written);
  const whole = isRooted(path) ? path : `${folder}/${path}`;
  if (whole.length > MAX_PATH_LENGTH) return UNKNOWN;
  const [root = '', ...names] = whole.split('/');
  const kept: string[] = [];
  for (const name of names) {
    if (name === '' || name === '.') continue;
    const last = kept.at(-1);
    if (name !== '..') kept.push(name);
    else if (last !== undefined && !isKnown(last)) return UNKNOWN;
    else if (last !== undefined && last !== '..') kept.pop();
    else if (root !== '') kept.push(name);
  }
  return [root, ...kept].join('/') || '/';
}

/** Resolves a path that no shell has expanded, such as a tool's argument. */
export function resolveText(folder: string, text: string): string {
  const isOnDrive = /^\/[a-z]\//.test(folder);
  const path = withoutMarks(isOnDrive ? text.replaceAll('\\', '/') : text);
  return resolve(folder, path.replace(/^~(?=\/|$)/, HOME));
}

export const baseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

export const parentOf = (path: string): string =>
  path.includes('/') ? path.slice(0, path.lastIndexOf('/')) || '/' : '.';

/** Whether `path` is `folder` or lies under it. */
export const isWithin = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
