import type { TrajectoryView, VerdictView } from '../../../processors/views/types.js';
import { failsOnNoRuns, gateResultOf, NO_RUNS, type ReleaseGate } from './release-gate.js';
import type { Report } from './report.js';
import { safeLine, safeText } from './terminal.js';
import { exceptedText, guardMark } from './words.js';

interface TestCase {
  readonly name: string;
  readonly element: 'failure' | 'error' | 'skipped' | null;
  readonly type: string;
  readonly message: string;
  readonly details: string;
  readonly excepted?: number | undefined;
}

const ELEMENTS = { passed: 'skipped', failed: 'failure', broken: 'error' } as const;
const OPENING = '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="trailcheck">\n';

/** XML cannot hold control characters even as references, so `safeText` escapes them first. */
const xml = (text: string): string => safeText(text).replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);

const attributes = (values: Readonly<Record<string, string | number>>): string =>
  Object.entries(values)
    .map(([key, value]) => ` ${key}="${xml(safeLine(`${value}`))}"`)
    .join('');

function suite(name: string, cases: readonly TestCase[], seconds = 0): string {
  const count = (element: TestCase['element']): number => cases.filter((each) => each.element === element).length;
  const counts = { tests: cases.length, failures: count('failure'), errors: count('error'), skipped: count('skipped') };
  const lines = cases.map(({ element, type, message, details, ...test }) => {
    const opening = `    <testcase${attributes({ classname: name, name: test.name })}`;
    const output = test.excepted ? `      <system-out>${exceptedText(test.excepted)}</system-out>\n` : '';
    if (element === null) return output ? `${opening}>\n${output}    </testcase>\n` : `${opening}/>\n`;
    const facts = attributes(element === 'skipped' ? { message } : { message, type });
    return `${opening}>\n      <${element}${facts}>${xml(details)}</${element}>\n${output}    </testcase>\n`;
  });
  return `  <testsuite${attributes({ name, ...counts, time: seconds.toFixed(3) })}>\n${lines.join('')}  </testsuite>\n`;
}

function testCase(verdict: VerdictView, run: TrajectoryView, gate: ReleaseGate): TestCase {
  const { grade, mode, trace_id: traceId } = verdict;
  const element = grade === 'pass' ? null : ELEMENTS[gateResultOf(verdict, gate)];
  const label = element === 'skipped' ? `${mode === 'shadow' ? 'shadow ' : ''}${grade}: ` : '';
  return {
    name: `${verdict.ruleset}/${verdict.rule}${traceId !== null && run.trace_ids.length > 1 ? ` (trace ${traceId})` : ''}`,
    element,
    excepted: verdict.excepted,
    type: verdict.reason ?? verdict.severity,
    message: `${label}${verdict.explanation}`,
    details: verdict.findings
      .map(
        (finding) => `${finding.step === null ? '' : `step ${finding.step}: `}${guardMark(finding)}${finding.message}`,
      )
      .join('\n'),
  };
}

/** A suite for each run, and a test for each verdict. Only what changes the exit code is a failure or an error. */
export function junitReport(gate: ReleaseGate): Report {
  let opening = OPENING;
  const opened = (text: string): string => {
    const whole = opening + text;
    opening = '';
    return whole;
  };
  return {
    add(run) {
      const cases = run.verdicts.map((verdict) => testCase(verdict, run, gate));
      const name = run.case === null ? run.id : `${run.id} (case ${run.case})`;
      return opened(suite(name, cases, (run.duration_ms ?? 0) / 1000));
    },
    end({ trajectories, problems = [], unreached_cases: unreached = [] }) {
      const rest = [
        ...(trajectories === 0 && failsOnNoRuns(gate)
          ? [{ name: 'runs', element: 'failure' as const, message: NO_RUNS }]
          : []),
        ...problems.map((message, i) => ({ name: `input problem ${i + 1}`, element: 'error' as const, message })),
        ...unreached.map((id) => ({ name: `case ${id}`, element: 'skipped' as const, message: 'no run reached it' })),
      ].map((test) => ({ ...test, type: 'input', details: '' }));
      return [opened(`${rest.length > 0 ? suite('not graded', rest) : ''}</testsuites>\n`)];
    },
  };
}
