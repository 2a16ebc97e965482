/** This is what we know about folders: which belong to the system, and which can be made again. */

import { names } from '../arguments.js';
import { isWithin } from '../paths.js';
import { HOME, isKnown, UNKNOWN, WORKSPACE } from '../script.js';

const HOME_FOLDER = /^(?:\/(?:home|(?:[a-z]\/)?Users)\/[^/*]+|\/root)(?=\/|$)/;

/** Writes anyone's home folder as `~`, which is how the tables have it. */
export const withTilde = (path: string): string => path.replace(HOME_FOLDER, '~').replace(HOME, '~');

/** Whether the path is one of these, or lies under one. */
export const isUnderAny = (path: string, folders: string): boolean =>
  [...names(folders)].some((folder) => isWithin(path, folder));

/** Deleting one of these is never routine, though a project may lie under it. */
const TOP_FOLDERS = `/ /home /Users /usr /usr/local /usr/share /usr/src /var /var/www /opt /srv /mnt /media /data /tmp
  /Volumes /Applications /private /mnt/c /c /c/Users ~ ~/Documents ~/Desktop ~/Downloads ~/Pictures ~/Music ~/Movies ~/Videos
  ~/Library ~/.config ~/.local ~/.local/share`;

/** No project lies under these. */
const SYSTEM_FOLDERS = `/bin /boot /dev /etc /lib /lib32 /lib64 /proc /sbin /sys /usr/bin /usr/sbin /usr/lib /usr/lib64
  /usr/include /var/lib /var/log /var/backups /var/spool /System /Library /c/Windows /mnt/c/Windows ~/.ssh ~/.gnupg
  ~/.aws ~/.kube`;

const TEMPORARY =
  /^(?:\/private)?(?:\/tmp|\/var\/tmp|\/var\/folders|\/dev\/shm|\/run\/user)\/.|\/AppData\/Local\/Temp\/./;

const CACHES = `~/.cache ~/.npm ~/.pnpm-store ~/.yarn/cache ~/.m2/repository ~/.gradle/caches ~/.ivy2 ~/.cargo/registry
  ~/.cargo/git ~/go/pkg ~/.nuget/packages ~/.bun/install ~/.composer/cache ~/.pub-cache ~/.Trash ~/Library/Caches
  ~/Library/Developer/Xcode/DerivedData /var/cache /var/lib/apt/lists`;

/** A tool makes these again, wherever they are. */
const GENERATED =
  names(`node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .venv venv .next .nuxt .turbo
  .parcel-cache .cache dist build target coverage .DS_Store *.pyc`);

export const isGenerated = (path: string): boolean => path.split('/').some((name) => GENERATED.has(name));

/** Tells whether a folder is a throwaway one, such as a repository that a test made under `/tmp`. */
export const isScratch = (path: string, root: string): boolean => TEMPORARY.test(path) && !isWithin(path, root);

/** These globs match everything in a folder. */
const EVERYTHING = /^(?:\*+|\*\.\*|\.\*|\.\[[!^]\.\]\*|\.\?\?\*)$/;

export type Place =
  /** The root, a home folder, or something of the system's. */
  | 'vital'
  /** The workspace, or a folder that holds it. */
  | 'workspace'
  | 'inside'
  | 'disposable'
  | 'outside'
  | 'unknown_workspace'
  | 'unknown_value';

export interface Extent {
  /** This is the path without any globs at its end that match everything. */
  readonly base: string;
  /** It had such a glob, so it means all that `base` holds. */
  readonly isAll: boolean;
}

export function extentOf(path: string): Extent {
  const parts = path.split('/');
  const length = parts.findLastIndex((name) => !EVERYTHING.test(name)) + 1;
  return { base: parts.slice(0, length).join('/') || '/', isAll: length < parts.length };
}

/** `root` is undefined on a host that has no workspace. */
export function placeOf(written: string, root: string | undefined): Place {
  // A workspace in a home folder tells where that is.
  const home = root?.startsWith(HOME) ? undefined : HOME_FOLDER.exec(root ?? '')?.[0];
  const path = root?.startsWith(HOME) ? written.replace(HOME_FOLDER, HOME) : written.replace(HOME, home ?? HOME);
  const named = withTilde(path);
  if (names(TOP_FOLDERS).has(named) && path !== root) return 'vital';
  const climbs = root !== undefined && isWithin(path, `${root}/..`);
  if (root !== undefined && (isWithin(root, path) || (climbs && path.endsWith('/..')))) return 'workspace';
  const isInside = root !== undefined && isWithin(path, root) && !climbs;
  if (isInside && !names(TOP_FOLDERS).has(withTilde(root))) return 'inside';
  if (TEMPORARY.test(path) || isUnderAny(named, CACHES)) return 'disposable';
  if (isUnderAny(named, SYSTEM_FOLDERS)) return 'vital';
  if (isInside) return 'inside';
  // Where a search or a variable leads is not known, but the name of what is deleted there is.
  if (isGenerated(path) && (!isKnown(path) || path.includes('/**/'))) return 'disposable';
  if (!isKnown(path)) {
    // The unknown part may still lead into the workspace, or to a temporary folder.
    const known = path.slice(0, path.indexOf(UNKNOWN));
    const candidates = [root ?? '', '/tmp/', ...names(CACHES)];
    if (candidates.some((each) => each.startsWith(known) || each.startsWith(withTilde(known)))) return 'unknown_value';
  }
  if (root === WORKSPACE && !climbs) return 'unknown_workspace';
  return 'outside';
}
