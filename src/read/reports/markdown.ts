import { isUndecided } from '../../../processors/model/verdict.js';
import { gradeOf, neverApplied, type Summary } from '../../../processors/statistics/totals.js';
import { plural } from '../../../processors/util/text.js';
import type { TrajectoryView, VerdictView } from '../../../processors/views/types.js';
import { ruleNames } from './pretty-summary.js';
import type { Report } from './report.js';
import { safeLine } from './terminal.js';
import { exceptedText, gradeTotals, MARKS, passHatKText, runFacts, someOf } from './words.js';

/** With the totals, this stays within the 65,536 characters of a pull request comment on GitHub. */
const MAX_DETAILS_LENGTH = 50_000;
const MAX_ITEMS_PER_RUN = 20;
const MAX_PROBLEMS = 10;

/** A code span, where no markup works, and where a host neither makes links nor notifies an `@name`. */
function code(text: string): string {
  const line = safeLine(text, 400);
  const fence = '`'.repeat(1 + (line.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0));
  return fence.length > 1 || line === '' ? `${fence} ${line} ${fence}` : `${fence}${line}${fence}`;
}

function items(verdict: VerdictView): string[] {
  const { grade, mode, severity, findings } = verdict;
  const notes = [mode === 'shadow' && mode, grade === 'fail' ? severity : grade].filter(Boolean).join(', ');
  const rule = `- ${MARKS[grade]} ${code(verdict.rule)} (${notes})`;
  if (isUndecided(verdict)) return [`${rule}: ${code(verdict.explanation)}`];
  return findings.map(({ step, message }) => `${rule}${step === null ? '' : `, step ${step}`}: ${code(message)}`);
}

function section(run: TrajectoryView): string {
  const decided = run.verdicts.filter((each) => !isUndecided(each));
  const all = [...decided, ...run.verdicts.filter(isUndecided)].flatMap(items);
  if (all.length === 0) return '';
  const more = all.length > MAX_ITEMS_PER_RUN ? [`- and ${all.length - MAX_ITEMS_PER_RUN} more`] : [];
  const heading = `### ${MARKS[gradeOf(run) ?? 'not_applicable']} ${code(run.id)}`;
  return `${[heading, '', code(runFacts(run).join(' · ')), '', ...all.slice(0, MAX_ITEMS_PER_RUN), ...more].join('\n')}\n\n`;
}

function totals(summary: Summary): string {
  const { rules, pass_hat_k: passHatK, unreached_cases: unreached, problems } = summary;
  const names = ruleNames(rules);
  const rows = rules.map((rule, i) => {
    const note = rule.excepted ? exceptedText(rule.excepted) : neverApplied(rule) && 'never applied';
    const name = `${code(names[i] ?? '').replaceAll('|', '\\|')}${note ? ` (${note})` : ''}`;
    return `| ${[name, rule.pass, rule.fail, rule.inconclusive, rule.not_applicable, rule.error].join(' | ')} |`;
  });
  const paragraphs = [
    `## trailcheck: ${[plural(summary.trajectories, 'run'), ...gradeTotals(summary).map(({ text }) => text)].join(', ')}`,
    ['| rule | pass | fail | inconclusive | n/a | error |', '|---|--:|--:|--:|--:|--:|', ...rows].join('\n'),
    passHatK && passHatKText(passHatK).join(' · '),
    unreached && `No run reached ${plural(unreached.length, 'case')}: ${code(someOf(unreached))}`,
    problems && '**Some input could not be read, and is left out of these totals.**',
    problems
      ?.slice(0, MAX_PROBLEMS)
      .map((problem) => `- ${code(problem)}`)
      .join('\n'),
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n\n`;
}

/** For a pull request comment or a job summary: the totals, and then as many failed and undecided runs as fit. */
export function markdownReport(): Report {
  const held = { failed: [] as string[], undecided: [] as string[] };
  const heldLength = { failed: 0, undecided: 0 };
  let sections = 0;
  return {
    add(run) {
      const text = section(run);
      const kind = gradeOf(run) === 'fail' ? 'failed' : 'undecided';
      if (text !== '') sections++;
      if (text !== '' && heldLength[kind] < MAX_DETAILS_LENGTH) held[kind].push(text);
      heldLength[kind] += text.length;
      return '';
    },
    *end(summary) {
      yield totals(summary);
      let length = 0;
      for (const text of [...held.failed, ...held.undecided]) {
        length += text.length;
        if (length > MAX_DETAILS_LENGTH) break;
        sections--;
        yield text;
      }
      if (sections > 0) yield `${plural(sections, 'more run')} not shown. \`--format json\` has them all.\n`;
    },
  };
}
