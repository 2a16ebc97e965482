import { Marked } from 'marked';
import { SaxesParser } from 'saxes';
import { expect, test } from 'vitest';
import { jsonReport } from '../../../../src/read/reports/json.js';
import { junitReport } from '../../../../src/read/reports/junit.js';
import { markdownReport } from '../../../../src/read/reports/markdown.js';
import { prettyReport } from '../../../../src/read/reports/pretty.js';
import { PLAIN } from '../../../../src/read/reports/terminal.js';
import { call } from '../../../support/spans.js';
import { BUSY_RUN, graded, HOSTILE, RULES, rendered } from './support.js';

/** Throws unless the XML is well formed. */
function elements(xml) {
  const found = [];
  const parser = new SaxesParser();
  parser.on('opentag', ({ name, attributes }) => found.push({ tag: name, ...attributes }));
  parser.write(xml).close();
  return found;
}

const suites = (xml) => elements(xml).filter(({ tag }) => tag === 'testsuite');
const junit = (result, gate = { failOn: ['fail'], minSeverity: 'info' }) => rendered(junitReport(gate), result);
const hostile = () => graded([[`drop${HOSTILE}`]]);

test('JUnit has a suite for each run, in which just what fails the command is a failure', async () => {
  const result = await graded([BUSY_RUN, ['lookup']]);
  expect(suites(junit(result))).toMatchObject([
    { name: 'c0', tests: '3', failures: '1', errors: '0', skipped: '2' },
    { name: 'c1', tests: '3', failures: '0', errors: '0', skipped: '1' },
  ]);
  const strict = (minSeverity) => suites(junit(result, { failOn: ['fail', 'inconclusive'], minSeverity }))[0].failures;
  expect([strict('info'), strict('critical')]).toEqual(['2', '1']);
  const shadow = await graded([BUSY_RUN], { ...RULES, mode: 'shadow' });
  expect(suites(junit(shadow))).toMatchObject([{ failures: '0', skipped: '3' }]);
});

test('JUnit reports input that was not graded', () => {
  const summary = { problems: ['a:2: not valid JSON'], unreached_cases: ['refund'] };
  const xml = junit({ trajectories: [], summary });
  expect(suites(xml)).toMatchObject([{ name: 'not graded', errors: '1', skipped: '1' }]);
});

test('text from a trace stays text in JUnit', async () => {
  const found = elements(junit(await hostile()));
  expect(found.find(({ tag }) => tag === 'failure').message).toContain('</testsuite>]]>&');
  expect(found.map(({ tag }) => tag)).not.toContain('img');
});

test('text from a trace stays code in Markdown', async () => {
  const result = await hostile();
  const summary = {
    ...result.summary,
    rules: result.summary.rules.with(0, { ...result.summary.rules[0], rule: 'a|b' }),
  };
  const html = new Marked().parse(rendered(markdownReport(), { ...result, summary }));
  expect(html).toContain('&lt;img src=x&gt; @team [a](b)');
  expect(html).toContain('<td><code>a|b</code></td>');
  expect(html.replace(/<code>[^<]*<\/code>/g, '')).not.toMatch(/img|@team|href/);
});

test('Markdown leads with the totals, and fits a pull request comment', async () => {
  const markdown = rendered(markdownReport(), await graded(Array.from({ length: 600 }, () => ['drop'])));
  expect(markdown).toMatch(/^## trailcheck: 600 runs, 600 failed\n/);
  expect(markdown.length).toBeLessThan(65_536);
  const [, leftOut] = markdown.match(/(\d+) more runs not shown/);
  expect(markdown.match(/^### /gm).length + Number(leftOut)).toBe(600);
});

test('JSON is exact, and harmless on a terminal', async () => {
  const result = await graded([[call('post', '{"id":9007199254740993}', { result: { note: `${HOSTILE}\u{e0041}` } })]]);
  const json = rendered(jsonReport(), result);
  expect(json).toContain('{"id":9007199254740993}');
  expect(json).not.toMatch(/[\x9b\u202e\u{e0041}]/u);
  expect(JSON.parse(json).trajectories[0].steps[0].result.note).toBe(`${HOSTILE}\u{e0041}`);
});

test('every format counts what was excepted', async () => {
  const rule = { id: 'cap', type: 'forbidden_tools', calls: 'pay', except: [{ where: true, reason: 'Agreed' }] };
  const result = await graded([['pay', 'pay'], ['pay']], { rules: [rule] });
  expect(JSON.parse(rendered(jsonReport(), result))).toMatchObject({
    trajectories: [{ verdicts: [{ excepted: 2 }] }, { verdicts: [{ excepted: 1 }] }],
    summary: { rules: [{ pass: 2, excepted: 3 }] },
  });
  expect(suites(junit(result))).toMatchObject([{ failures: '0' }, { failures: '0' }]);
  expect(junit(result)).toContain('<system-out>2 excepted</system-out>');
  expect(rendered(markdownReport(), result)).toContain('`cap` (3 excepted)');
  expect(rendered(prettyReport(PLAIN), result).match(/\d excepted/g)).toEqual([2, 1, 3].map((n) => `${n} excepted`));
});
