import type { Summary } from '../../../../processors/statistics/totals.js';
import { plural } from '../../../../processors/util/text.js';
import { SUGGESTED_SET } from '../../../loading/rules/load.js';
import { type Style, safeLine, wrap } from '../../../read/reports/terminal.js';
import { type Check, ruleCheck, telemetryChecks } from './checks.js';
import type { TelemetryStats } from './telemetry-stats.js';

/** What `doctor --format json` prints. */
export interface Diagnosis {
  readonly ok: boolean;
  readonly trajectories: number;
  /** How many runs each framework was seen in. */
  readonly frameworks: Readonly<Record<string, number>>;
  readonly telemetry: readonly Check[];
  readonly rules: readonly Check[];
}

const NO_RUNS: Check = {
  id: 'runs',
  ok: false,
  message: 'no trace has a tool, model, agent or approval span',
  fixes: [
    "Turn on the framework's OpenTelemetry tracing, and point OTEL_EXPORTER_OTLP_ENDPOINT at trailcheck.",
    'For a coding agent, export its log records too. See docs/coding-agents.md.',
    'If it is on, its spans are in a convention that is not known. See docs/frameworks.md for those that are.',
  ],
};

/** `unseen` has a warning for each tool name or key that the rules mention and no run had. */
export function diagnose(stats: TelemetryStats, summary: Summary, unseen: readonly string[]): Diagnosis {
  const telemetry = stats.runs === 0 ? [NO_RUNS] : telemetryChecks(stats);
  const names = unseen.map((message) => ({ id: 'never_seen', ok: false, message, fixes: [] }));
  // Nobody asked for the suggested rules, so telemetry that cannot support them has no fault.
  const chosen = summary.rules.filter(({ ruleset, mode }) => !(ruleset === SUGGESTED_SET && mode === 'shadow'));
  const rules = stats.runs === 0 ? [] : [...chosen.map((totals) => ruleCheck(totals, stats)), ...names];
  return {
    ok: [...telemetry, ...rules].every(({ ok }) => ok),
    trajectories: stats.runs,
    frameworks: Object.fromEntries(stats.frameworks),
    telemetry,
    rules,
  };
}

const MAX_NAME_WIDTH = 40;

function section(title: string, checks: readonly Check[], { colors, columns }: Style): string[] {
  if (checks.length === 0) return [];
  const names = checks.map(({ id }) => safeLine(id.includes('/') ? id : id.replaceAll('_', ' ')));
  const longest = names.reduce((most, name) => Math.max(most, name.length), 0);
  const width = Math.min(MAX_NAME_WIDTH, longest);
  const margin = ' '.repeat(width + 6);
  const wrapped = (text: string): string =>
    wrap(safeLine(text), Math.max(30, columns - margin.length)).join(`\n${margin}`);
  const advice = (fix: string, i: number): string => {
    const first = checks.findIndex(({ fixes }) => fixes.includes(fix));
    return `fix: ${first < i ? `as for ${names[first]}` : fix}`;
  };
  const lines = checks.flatMap(({ ok, message, fixes }, i) => [
    `  ${ok ? colors.green('✓') : colors.yellow('!')} ${names[i]?.padEnd(width)}  ${wrapped(message)}`,
    ...fixes.map((fix) => `${margin}${colors.cyan(wrapped(advice(fix, i)))}`),
  ]);
  return [colors.bold(title), ...lines, ''];
}

export function prettyDiagnosis({ trajectories, frameworks, telemetry, rules }: Diagnosis, style: Style): string {
  const seen = Object.entries(frameworks).map(([name, runs]) => `${safeLine(name)} (${runs})`);
  const faults = (checks: readonly Check[]): number => checks.filter(({ ok }) => !ok).length;
  // Rules pass on runs that have no steps, which says nothing of the telemetry.
  const hasSteps = telemetry.some(({ id, ok }) => id === 'steps' && ok);
  const answer =
    hasSteps && rules.length > 0 && faults(rules) === 0
      ? style.colors.green('This telemetry supports these rules.')
      : style.colors.yellow('This telemetry does not fully support these rules.');
  const lines = [
    `${style.colors.bold(plural(trajectories, 'run'))}${seen.length > 0 ? ` from ${seen.join(', ')}` : ''}\n`,
    ...section('Telemetry', telemetry, style),
    ...section('Rules', rules, style),
    answer,
  ];
  return `${lines.join('\n')}\n`;
}
