import { Argument, InvalidArgumentError, Option } from 'commander';
import { SEVERITIES } from '../../processors/model/verdict.js';

export const DEFAULT_URL = 'http://127.0.0.1:4318';

export const repeatable = (flags: string, description: string): Option =>
  new Option(flags, `${description}; repeatable`)
    .argParser((value: string, earlier: readonly string[]) => [...earlier, value])
    .default([], 'none');

export const rulesOption = (): Option =>
  repeatable('-r, --rules <file>', 'a rule set in YAML or JSON, a folder of them, or pack:NAME');

export const casesOption = (): Option => repeatable('--cases <file>', 'a file of cases');

export const configOption = (): Option =>
  new Option('-c, --config <file>', "the service's config, for its assembly settings, rules and cases");

/** The first format is the default. */
export const formatOption = (...formats: readonly string[]): Option =>
  new Option('-f, --format <format>', 'what to print').choices(formats).default(formats[0]);

/** The first choice always applies. Commander's own check of choices would keep only the last one given. */
export const failOnOption = (description: string, ...choices: readonly [string, ...string[]]): Option =>
  new Option('--fail-on <what>', `${description}; repeatable`)
    .choices(choices)
    .argParser((value: string, earlier: readonly string[]) => {
      if (!choices.includes(value)) throw new InvalidArgumentError(`Allowed choices are ${choices.join(', ')}.`);
      return [...earlier, value];
    })
    .default([choices[0]], choices[0]);

export const minSeverityOption = (): Option =>
  new Option('--min-severity <severity>', 'milder rules are reported, and never change the exit code')
    .choices(SEVERITIES)
    .default(SEVERITIES[0]);

export interface StoredOptions {
  readonly config?: string;
  readonly since?: string;
  readonly until?: string;
  readonly service?: string;
  readonly agent?: string;
}

export const storedOptions = (): Option[] => [
  new Option('--since <when>', 'only stored runs that started after this: 24h, or 2026-01-02T03:04:05Z'),
  new Option('--until <when>', 'only stored runs that started before this'),
  new Option('--service <name>', "only this service's stored runs"),
  new Option('--agent <name>', "only this agent's stored runs"),
];

export const filesArgument = (): Argument =>
  new Argument('[files...]', 'recorded traces: files, folders, or - for standard input');
