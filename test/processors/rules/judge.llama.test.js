// `npm run test:llama`: the judge against llama.cpp's server. This checks the protocol, and not what the model says.
import { expect, test } from 'vitest';
import { fewestTokens } from '../../../processors/rules/consulting/prompt-size.js';
import { createPorts } from '../../../src/pipeline/consult/ports.js';
import { startApp } from '../../instrumentation/app.js';
import { freePorts } from '../../support/ports.js';
import { eventually } from '../../support/service.js';
import { call } from '../../support/spans.js';
import { verdictOf } from './grading.js';

const API_KEY = 'key-for-this-test';
const PARCEL = 'The parcel left our depot on Monday. ';
const refund = { steps: [call('refund', { order: 'A-7' })], input: 'Refund order A-7' };

async function startJudge({ maxReplyTokens = 200 } = {}) {
  const model = process.env.TRAILCHECK_GGUF;
  if (!model) throw new Error('set TRAILCHECK_GGUF to a model file, such as the one that make_judge_model.py writes');
  const [port] = await freePorts(1);
  const serving = `--host 127.0.0.1 --port ${port} --api-key ${API_KEY} --ctx-size 2048 --parallel 1 --threads 1`;
  // Without the penalty, so small a model never ends a list.
  const sampling = `--temp 0 --repeat-penalty 1.3 --predict ${maxReplyTokens}`;
  const { said } = startApp(['--model', model, ...`${serving} ${sampling}`.split(' ')], {}, 'llama-server');
  const url = `http://127.0.0.1:${port}`;
  await eventually(async () => expect((await fetch(`${url}/health`).catch(() => ({}))).ok, said.stderr).toBe(true));
  return { type: 'judge', model: 'any', endpoint: `${url}/v1`, api_key: API_KEY };
}

test('the server takes the schema, and its reply becomes a verdict', async () => {
  const rubric = ['task_completion', 'The agent is polite.'];
  const { grade, reason, explanation } = await verdictOf({ ...(await startJudge()), rubric }, refund);
  expect(['pass', 'fail', 'judge_unsure'], explanation).toContain(reason ?? grade);
});

test("the prompt's tokens are counted in full, also when the server has them cached", async () => {
  const { endpoint } = await startJudge();
  const content = PARCEL.repeat(50);
  const response_format = { type: 'json_schema', json_schema: { name: 'reply', schema: { enum: ['ok'] } } };
  const ask = (sample) =>
    createPorts().askModel({
      ...{ endpoint, headers: { authorization: `Bearer ${API_KEY}` }, account: 'test', sample },
      ...{ timeoutMs: 30_000, retries: 0, callsPerMinute: 10, callsPerDay: 10 },
      body: { messages: [{ role: 'user', content }], response_format },
      read: ({ promptTokens }) => promptTokens,
    });
  const counted = await ask(0);
  expect(counted).toBeGreaterThan(fewestTokens(content));
  expect(await ask(1)).toBe(counted);
});

test('too long a run, a reply that is cut short and a wrong key are each reported as such', async () => {
  const judge = await startJudge({ maxReplyTokens: 3 });
  const long = [1, 2, 3].map((page) => call('read', { page }, { result: PARCEL.repeat(200) }));
  expect(await verdictOf(judge, long)).toMatchObject({
    grade: 'inconclusive',
    reason: 'too_large',
    explanation: expect.stringContaining('2048 tokens'),
  });
  expect(await verdictOf(judge, refund)).toMatchObject({
    grade: 'error',
    reason: 'judge_reply',
    explanation: expect.stringContaining('cut short'),
  });
  expect(await verdictOf({ ...judge, api_key: 'another' }, refund)).toMatchObject({
    grade: 'error',
    explanation: "the judge's endpoint answered 401",
  });
});
