/** Parses the command line, and runs the command. */

import { inspect } from 'node:util';
import { Command, CommanderError } from 'commander';
import { safeText } from '../read/reports/terminal.js';
import { Overloaded, UserError } from '../util/errors.js';
import { VERSION } from '../util/package.js';
import { register as compare } from './commands/compare/command.js';
import { register as demo } from './commands/demo/command.js';
import { register as doctor } from './commands/doctor/command.js';
import { register as findings } from './commands/findings/command.js';
import { register as grade } from './commands/grade/command.js';
import { register as hook } from './commands/hook/command.js';
import { register as init } from './commands/init/command.js';
import { register as replay } from './commands/replay/command.js';
import { register as serve } from './commands/serve/command.js';
import { register as show } from './commands/show/command.js';
import { register as store } from './commands/store/command.js';
import { register as tail } from './commands/tail/command.js';
import { register as test } from './commands/test/command.js';
import { register as validate } from './commands/validate/command.js';
import { EXIT } from './exit.js';
import { examples } from './help.js';

/** `--help` lists the commands in this order. Each loads its heavy parts only when it runs. */
const COMMANDS = [demo, serve, tail, findings, grade, show, compare, replay, init, validate, test, doctor, store, hook];

/** Runs the command that `args` name, and sets the exit code of the process. */
export async function run(args: readonly string[]): Promise<void> {
  const program = new Command('trailcheck')
    .description('Grades what AI agents do, from their OpenTelemetry traces.')
    .version(VERSION)
    .showHelpAfterError('Add --help for usage.')
    .exitOverride()
    .addHelpText('after', examples('trailcheck demo', 'trailcheck grade traces.jsonl --rules rules.yaml'));
  for (const register of COMMANDS) register(program);

  // A reader that closes the pipe early, such as `head`, is not an error. A full disk is.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return;
    process.stderr.write(`cannot write the output: ${error.message}\n`);
    process.exit(EXIT.broken);
  });
  process.stderr.on('error', () => {});

  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? EXIT.passed : EXIT.broken;
    if (error instanceof UserError || error instanceof Overloaded) process.stderr.write(`${safeText(error.message)}\n`);
    else if (!(error instanceof CommanderError)) process.stderr.write(`${inspect(error)}\n`);
  }
}
