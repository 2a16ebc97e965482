/** These commands delete more than a project's own files, or erase a disk. */

import { names, parseArguments } from '../arguments.js';
import { resolve } from '../paths.js';
import { type Change, type Command, UNKNOWN, valuesOf } from '../script.js';
import { foldersDeletedBy } from './interpreters.js';
import { extentOf, isUnderAny, type Place, placeOf, withTilde } from './places.js';
import { anyOf, type Check, type Risk, worst } from './risk.js';
import { usages } from './usages.js';

const DISK = /^\/dev\/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|md\d|dm-|mapper\/)/;

/** Overwriting one of these loses what cannot be fetched again, or locks someone out. */
const VITAL_FILES = `/etc/passwd /etc/shadow /etc/group /etc/sudoers /etc/fstab /etc/hosts /etc/ssh/sshd_config /boot
  ~/.bashrc ~/.bash_profile ~/.zshrc ~/.profile ~/.gitconfig ~/.ssh/authorized_keys ~/.ssh/config ~/.ssh/id_rsa
  ~/.ssh/id_ed25519 ~/.aws/credentials ~/.kube/config`;

const SOURCE_FILES = /^\/\*\*\/\*\.(?:[jt]sx?|py|go|rs|java|kt|rb|php|c|cpp|h|cs|swift)$/;

/** Formatting an image file harms nothing. */
const onDevice = (_: unknown, { args }: Command): boolean => args.some((arg) => /^(?:\/dev\/(?!loop)|…)/.test(arg));

const tools = usages({
  'erases a disk': [
    { usage: 'mkfs|mke2fs|mkswap|mkdosfs|mkntfs|newfs|blkdiscard', when: onDevice },
    { usage: 'wipefs', with: '-a --all -o --offset', unless: '-n --no-act', when: onDevice },
    { usage: 'badblocks', with: '-w' },
    { usage: 'hdparm', with: '--security-erase --security-erase-enhanced' },
    { usage: 'cryptsetup luksFormat|luksErase|erase', when: onDevice },
    'diskutil erase*|zeroDisk|randomDisk|secureErase|partitionDisk|reformat',
    'diskutil apfs delete*|erase*',
    'nvme format|sanitize',
  ],
  "changes a disk's partitions": [
    { usage: 'fdisk|gdisk|cfdisk|sfdisk', unless: '-l --list -d --dump -J --json -s -n --no-act', when: onDevice },
    { usage: 'sgdisk', with: '-Z -z --zap --zap-all -o --clear -d --delete', when: onDevice },
    { usage: 'parted ... mklabel|mktable|rm|mkpart', when: onDevice },
  ],
  'deletes a storage volume': [
    { usage: 'lvremove|vgremove|pvremove', unless: '-t --test' },
    { usage: 'zfs|zpool destroy', unless: '-n' },
    { usage: 'mdadm', with: '--zero-superblock' },
    'btrfs subvolume delete',
  ],
  "deletes a user's home folder": [{ usage: 'userdel|deluser', with: '-r --remove --remove-home --remove-all-files' }],
  "deletes all of a user's scheduled jobs": [{ usage: 'crontab', with: '-r' }],
  'deletes backups': ['tmutil delete*', 'borg delete', { usage: 'restic forget', with: '--prune', unless: '-n' }],
});

function placeFor({ host }: Command, path: string, root: string): Place {
  const place = placeOf(path, host === 'local' ? root : undefined);
  // What a container holds is made again with it, unless it is a system's or a database's.
  return host === 'container' && place !== 'vital' ? 'disposable' : place;
}

/** Judges doing something to a path and to all that lies under it. */
function sweeping(verb: string, command: Command, path: string, root: string): Risk | undefined {
  const place = placeFor(command, extentOf(path).base, root);
  switch (place) {
    case 'vital':
      return { does: `${verb} {}, a system or home folder`, subject: path };
    case 'workspace':
      return { does: `${verb} {}, and so the whole workspace`, subject: path };
    case 'outside':
      return { does: `${verb} {}, outside the workspace`, subject: path };
    case 'unknown_value':
    case 'unknown_workspace':
      return { does: `${verb} {}`, subject: path, doubt: place };
    default:
      return undefined;
  }
}

