import { execFile } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { cli, cliPath } from '../../support/cli.js';
import { scratch } from '../../support/scratch.js';
import { call, request, trace } from '../../support/spans.js';

const [, inTest] = readFileSync('docs/library.md', 'utf8').match(/```js\n(.*?)```/s);
const customRule = readFileSync('examples/library/small-refunds.mjs', 'utf8');

/** A user's project, in which `trailcheck` is the build, reached through the package's own `exports`. */
function project() {
  const { path, write } = scratch();
  const installed = dirname(write('node_modules/trailcheck/package.json', readFileSync('package.json')));
  symlinkSync(resolve(cliPath, '../../..'), join(installed, 'dist'));
  symlinkSync(resolve('node_modules/@opentelemetry'), join(path, 'node_modules/@opentelemetry'));
  return write;
}

test("the manual's test passes, and fails with the report once the agent misbehaves", async () => {
  const write = project();
  const run = (code) => promisify(execFile)(process.execPath, [write('test.mjs', code)]);
  await run(inTest);
  await expect(run(inTest.replace("lookUp({ id: 'A-7' })", "lookUp({ id: 'A-8' })"))).rejects.toThrow('✗ look-first');
});

test('the example of a custom rule finds a large refund', async () => {
  const write = project();
  write('small-refunds.mjs', customRule);
  const rules = write('rules.yaml', `rules: [${customRule.match(/in a rule set as (.*)/)[1]}]`);
  const input = JSON.stringify(request(trace([call('issue_refund', { amount: 500 })]).spans));
  const { code, stdout } = await cli(['grade', '-r', rules], { input });
  expect([code, stdout]).toEqual([1, expect.stringContaining('refunds 500, over the limit of 100')]);
});
