import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import { SEVERITIES } from '../../../../processors/model/verdict.js';
import { FINDING_STATUSES, REVIEW_STATUSES, type ReviewStatus } from '../../../contracts/findings.js';
import { examples } from '../../help.js';
import { DEFAULT_URL, formatOption, repeatable } from '../../options.js';
import type { ListOptions, ReviewOptions } from './run.js';

const LIST_EXAMPLE = 'trailcheck findings --rule cap --label vendor:acme --since 24h';
const REVIEW_EXAMPLE = "trailcheck findings review false_alarm 2865e1e8bd852901 --note 'Expected at month end'";
const REVIEW_DETAILS = `
false_alarm and accepted (true, and allowed this once) end the alert, and open undoes a review. No review changes a grade.
If the service has tokens, put its review token in TRAILCHECK_REVIEW_TOKEN.`;

const urlOption = (): Option => new Option('--url <url>', "the service's address").default(DEFAULT_URL);

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Expected a whole number above 0.');
  return Number(text);
}

export function register(program: Command): void {
  const findings = program
    .command('findings')
    .description("list and review a running service's findings")
    .addHelpText('after', '\nWith no command, it lists. `trailcheck findings list --help` has the filters.')
    .addHelpText('after', examples(LIST_EXAMPLE, REVIEW_EXAMPLE));
  findings
    .command('list', { isDefault: true })
    .description('list findings, newest first')
    .addOption(urlOption())
    .addOption(new Option('--status <status>', 'only these').choices([...FINDING_STATUSES, 'all']).default('open'))
    .option('--rule <id>', "only this rule's")
    .option('--ruleset <name>', "only this rule set's; it may be a shadow set")
    .addOption(new Option('--severity <severity>', 'only this severity').choices(SEVERITIES))
    .option('--tool <name>', 'only at calls of this tool')
    .addOption(repeatable('--label <key:value>', 'only with this alert label'))
    .option('--service <name>', "only this service's")
    .option('--agent <name>', "only this agent's")
    .option('--agent-version <version>', "only this version's")
    .option('--trajectory <id>', 'only in this conversation or trace')
    .addOption(repeatable('--id <id>', 'only this finding'))
    .option('--since <when>', 'only from this time on: 24h, or 2026-01-02T03:04:05Z')
    .option('--until <when>', 'only before this time')
    .option('--limit <count>', 'the most to show', count, 20)
    .option('--cursor <next>', 'go on from the `next` of an earlier list in JSON')
    .addOption(formatOption('pretty', 'json'))
    .addHelpText('after', '\nIf the service has a read token, put that in TRAILCHECK_READ_TOKEN.')
    .addHelpText('after', examples(LIST_EXAMPLE))
    .action(async (options: ListOptions) => (await import('./run.js')).list(options));
  findings
    .command('review')
    .description('say whether findings are true; if an id is unknown, nothing changes')
    .addArgument(new Argument('<status>', 'what they are').choices(REVIEW_STATUSES))
    .argument('<ids...>', 'the ids of the findings')
    .addOption(urlOption())
    .option('--note <text>', 'why')
    .option('--by <name>', 'who reviews (default: your user name)')
    .addOption(formatOption('pretty', 'json'))
    .addHelpText('after', REVIEW_DETAILS)
    .addHelpText('after', examples(REVIEW_EXAMPLE))
    .action(async (status: ReviewStatus, ids: string[], options: ReviewOptions) =>
      (await import('./run.js')).review(status, ids, options),
    );
}
