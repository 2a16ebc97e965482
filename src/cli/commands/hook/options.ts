import { UserError } from '../../../util/errors.js';

export const AGENT_NAMES = ['claude-code', 'codex', 'gemini'] as const;
export type AgentName = (typeof AGENT_NAMES)[number];

export const DEFAULT_TIMEOUT_SECONDS = 20;
const MAX_TIMEOUT_SECONDS = 300;

/** The flags, as they were given. */
export interface HookOptions {
  readonly agent: AgentName;
  readonly url?: string | undefined;
  readonly rules: readonly string[];
  readonly store?: string | undefined;
  readonly timeout?: string | undefined;
}

export interface HookSettings extends Pick<HookOptions, 'agent' | 'url' | 'rules'> {
  readonly store: string;
  readonly timeoutMs: number;
}

const FLAGS = {
  agent: { type: 'string' },
  url: { type: 'string' },
  rules: { type: 'string', short: 'r', multiple: true },
  store: { type: 'string' },
  timeout: { type: 'string' },
} as const;

/** Reads the flags without Commander. Undefined leaves them to it, for help, for `--print-config` or to name a mistake. */
export function quickOptions(args: string[]): HookOptions | undefined {
  try {
    const { values } = process.getBuiltinModule('node:util').parseArgs({ args, options: FLAGS });
    const agent = AGENT_NAMES.find((name) => name === values.agent);
    return agent && { rules: [], ...values, agent };
  } catch {
    return undefined;
  }
}

const defaultStore = (): string =>
  `${process.env.XDG_STATE_HOME || `${process.getBuiltinModule('node:os').homedir()}/.local/state`}/trailcheck-hook`;

/** Throws `UserError`. */
export function settingsOf({ agent, url, rules, store = defaultStore(), timeout }: HookOptions): HookSettings {
  if ((url === undefined) === (rules.length === 0)) throw new UserError('give either --url or --rules');
  if (store === '') throw new UserError('--store is empty');
  const seconds = Number(timeout ?? DEFAULT_TIMEOUT_SECONDS);
  if (!(seconds > 0 && seconds <= MAX_TIMEOUT_SECONDS)) {
    throw new UserError(`--timeout must be a number of seconds above 0, and at most ${MAX_TIMEOUT_SECONDS}`);
  }
  return { agent, url, rules, store, timeoutMs: seconds * 1000 };
}
