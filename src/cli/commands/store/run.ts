import { pino } from 'pino';
import { plural } from '../../../../processors/util/text.js';
import { backUpStore } from '../../../backends/embedded/backup.js';
import { checkStore, requireStore, type StoreReport } from '../../../backends/embedded/check.js';
import { type Config, loadConfig } from '../../../loading/config/config.js';
import { loadGrader } from '../../../loading/rules/load.js';
import { rebuildIndex } from '../../../service/rebuild-index.js';
import { UserError } from '../../../util/errors.js';
import { maskingErrors } from '../../../util/log.js';
import { EXIT } from '../../exit.js';
import { ProgressBar, type Stage } from '../../progress.js';

export interface StoreOptions {
  readonly config?: string;
}

export interface CheckOptions extends StoreOptions {
  readonly format: 'pretty' | 'json';
}

export interface RebuildOptions extends StoreOptions {
  readonly rules: string[];
  readonly cases: string[];
}

export async function check(options: CheckOptions): Promise<void> {
  const { path } = configOfStore(options).storage;
  const report = await withProgress('checking', (onProgress) => checkStore(path, onProgress));
  print(options.format === 'json' ? [JSON.stringify({ ok: isSound(report), ...report })] : describe(path, report));
  if (!isSound(report)) process.exitCode = EXIT.failed;
}

export async function rebuild(options: RebuildOptions): Promise<void> {
  const config = configOfStore(options);
  const grader = await loadGrader({
    ruleFiles: options.rules.length > 0 ? options.rules : config.rules,
    caseFiles: options.cases.length > 0 ? options.cases : config.cases,
  });
  const errors = pino(
    { level: 'error', base: null, timestamp: false, formatters: { level: (level) => ({ level }) } },
    process.stderr,
  );
  const log = maskingErrors(errors, () => grader.masker);
  const { trajectories, oldIndex } = await withProgress('rebuilding', (onProgress) =>
    rebuildIndex(config, grader, log, onProgress),
  );
  print([
    `Built the index of ${config.storage.path} again, with ${plural(trajectories, 'run')}.`,
    ...(oldIndex ? [`The old one is now ${oldIndex}.`] : []),
    "What was never delivered goes out at the service's next start.",
  ]);
}

export async function backup(folder: string, options: StoreOptions): Promise<void> {
  const { path } = configOfStore(options).storage;
  await withProgress('copying', (onProgress) => backUpStore(path, folder, onProgress));
  const report = await withProgress('checking', (onProgress) => checkStore(folder, onProgress));
  print(describe(folder, report));
  if (!isSound(report)) process.exitCode = EXIT.failed;
}

function configOfStore(options: StoreOptions): Config {
  const config = loadConfig(options.config);
  if (config.cluster) {
    throw new UserError(
      "a cluster's data is in NATS, so back that up. To rebuild a node's index, stop the node and delete its storage.path",
    );
  }
  requireStore(config.storage.path);
  return config;
}

async function withProgress<T>(
  stage: Stage,
  work: (onProgress: (share: number) => void) => T | Promise<T>,
): Promise<T> {
  const bar = new ProgressBar(process.stderr);
  try {
    return await work((share) => bar.update({ stage, share, bytesRead: 0 }));
  } finally {
    bar.clear();
  }
}

const isSound = ({ damage, index_problems, review_problems }: StoreReport): boolean =>
  damage.length + index_problems.length + review_problems.length === 0;

function describe(path: string, report: StoreReport): string[] {
  const { requests, bytes, damage, index_problems, reviews, review_problems } = report;
  const size = `${plural(requests, 'sound request')} in ${(bytes / 2 ** 20).toFixed(1)} MiB`;
  return [
    `${path} is ${isSound(report) ? 'sound' : 'damaged'}: ${size}${reviews > 0 ? `, and ${plural(reviews, 'review')}` : ''}.`,
    ...damage.map(
      (each) =>
        `  journal/${each.file}: ${plural(each.requests, 'request')} lost in ${plural(each.bytes, 'byte')} from byte ${each.offset}`,
    ),
    ...index_problems.map((problem) => `  index.db: ${problem}`),
    ...review_problems.map((problem) => `  reviews.log: ${problem}`),
    ...(damage.length > 0 ? ['The service passes over damaged requests. Only a backup can bring them back.'] : []),
    ...(review_problems.length > 0
      ? ["The service's next start mends the review log from the index. A rebuild before that loses those reviews."]
      : []),
    ...(index_problems.length > 0 ? ['To mend the index, stop the service and run "trailcheck store rebuild".'] : []),
  ];
}

const print = (lines: readonly string[]): void => void process.stdout.write(`${lines.join('\n')}\n`);
