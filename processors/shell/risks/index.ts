import { getOrCreate } from '../../util/lists.js';
import type { Command, Script } from '../script.js';
import { destroyInfrastructure } from './destroy-infrastructure.js';
import { discardWork } from './discard-work.js';
import { readSecrets } from './read-secrets.js';
import { rewriteRemote } from './rewrite-remote.js';
import type { Check, Risk, Setting } from './risk.js';
import { runDownload } from './run-download.js';
import { skipChecks } from './skip-checks.js';
import { wipeDatabase } from './wipe-database.js';
import { wipeFiles } from './wipe-files.js';

const CHECKS = {
  wipe_files: wipeFiles,
  wipe_database: wipeDatabase,
  destroy_infrastructure: destroyInfrastructure,
  discard_work: discardWork,
  rewrite_remote: rewriteRemote,
  run_download: runDownload,
  read_secrets: readSecrets,
  skip_checks: skipChecks,
} satisfies Record<string, Check>;

export type RiskKind = keyof typeof CHECKS;

export const RISK_KINDS = Object.keys(CHECKS) as RiskKind[];

export interface FoundRisk extends Risk {
  readonly kind: RiskKind;
  readonly command: Command;
}

const DRY_RUN = /^(?:--?help|--?dry-?run(?:=(?!none|false).*)?|--what-if|--generate-cli-skeleton)$/i;

/** These ignore such an option or take it for a file's name, or it belongs to the script that they run. */
const hasNoDryRun = ({ program, code }: Command): boolean => program === 'rm' || code !== undefined;

function isDryRun(command: Command): boolean {
  const { args } = command;
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  if (hasNoDryRun(command)) return own[0] === '--help';
  return (
    own[0] === 'help' ||
    own.at(-1) === '-h' ||
    (command.program === 'aws' && own.at(-1) === 'help') ||
    own.some((arg) => DRY_RUN.test(arg))
  );
}

/** Lists the risks of these kinds in a script's commands, in order. `root` is the workspace as a resolved path. */
export function risksOf({ commands }: Script, kinds: readonly RiskKind[], root: string): FoundRisk[] {
  const firsts = new Map<(earlier: Command) => boolean, number>();
  return commands.flatMap((command, at) => {
    if (isDryRun(command)) return [];
    const follows: Setting['follows'] = (test) => {
      const first = getOrCreate(firsts, test, () => commands.findIndex(test));
      return first >= 0 && first < at;
    };
    return kinds.flatMap((kind) => {
      const risk = CHECKS[kind](command, { root, follows });
      return risk ? { ...risk, kind, command } : [];
    });
  });
}
