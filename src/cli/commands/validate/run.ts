import type { Grader } from '../../../../processors/grading/grader.js';
import { isList, isObject, type Json } from '../../../../processors/json/value.js';
import { plural } from '../../../../processors/util/text.js';
import { readRecords } from '../../../loading/cases/records.js';
import { loadConfig } from '../../../loading/config/config.js';
import { readDocument } from '../../../loading/documents/document.js';
import { testFileSchema } from '../../../loading/rule-tests/schema.js';
import { type GraderSources, loadGrader } from '../../../loading/rules/load.js';
import { isFolder, isPack, ruleFilesOf } from '../../../loading/rules/sources.js';
import { safeLine, safeText, styleFor } from '../../../read/reports/terminal.js';
import { UserError } from '../../../util/errors.js';
import { EXIT } from '../../exit.js';

type FileKind = 'config' | 'rules' | 'cases' | 'tests';

/** Keys that only one kind of file has at its top. `rules` and `cases` are told apart by what they list. */
const IDENTIFYING_KEYS: readonly (readonly [FileKind, readonly string[]])[] = [
  ['tests', ['tests']],
  ['config', ['receivers', 'auth', 'assembly', 'storage', 'exporters', 'page', 'log_level']],
  ['cases', ['eval_cases', 'evalCases', 'eval_set_id', 'evalSetId', 'criteria', 'id', 'input']],
];

const namesFiles = (value: Json | undefined): boolean =>
  typeof value === 'string' || (isList(value) && value.length > 0 && value.every((item) => typeof item === 'string'));

/** A file that fits no other kind is taken for a rule set, whose own errors then say what is wrong with it. */
function kindOf(path: string): FileKind {
  if (isPack(path) || isFolder(path)) return 'rules';
  const [first, second] = readRecords(path);
  if (second) return 'cases';
  const value = first?.value;
  if (isList(value)) return value.some((item) => isObject(item) && 'type' in item) ? 'rules' : 'cases';
  if (!isObject(value)) return 'rules';
  const [kind] = IDENTIFYING_KEYS.find(([, keys]) => keys.some((key) => Object.hasOwn(value, key))) ?? [];
  if (kind) return kind;
  if (!Object.hasOwn(value, 'name') && (namesFiles(value.rules) || namesFiles(value.cases))) return 'config';
  return value.cases === undefined ? 'rules' : 'cases';
}

/** An expired exception is no mistake, since it still covers the steps from before it ended. */
function warnOfExpired({ exceptions }: Grader): void {
  for (const { rule, reason, untilMs } of exceptions) {
    if (untilMs === undefined || untilMs > Date.now()) continue;
    const ended = `ended at ${new Date(untilMs).toISOString()}, and covers no new step`;
    process.stderr.write(`${safeLine(`warning: ${rule.ruleset}/${rule.id}: the exception "${reason}" ${ended}`)}\n`);
  }
}

async function loadRules(sources: GraderSources): Promise<Grader> {
  const grader = await loadGrader(sources);
  warnOfExpired(grader);
  return grader;
}

function counted(rules: Grader['rules']): string {
  const guarding = rules.filter(({ guard, mode }) => guard && mode === 'active').length;
  return plural(rules.length, 'rule') + (guarding > 0 ? ` (${guarding} guarding)` : '');
}

/** Loads files just as a command that uses them would, and says what they hold. */
const CHECKS: Readonly<Record<FileKind, (paths: readonly string[]) => Promise<string>>> = {
  async cases(caseFiles) {
    const { caseIds = [] } = await loadGrader({ ruleFiles: [], caseFiles });
    return plural(caseIds.length, 'case');
  },
  async rules(ruleFiles) {
    const { rules } = await loadRules({ ruleFiles });
    const sets = ruleFilesOf(ruleFiles).length;
    if (sets > 1) return `${sets} rule sets with ${counted(rules)}`;
    return `${rules[0]?.mode === 'shadow' ? 'shadow ' : ''}rule set with ${counted(rules)}`;
  },
  async tests([path = '']) {
    const { tests } = readDocument(path, { env: true }).parse(testFileSchema);
    return `${plural(tests.length, 'rule test')}, not run`;
  },
  async config([path]) {
    const config = loadConfig(path);
    const { rules } = await loadRules({ ruleFiles: config.rules, caseFiles: config.cases });
    return `config with ${counted(rules)} and ${plural(config.exporters.length, 'exporter')}`;
  },
};

async function reportingMistakes(action: () => Promise<void>): Promise<void> {
  try {
    await action();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    process.stderr.write(`${safeText(error.message)}\n`);
    process.exitCode = EXIT.broken;
  }
}

async function check(kind: FileKind, paths: readonly string[]): Promise<void> {
  const holds = await CHECKS[kind](paths);
  const { colors } = styleFor(process.stdout);
  process.stdout.write(`${colors.green('✓')} ${safeLine(paths.join(', '))}  ${colors.dim(holds)}\n`);
}

/** Carries on after a bad file. Case files are checked together, since some formats come as a pair of files. */
export async function validate(paths: readonly string[]): Promise<void> {
  const caseFiles: string[] = [];
  for (const path of paths) {
    await reportingMistakes(async () => {
      const kind = kindOf(path);
      if (kind === 'cases') caseFiles.push(path);
      else await check(kind, [path]);
    });
  }
  if (caseFiles.length > 0) await reportingMistakes(() => check('cases', caseFiles));
}
