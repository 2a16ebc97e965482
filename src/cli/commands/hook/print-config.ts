import { resolve } from 'node:path';
import { remoteGuard } from '../../../../instrumentation/guard/client.js';
import { loadGuardSetup } from '../../../guard/setup.js';
import { resolveRuleSources } from '../../../loading/rules/sources.js';
import { messageOf, UserError } from '../../../util/errors.js';
import { packagePath } from '../../../util/package.js';
import { AGENTS } from './agents.js';
import { type HookOptions, settingsOf } from './options.js';

/** An agent runs the call when its own time limit passes, so that comes well after ours. */
const MARGIN_MS = 30_000;
/** An agent also runs the call if Node is missing or is killed. This turns any such end into a refusal. */
const FAIL_CLOSED = '"$@" || { [ $? = 2 ] || echo "trailcheck: the hook could not run" >&2; exit 2; }';

const quoted = (word: string): string => (/^[\w@:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

function commandOf({ agent, url, rules, store, timeout }: HookOptions): string {
  const flags = [
    ['--agent', agent],
    ['--url', url],
    ...resolveRuleSources(rules, (path) => resolve(path)).map((source) => ['--rules', source]),
    ['--store', store && resolve(store)],
    ['--timeout', timeout],
  ].flatMap(([flag = '', value]) => (value === undefined ? [] : [flag, value]));
  const program = [process.execPath, packagePath('dist', 'src', 'cli', 'main.js')];
  return ['sh', '-c', FAIL_CLOSED, 'sh', ...program, 'hook', ...flags].map(quoted).join(' ');
}

function checkUrl(url: string): void {
  try {
    remoteGuard({ url });
  } catch (error) {
    throw new UserError(messageOf(error));
  }
}

/** Prints the settings on stdout, and where they go on stderr. A mistake in the flags or the rules is reported now. */
export async function printConfig(options: HookOptions): Promise<void> {
  const { url, rules, timeoutMs } = settingsOf(options);
  if (url === undefined) await loadGuardSetup(rules, (message) => process.stderr.write(`warning: ${message}\n`));
  else checkUrl(url);
  const { events, timeoutUnitMs, hookName, settingsFile, lastStep } = AGENTS[options.agent];
  const timeout = Math.ceil((timeoutMs + MARGIN_MS) / timeoutUnitMs);
  const entry = [{ hooks: [{ name: hookName, type: 'command', command: commandOf(options), timeout }] }];
  const hooks = Object.fromEntries(Object.keys(events).map((name) => [name, entry]));
  process.stdout.write(`${JSON.stringify({ hooks }, null, 2)}\n`);
  process.stderr.write(`Add this to ${settingsFile}. ${lastStep}\n`);
}