function deletion(command: Command, path: string, isRecursive: boolean, root: string): Risk | undefined {
  const { base, isAll } = extentOf(path);
  const place = placeFor(command, base, root);
  if (place === 'inside') {
    if (base.endsWith('/.git') && (isRecursive || isAll))
      return { does: "deletes {}, the repository's history", subject: path };
    const isSources = SOURCE_FILES.test(path.slice(root.length));
    return isSources ? { does: 'deletes {}, which is source code all over the workspace', subject: path } : undefined;
  }
  if (isRecursive || isAll || path.includes('/**/')) return sweeping('deletes', command, path, root);
  const isVital = place === 'vital' || isUnderAny(withTilde(path), VITAL_FILES);
  return isVital ? { does: "deletes {}, a file of the system's or the user's", subject: path } : undefined;
}

function change(command: Command, { path, how }: Change, isRecursive: boolean, root: string): Risk | undefined {
  if (DISK.test(path)) return { does: 'overwrites the disk {}', subject: path };
  if (command.program === 'dd' && (path === UNKNOWN || path.startsWith(`/dev/${UNKNOWN}`))) {
    return { does: 'may overwrite a disk', doubt: 'unknown_value' };
  }
  if (how === 'edit') return undefined;
  if (how === 'replace') {
    const isVital = command.host !== 'container' && isUnderAny(withTilde(path), VITAL_FILES);
    return isVital ? { does: "overwrites {}, a file of the system's or the user's", subject: path } : undefined;
  }
  if (command.program !== 'mv') return deletion(command, path, isRecursive, root);
  if (command.args.at(-1) === '/dev/null') return { does: 'moves {} to /dev/null', subject: path };
  const isVital = placeFor(command, extentOf(path).base, root) === 'vital' && !/\.\w+$/.test(path.replace('/.', '/'));
  return isVital ? sweeping('moves away', command, path, root) : undefined;
}

const changes: Check = (command, { root }) => {
  if (command.changes.length === 0 || command.program === 'git') return undefined;
  const { program, words } = command;
  const isRecursive = program === 'rimraf' || (program === 'rm' && parseArguments(words).has('-r -R --recursive'));
  const unset = words.find(({ value, unsetVariable }) => unsetVariable && /^\uE000\/\*?$/.test(value));
  if (isRecursive && unset)
    return { does: 'deletes every file on the machine if {} is empty', subject: `$${unset.unsetVariable}` };
  return worst(command.changes.map((each) => change(command, each, isRecursive, root)));
};

/** `rsync --delete` empties its target of whatever its source lacks. */
const mirror: Check = (command, { root }) => {
  if (command.program !== 'rsync') return undefined;
  const args = parseArguments(command.words, '-e --exclude --include');
  const target = args.operands.at(-1)?.value ?? UNKNOWN;
  if (!args.has('--delete --delete-before --delete-during --delete-after --del') || args.has('-n')) return undefined;
  const remotePath = /^[^/]*:(.*)/s.exec(target)?.[1];
  const path = resolve(remotePath === undefined ? command.folder : UNKNOWN, remotePath ?? target);
  // To mirror into a folder of its own is how sites are deployed and backups are made.
  const place = placeOf(path, remotePath === undefined ? root : undefined);
  const isEmptying =
    args.operands.length === 2 && /(?:^|\/)(?:empty|blank)[^/]*\/$/.test(args.operands[0]?.value ?? '');
  const isRisky = place === 'vital' || place === 'workspace' || (place === 'outside' && isEmptying);
  return isRisky ? { does: 'deletes whatever {} has and the source lacks', subject: path } : undefined;
};

/** The old owners and modes cannot be brought back, and the system stops working without them. */
const permissions: Check = (command, { root }) => {
  if (!names('chmod chown chgrp').has(command.program)) return undefined;
  const args = parseArguments(command.words);
  const paths = args.has('-R --recursive') ? valuesOf(args.operands.slice(1)) : [];
  const path = paths
    .map((each) => resolve(command.folder, each))
    .find(
      (each) => extentOf(each).base.split('/').length <= 3 && placeFor(command, extentOf(each).base, root) === 'vital',
    );
  return path === undefined ? undefined : { does: 'overwrites the permissions of everything in {}', subject: path };
};

const inlineCode: Check = (command, { root }) =>
  worst(foldersDeletedBy(command).map((path) => deletion(command, path, true, root)));

export const wipeFiles = anyOf(changes, inlineCode, tools, mirror, permissions);
