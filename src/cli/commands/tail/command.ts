import { type Command, Option } from 'commander';
import { SEVERITIES } from '../../../../processors/model/verdict.js';
import { examples } from '../../help.js';
import { DEFAULT_URL, formatOption, repeatable } from '../../options.js';
import type { TailOptions } from './run.js';

const EXAMPLES = examples('trailcheck tail', 'trailcheck tail --min-severity critical --format json | jq .url');

export function register(program: Command): void {
  program
    .command('tail')
    .description("follow a running service's findings as they come")
    .argument('[url]', "the service's address", DEFAULT_URL)
    .option('--url <url>', 'the same, as other commands take it')
    .addOption(repeatable('--rule <id>', 'only this rule, by id or glob'))
    .addOption(repeatable('--service <name>', 'only this service, by name or glob'))
    .addOption(new Option('--min-severity <severity>', 'the mildest to show').choices(SEVERITIES).default('info'))
    .addOption(formatOption('pretty', 'json'))
    .addHelpText('after', '\nIf the service has a read token, put that in TRAILCHECK_READ_TOKEN.')
    .addHelpText('after', EXAMPLES)
    .action(async (url: string, options: TailOptions & { url?: string }) =>
      (await import('./run.js')).tail(options.url ?? url, options),
    );
}
