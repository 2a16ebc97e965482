import type { Command } from 'commander';
import { examples } from '../../help.js';
import {
  casesOption,
  configOption,
  failOnOption,
  filesArgument,
  formatOption,
  minSeverityOption,
  rulesOption,
} from '../../options.js';
import type { GradeOptions } from './run.js';

const DETAILS = `
With no rules and no cases, the built-in set looks for secrets, personal data, invalid arguments and loops.
Hijacked calls are shown too, by a shadow set that does not change the exit code.
Exit code: 0 if nothing failed, 1 if a rule failed, 2 if something could not be graded or a rule broke.`;
const EXAMPLES = examples(
  'trailcheck grade traces.jsonl --rules rules.yaml',
  'trailcheck grade runs/ --cases cases.yaml --format junit > report.xml',
);

export function register(program: Command): void {
  program
    .command('grade')
    .description('grade recorded traces, just as the service would')
    .addArgument(filesArgument())
    .addOption(rulesOption())
    .addOption(casesOption())
    .addOption(configOption())
    .addOption(formatOption('pretty', 'json', 'junit', 'markdown'))
    .addOption(failOnOption('a grade that gives exit code 1', 'fail', 'inconclusive'))
    .addOption(minSeverityOption())
    .option('--all', 'in the pretty format, show every run in full')
    .addHelpText('after', DETAILS)
    .addHelpText('after', EXAMPLES)
    .action(async (files: string[], options: GradeOptions) => (await import('./run.js')).grade(files, options));
}
