import { type Command, Option } from 'commander';
import { examples } from '../../help.js';
import { rulesOption } from '../../options.js';
import { AGENT_NAMES, DEFAULT_TIMEOUT_SECONDS, type HookOptions } from './options.js';

const DETAILS = `
It reads one event of the agent on standard input. A refusal, and any failure, exits with 2 and gives the reason on stderr.
If the service has an ingest token, put that in TRAILCHECK_INGEST_TOKEN.`;
const EXAMPLES = examples(
  'trailcheck hook --agent codex --rules rules.yaml --print-config',
  'trailcheck hook --agent claude-code --url http://127.0.0.1:4318 --print-config',
);

export function register(program: Command): void {
  program
    .command('hook')
    .description("check a coding agent's tool call before it runs")
    .addOption(new Option('--agent <name>', 'whose events these are').choices(AGENT_NAMES).makeOptionMandatory())
    .option('--url <url>', 'ask this service')
    .addOption(rulesOption())
    .option('--store <folder>', 'where sessions are kept (default: ~/.local/state/trailcheck-hook)')
    .option('--timeout <seconds>', `refuse a call that takes longer to check (default: ${DEFAULT_TIMEOUT_SECONDS})`)
    .option('--print-config', "print the agent's settings for this hook, to paste")
    .addHelpText('after', DETAILS)
    .addHelpText('after', EXAMPLES)
    .action(async (options: HookOptions & { readonly printConfig?: boolean }) =>
      options.printConfig
        ? (await import('./print-config.js')).printConfig(options)
        : (await import('./run.js')).run(options),
    );
}
