// Needs git, Python with the packages in test/requirements.txt, and PyPI.

import { execFile } from 'node:child_process';
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { cli } from '../../support/cli.js';
import { python } from '../../support/python.js';
import { scratch } from '../../support/scratch.js';

const run = async (command, args, options) => (await promisify(execFile)(command, args, options)).stdout;
const pip = (...args) => run(python, ['-m', 'pip', '-q', ...args]);

/** Gives what to hand to `pip install`. Each is made from a copy, so that the build leaves nothing in the clone. */
const SOURCES = {
  async 'a wheel'(copy) {
    await pip('wheel', '--no-deps', '--wheel-dir', join(copy, 'wheels'), join(copy, 'instrumentation/python'));
    return join(copy, 'wheels', readdirSync(join(copy, 'wheels'))[0]);
  },
  async 'a git URL'(copy) {
    const git = (...args) =>
      run('git', ['-c', 'user.name=test', '-c', 'user.email=test@shop.test', ...args], { cwd: copy });
    await git('init', '-q');
    await git('add', '.');
    await git('commit', '-qm', 'Copy the package');
    return `git+file://${copy}#subdirectory=instrumentation/python`;
  },
};

it.each(Object.keys(SOURCES))(
  'installs from %s with its types, and needs only the OpenTelemetry API',
  async (source) => {
    const [copy, site] = [scratch().path, scratch().path];
    cpSync('instrumentation/python', join(copy, 'instrumentation/python'), { recursive: true });
    await pip('install', '--target', site, await SOURCES[source](copy));

    expect(readdirSync(join(site, 'trailcheck'))).toContain('py.typed');
    const program = `
import importlib.metadata, trailcheck, trailcheck.guard
print(trailcheck.tool("add")(lambda a, b: a + b)(1, 2))
print(*(need for need in importlib.metadata.requires("trailcheck") if "extra" not in need))`;
    // With -S, Python sees nothing but the folder that was just installed to.
    expect(await run(python, ['-S', '-c', program], { cwd: site })).toMatch(/^3\nopentelemetry-api\S*\n$/);
  },
);

it('lets several processes write one file, which `trailcheck grade` reads', async () => {
  const file = join(scratch().path, 'runs/traces.jsonl');
  const program = `
import sys
from trailcheck import record_approval, run, tool
from trailcheck.sdk import start
start("shop", file=sys.argv[1])
with run("support", conversation=sys.argv[2]):
    for order in range(20):
        if (sys.argv[2], order) != ("bad", 7):
            record_approval("approved", tool="issue_refund", args={"order_id": order})
        tool("issue_refund")(lambda order_id: "é" * 20_000)(order)`;
  await Promise.all(['bad', 'good'].map((conversation) => run(python, ['-c', program, file, conversation])));

  const graded = await cli(['grade', file, '--rules', 'examples/quick-start/rules.yaml', '--format', 'json']);
  expect([graded.code, graded.stderr]).toEqual([1, '']);
  const runs = Object.fromEntries(JSON.parse(graded.stdout).trajectories.map((each) => [each.id, each]));
  expect(runs).toMatchObject({
    bad: { service: 'shop', gaps: [], verdicts: [{ grade: 'fail', findings: [{ step: 7 }] }] },
    good: { gaps: [], verdicts: [{ grade: 'pass' }] },
  });
});
