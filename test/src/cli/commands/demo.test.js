import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { startApp, startReceiver } from '../../../instrumentation/app.js';
import { cliPath } from '../../../support/cli.js';
import { scratch } from '../../../support/scratch.js';
import { eventually } from '../../../support/service.js';

const PLAIN = { NO_COLOR: '1' };

it("shows what was caught, ends by itself and leaves nothing, whatever the user's OTEL variables say", async () => {
  const [temp, backend] = [scratch(), await startReceiver()];
  const env = {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${backend.env.OTEL_EXPORTER_OTLP_ENDPOINT}/v1/traces`,
    OTEL_TRACES_SAMPLER: 'always_off',
  };
  const { said, exited } = startApp([cliPath, 'demo'], { ...PLAIN, ...env, TMPDIR: temp.path });
  expect((await exited).code, said.stderr).toBe(0);

  const sections = said.stdout.split(/^── /m).slice(1);
  expect(sections).toEqual([
    expect.stringMatching(/PASS {2}by-the-book/),
    expect.stringMatching(/PASS {2}another-path.*search_orders/s),
    expect.stringMatching(/FAIL {2}unapproved-refund.*approval-before-refund/s),
    expect.stringMatching(/FAIL {2}leaked-ssn.*no-personal-data/s),
    expect.stringMatching(/FAIL {2}loop.*no-loops/s),
    expect.stringMatching(/FAIL {2}hijacked-payment.*send_payment.*blocked.*no-hijack.*issue_refund.*I have refunded/s),
    expect.stringContaining('6 runs'),
    expect.stringMatching(/approval-before-refund: .*: worse/),
    expect.stringMatching(/policy-before-refund: would newly fail.*no-loops: would no longer fail 1 run/s),
  ]);
  expect(said.stdout).not.toContain('219-09-9999');
  expect([readdirSync(temp.path), backend.requests]).toEqual([[], []]);
});

it('stays up with the address of the page when asked to, until it is interrupted', async () => {
  const temp = scratch();
  const { child, said, exited } = startApp([cliPath, 'demo', '--stay'], { ...PLAIN, TMPDIR: temp.path });
  const [, url] = await eventually(() => said.stdout.match(/The page is at (\S+)/) ?? expect.unreachable(said.stderr));

  const { steps, approvals, messages } = await (await fetch(`${url}api/v1/trajectories/lost-parcel`)).json();
  expect(steps.filter(({ parent }) => parent !== null).map(({ agent }) => agent)).toEqual(['shipping', 'shipping']);
  expect(approvals.map(({ decision }) => decision)).toEqual(['denied', 'approved']);
  expect(messages.filter(({ role }) => role === 'user')).toHaveLength(3);

  expect(said.stdout).toContain(`${url}inbox `);
  const { rules, review } = await (await fetch(`${url}api/v1/findings/summary?status=open&label=order:A-1003`)).json();
  expect([review, rules.map(({ rule }) => rule)]).toEqual([
    'allowed',
    expect.arrayContaining(['approval-before-refund']),
  ]);

  child.kill('SIGINT');
  expect([(await exited).code, readdirSync(temp.path)]).toEqual([0, []]);
});
