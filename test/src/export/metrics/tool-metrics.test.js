import { expect, test } from 'vitest';
import { createMetrics } from '../../../../src/export/metrics/metrics.js';
import { ToolMetrics } from '../../../../src/export/metrics/tool-metrics.js';
import { sumOf } from '../exporters/rig.js';

const NAME = 'trailcheck_tool_calls_total';

async function linesAfter(calls) {
  const metrics = createMetrics();
  const tools = new ToolMetrics(metrics.meter);
  for (const call of calls) tools.count({ service: 'shop', agent: 'support', tool: 'pay', status: 'ok', ...call });
  return (await metrics.prometheusText()).split('\n').filter((line) => line.startsWith(NAME));
}

test("a tool's errors start at 0", async () => {
  const series = (status, count) => `${NAME}{service="shop",agent="support",tool="pay",status="${status}"} ${count}`;
  const lines = await linesAfter([{}, {}, { status: 'denied' }]);
  expect(lines).toEqual([series('ok', 2), series('error', 0), series('denied', 1)]);
});

test("invented names are counted in full under a bounded number of series, and crowd out no other agent's", async () => {
  const flood = Array.from({ length: 1000 }, (_, at) => ({ tool: `${at} ${'x'.repeat(200)}` }));
  const lines = await linesAfter([...flood, { agent: 'other' }]);
  expect(lines).toHaveLength(2 * (200 + 1 + 1));
  expect(sumOf(lines.join('\n'), NAME, 'tool="_other"')).toBe(800);
  expect(lines.at(-2)).toContain('agent="other",tool="pay"');
  expect(Math.max(...lines.map((line) => /tool="(.*?)"/.exec(line)[1].length))).toBe(100);
});

test('so is a flood of agents', async () => {
  const lines = await linesAfter(Array.from({ length: 6000 }, (_, at) => ({ agent: `${at % 300}`, tool: `${at}` })));
  expect(lines).toHaveLength(2 * (2000 + 251));
  expect(sumOf(lines.join('\n'), NAME)).toBe(6000);
});
