import { stringifyJson } from '../../../processors/json/text.js';
import { isObject, type Json } from '../../../processors/json/value.js';
import type { Grade } from '../../../processors/model/verdict.js';
import type { Summary } from '../../../processors/statistics/totals.js';
import { dollars, plural } from '../../../processors/util/text.js';
import type { FindingView, StepView, SummaryView } from '../../../processors/views/types.js';
import { safeLine } from './terminal.js';

export const MARKS: Readonly<Record<Grade, string>> = {
  pass: '✓',
  fail: '✗',
  inconclusive: '?',
  not_applicable: '-',
  error: '!',
};

export function duration(ms: number): string {
  if (ms < 1) return '<1 ms';
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
}

export function runFacts(run: SummaryView): string[] {
  const tokens = run.usage.input_tokens + run.usage.output_tokens;
  const facts = [
    [...new Set([run.service, run.agent])].filter((name) => name !== null).join('/'),
    run.version !== null && `version ${run.mixed?.version?.join(', then ') ?? run.version}`,
    run.case !== null && `case ${run.case}`,
    run.trial !== null && `trial ${run.trial}`,
    run.reward !== null && `reward ${run.reward}`,
    plural(run.step_count, 'step'),
    run.trace_ids.length > 1 && plural(run.trace_ids.length, 'trace'),
    run.duration_ms !== null && duration(run.duration_ms),
    tokens > 0 && plural(tokens, 'token'),
    typeof run.usage.cost === 'number' && dollars(run.usage.cost),
  ];
  return facts.flatMap((fact) => (fact ? [safeLine(fact, 60)] : []));
}

/** An object's members without the braces and the quoted keys, which a reader does not need. */
export function valueText(value: Json): string {
  if (!isObject(value)) return typeof value === 'string' ? value : stringifyJson(value);
  return Object.entries(value)
    .map(([key, item]) => `${key}=${stringifyJson(item)}`)
    .join(' ');
}

export function contentText(value: Json, state: StepView['args_state']): string {
  if (state === 'present') return valueText(value);
  return state === 'truncated' ? `(truncated) ${valueText(value)}` : `(${state.replace('_', ' ')})`;
}

const GRADE_PHRASES = [
  ['fail', 'failed'],
  ['error', 'with a broken rule'],
  ['inconclusive', 'inconclusive'],
  ['pass', 'passed'],
  ['not_applicable', 'that no rule applied to'],
] as const;

/** Phrases such as `2 failed` and `10 passed`, worst first. */
export const gradeTotals = ({ grades }: Summary): { grade: Grade; text: string }[] =>
  GRADE_PHRASES.filter(([grade]) => grades[grade] > 0).map(([grade, words]) => ({
    grade,
    text: `${grades[grade].toLocaleString('en-US')} ${words}`,
  }));

const MAX_K_SHOWN = 8;

export const passHatKText = (means: Readonly<Record<string, number>>): string[] =>
  Object.entries(means)
    .slice(0, MAX_K_SHOWN)
    .map(([k, mean]) => `pass^${k} ${mean.toFixed(3)}`);

export function someOf(names: readonly string[], limit = 10): string {
  const shown = names.slice(0, limit).map((name) => safeLine(name, 60));
  return `${shown.join(', ')}${names.length > limit ? ` and ${names.length - limit} more` : ''}`;
}

export const exceptedText = (count: number): string => `${count.toLocaleString('en-US')} excepted`;

/** This goes before a finding's message, which is worded as if the call had run. */
export const guardMark = ({ blocked, approved }: Pick<FindingView, 'blocked' | 'approved'>): string =>
  blocked ? '[blocked] ' : approved ? '[approved] ' : '';
