import type { Command } from 'commander';
import { examples } from '../../help.js';
import { casesOption, configOption, formatOption, rulesOption, storedOptions } from '../../options.js';
import type { ReplayOptions } from './run.js';

const DETAILS = `
Each rule set is set against the published verdicts of the set that it \`shadows\`, else of the set with its own name.
It also says which reviewed findings it would keep and drop.
It works beside a running service, alerts nobody and changes nothing.
Exit code: 0 whatever would fail, 2 if the store could not be read or a rule broke.`;
const EXAMPLES = examples(
  'trailcheck replay --rules refunds-next.yaml --since 24h --config trailcheck.yaml',
  'trailcheck replay --rules refunds-next.yaml --save conversation-42 > refunds.test.yaml',
);

export function register(program: Command): void {
  const command = program
    .command('replay')
    .description('try rules on stored traffic, and see what would change')
    .addOption(rulesOption())
    .addOption(casesOption())
    .addOption(configOption());
  for (const option of storedOptions()) command.addOption(option);
  command
    .option('--consult', 'also run verify and judge rules, which call the outside world')
    .option(
      '--save <id>',
      'print this conversation, trace or reviewed finding, masked, as a file for `trailcheck test`',
    )
    .addOption(formatOption('pretty', 'json'))
    .addHelpText('after', DETAILS)
    .addHelpText('after', EXAMPLES)
    .action(async (options: ReplayOptions) => (await import('./run.js')).replay(options));
}
