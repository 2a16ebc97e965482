import { expect, test } from 'vitest';
import { read } from '../support.js';
import { outline, recorded, runOf, said } from './support.js';

const [first, second] = recorded('mini-swe-agent');
const changed = (text, change) => {
  const document = JSON.parse(text);
  change(document);
  return JSON.stringify(document);
};

test.each([
  ['1.17.3', first],
  ['2.4.6', second],
])('a real trajectory of version %s has its failure, its refusal and its time-out', async (version, text) => {
  const run = await runOf(text);
  expect(outline(run)).toEqual([
    'bash ok echo hello',
    'bash error cat missing.txt',
    'bash denied echo refuse me',
    'bash error sleep 5',
    'bash ok echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT',
  ]);
  expect(run.steps[0].result).toBe('hello\n');
  expect(said(run)).toEqual(['Say hello.', 'Not that.']);
  expect(run).toMatchObject({ version, workspace: '/home/dev/shop', gaps: [] });
});

test("a configuration's own pattern finds the commands, and results with no command are a gap", async () => {
  const fenced = first.replaceAll('```bash', '```run');
  const configured = changed(fenced, ({ info }) => {
    info.config.agent.action_regex = '```run\\n(.*?)\\n```';
  });
  expect(outline(await runOf(configured))).toEqual(outline(await runOf(first)));
  expect(await runOf(fenced.replace(/"action_regex":"[^"]*"/, '"action_regex":"(?<=x)"'))).toMatchObject({
    step_count: 0,
    gaps: ['missing_steps'],
  });
});

test("tokens and the time come from the model's response, and a run with no exit status has not ended", async () => {
  const text = changed(first, ({ info, messages }) => {
    info.exit_status = null;
    messages[4].extra = { response: { created: 1_767_323_045, usage: { prompt_tokens: 100, completion_tokens: 10 } } };
  });
  const run = await runOf(text);
  expect(run).toMatchObject({ gaps: ['no_end'], usage: { input_tokens: 100, output_tokens: 10 } });
  expect(run.steps[0].started_at).toBe('2026-01-02T03:04:05.000Z');
});

test('two trials of one task stay apart', async () => {
  const trials = [first, second].map((text) => JSON.stringify({ ...JSON.parse(text), instance_id: 'task' }));
  const { runs } = await read(`[${trials}]`);
  expect(runs.map(({ id }) => id)).toEqual(['task', 'task']);
  expect(new Set(runs.flatMap(({ trace_ids }) => trace_ids)).size).toBe(4);
});
