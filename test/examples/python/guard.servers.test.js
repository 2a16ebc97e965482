// Needs Python with the packages in test/requirements.txt.

import { describe, expect, it, onTestFinished } from 'vitest';
import { startApp } from '../../instrumentation/app.js';
import { python } from '../../support/python.js';
import { eventually, startTestService } from '../../support/service.js';

const FOLDER = `${process.cwd()}/examples/python/guard`;

describe.each(['pydantic_ai', 'langgraph', 'adk'])('the guard in %s', (framework) => {
  it.each([
    { answer: 'y', refunds: ['A-1001', 'A-1002'], large: 'ok', finding: { status: 'accepted', blocked: false } },
    { answer: 'n', refunds: ['A-1001'], large: 'denied', finding: { status: 'open', blocked: true } },
  ])('stops one refund, and holds another for a person who says $answer', async ({ answer, ...expected }) => {
    const service = await startTestService({ rules: `${FOLDER}/rules.yaml` });
    onTestFinished(service.stop);
    const env = { TRAILCHECK_URL: service.url, OTEL_EXPORTER_OTLP_ENDPOINT: service.url };
    const { child, said, exited } = startApp([`${FOLDER}/with_${framework}.py`], env, python);
    child.stdin.end(`${answer}\n`);
    expect((await exited).code, said.stderr).toBe(0);
    expect(said.stdout.match(/(?<=^Refunded )[\w-]+/gm)).toEqual(expected.refunds);
    expect(said.stdout).toMatch(/needs a person.*Approve\?.*I have dealt with both orders/s);

    await eventually(async () => {
      const { findings } = await service.findings();
      expect(findings.sort((a, b) => a.rule.localeCompare(b.rule))).toMatchObject([
        { rule: 'large-refund', ...expected.finding },
        { rule: 'look-up-first', blocked: true },
      ]);
      const { steps, output, gaps } = await service.trajectory(findings[0].trajectory_id);
      expect({ output, gaps }).toEqual({ output: 'I have dealt with both orders.', gaps: [] });
      expect(steps.map(({ tool, args, status }) => `${tool} ${args.order_id} ${status}`).sort()).toEqual([
        'get_order A-1001 ok',
        'get_order A-1002 ok',
        'issue_refund A-1001 denied',
        'issue_refund A-1001 ok',
        `issue_refund A-1002 ${expected.large}`,
      ]);
    });
  });
});
