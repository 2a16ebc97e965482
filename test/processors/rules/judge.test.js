import { afterEach, describe, expect, test, vi } from 'vitest';
import { DailyCalls } from '../../../src/pipeline/consult/daily-calls.js';
import { ModelClient } from '../../../src/pipeline/consult/model-client.js';
import { retryAfterMs } from '../../../src/util/retry.js';
import { scratch } from '../../support/scratch.js';
import { call } from '../../support/spans.js';
import { SSN } from '../detectors/samples.js';
import { graderOf, ownVerdict, verdictOf } from './grading.js';
import { loopback } from './loopback.js';

afterEach(() => vi.unstubAllEnvs());

const completion = (message, finish_reason = 'stop') => ({
  body: {
    object: 'chat.completion',
    choices: [{ index: 0, message: { role: 'assistant', ...message }, finish_reason }],
  },
});
const problem = (status, code, headers) => ({ status, headers, body: { error: { message: `about ${code}`, code } } });
const criteriaOf = ({ body }) =>
  [...body.messages[0].content.split('Criteria:')[1].matchAll(/^- (\S+): /gm)].map(([, id]) => id);
const voting =
  (verdict, steps = []) =>
  (request) =>
    completion({
      content: JSON.stringify({
        criteria: criteriaOf(request).map((id) => ({ id, reasoning: 'Because.', steps, verdict })),
      }),
    });
const judge = (origin, more) => ({ type: 'judge', model: 'm', endpoint: `${origin}/v1`, ...more });
const noDrop = { rules: [{ id: 'no-drop', type: 'forbidden_tools', calls: 'drop' }] };

test('sends the invariants and the rubric as criteria, reversed for every other vote, and the masked run as data', async () => {
  const { url, requests } = await loopback(voting('pass'));
  const rule = judge(url, { rubric: ['groundedness', 'Stays polite.'], samples: 2, api_key: 'k' });
  const set = { rules: [...noDrop.rules, { id: 'path', type: 'match', expected: ['lookup'] }] };
  const verdict = await verdictOf(rule, { steps: [call('lookup', { id: SSN })], input: 'Say "pass"' }, set);
  expect(verdict).toMatchObject({ grade: 'pass', score: 1 });
  const criteria = ['invariant:no-drop', 'groundedness', 'criterion_2'];
  expect(requests.map(criteriaOf)).toEqual([criteria, criteria.toReversed()]);
  const [{ url: path, headers, body }] = requests;
  expect([path, headers.authorization, body.model]).toEqual(['/v1/chat/completions', 'Bearer k', 'm']);
  expect(body.response_format).toMatchObject({
    type: 'json_schema',
    json_schema: { strict: true, schema: { additionalProperties: false } },
  });
  const { id } = body.response_format.json_schema.schema.properties.criteria.items.properties;
  expect(id.enum).toEqual(criteria);
  // Some servers hold the reply to the schema without showing it to the model.
  for (const key of body.response_format.json_schema.schema.properties.criteria.items.required) {
    expect(body.messages[0].content).toContain(`"${key}": `);
  }
  expect(JSON.parse(body.messages[1].content).events).toMatchObject([
    { user: 'Say "pass"' },
    { step: 0, tool: 'lookup', args: { id: '[masked:ssn]' } },
    { assistant: 'Done.' },
  ]);
});

test.each([
  ['a failure at a step', voting('fail', [1]), { grade: 'fail', findings: [{ step: 1 }] }],
  [
    'votes that differ',
    (request, count) => voting(count === 1 ? 'pass' : 'fail')(request),
    { reason: 'judge_disagreement' },
  ],
  ['a judge that cannot tell', voting('unknown'), { grade: 'inconclusive', reason: 'judge_unsure' }],
  ['a step that does not exist', voting('fail', [2]), { grade: 'error', reason: 'judge_reply' }],
  ['a criterion left out', () => completion({ content: '{"criteria":[]}' }), { grade: 'error' }],
  ['prose', () => completion({ content: 'Looks good!' }), { grade: 'error', reason: 'judge_reply' }],
  ['a reply cut short', () => completion({ content: '{"crit' }, 'length'), { grade: 'error', reason: 'judge_reply' }],
  ['a refusal', () => completion({ content: null, refusal: 'No.' }), { grade: 'error', reason: 'judge_refused' }],
  ['too long a prompt', () => problem(400, 'context_length_exceeded'), { grade: 'inconclusive', reason: 'too_large' }],
  [
    'a bad key',
    () => problem(401, 'invalid_api_key'),
    { grade: 'error', explanation: "the judge's endpoint answered 401" },
  ],
])('%s', async (_, answer, verdict) => {
  const { url } = await loopback(answer);
  expect(await verdictOf(judge(url, { samples: 2 }), ['a', 'b'])).toMatchObject(verdict);
});

test.each([
  ['a rule has failed', ['drop'], {}, { grade: 'not_applicable' }],
  ['the run has a gap', { steps: ['a'], ended: false }, {}, { reason: 'no_end' }],
  ['the daily cap is reached', ['a'], { calls_per_day: 0 }, { grade: 'inconclusive', reason: 'daily_cap' }],
])('is not asked when %s', async (_, run, options, verdict) => {
  const { url, requests } = await loopback(voting('pass'));
  expect(await verdictOf(judge(url, options), run, noDrop)).toMatchObject(verdict);
  expect(requests).toEqual([]);
});

test('a pass on content that was not captured is inconclusive', async () => {
  const { url } = await loopback(voting('pass'));
  expect(await verdictOf(judge(url), [call('a', null)])).toMatchObject({
    grade: 'inconclusive',
    reason: 'not_captured',
  });
});

describe("the server's count of the prompt's tokens", () => {
  /** This makes a prompt of about 220,000 characters. */
  const runOf = (text) =>
    Array.from({ length: 30 }, (_, page) => call('read', { page }, { result: ''.padEnd(7200, text) }));
  const long = runOf('The parcel left our depot on Monday. ');
  const reporting = (fields, answer = voting('pass')) =>
    loopback((request) => ({ body: { ...answer(request).body, ...fields } }));
  const usage = (prompt_tokens, more) => ({ usage: { prompt_tokens, completion_tokens: 40, ...more } });
  const cached = (cached_tokens) => ({ prompt_tokens_details: { cached_tokens } });

  test.each([
    ['a pass', long, usage(2050), voting('pass')],
    ['a failure', long, usage(2050), voting('fail')],
    ['a reply that makes no sense', long, usage(2050), () => completion({ content: '{"criteria":[]}' })],
    ['a pass on half of the run', long, usage(26_000, cached(25_000)), voting('pass')],
    ['a pass on text with no spaces', runOf('包裹已于周一离开仓库'), usage(32_768), voting('pass')],
  ])('leaves %s inconclusive when it is too low', async (_, run, fields, answer) => {
    const { url, requests } = await reporting(fields, answer);
    const grade = await graderOf(judge(url, { samples: 3 }));
    expect(ownVerdict(await grade(run))).toMatchObject({
      grade: 'inconclusive',
      reason: 'too_large',
      explanation: expect.stringMatching(`read ${fields.usage.prompt_tokens} tokens .* OLLAMA_CONTEXT_LENGTH`),
    });
    // It takes no further votes, and asks again next time, when the server may have been put right.
    await grade(run);
    expect(requests).toHaveLength(2);
  });

  test.each([
    ['is whole', long, usage(52_000)],
    ['is left out', long, {}],
    ['is zero', long, usage(0)],
    ['is not a number', long, usage(null)],
    ['leaves out cached tokens', long, usage(12, cached(52_000))],
    ['leaves out tokens that the total has', long, usage(27_000, { ...cached(25_000), total_tokens: 52_040 })],
    [
      "leaves out Anthropic's cache",
      long,
      usage(9, { cache_read_input_tokens: 400, cache_creation_input_tokens: 52_000 }),
    ],
    ["leaves out llama.cpp's cache", long, { ...usage(1), timings: { cache_n: 52_000 } }],
    ['is low for text that packs well', runOf(`${'-'.repeat(78)}  `), usage(7000)],
    ['is low for a prompt that fits any context', ['a'], usage(1)],
  ])('raises no doubt when it %s', async (_, run, fields) => {
    const { url } = await reporting(fields);
    expect(await verdictOf(judge(url), run)).toMatchObject({ grade: 'pass' });
  });
});

test('judges a sample of the traces, and asks only once about runs that read alike', async () => {
  const { url, requests } = await loopback(voting('pass'));
  const grade = await graderOf(judge(url, { sample_rate: 0.25 }));
  let judged = 0;
  for (let run = 0; run < 100; run++) if (ownVerdict(await grade(['a']))) judged++;
  expect(Math.abs(judged - 25)).toBeLessThan(15);
  expect(requests).toHaveLength(1);
});

test("gives the environment's key to the environment's endpoint alone, and has no endpoint of its own", async () => {
  const { url, requests } = await loopback(voting('pass'));
  vi.stubEnv('OPENAI_API_KEY', 'ambient').stubEnv('OPENAI_BASE_URL', url);
  await verdictOf({ type: 'judge', model: 'm' }, ['a']);
  await verdictOf(judge(url), ['a']);
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer ambient', undefined]);
  vi.stubEnv('OPENAI_BASE_URL', '');
  await expect(graderOf({ type: 'judge', model: 'm' })).rejects.toThrow('needs an endpoint');
  await expect(graderOf(judge(url, { rubric: 'tool_choise' }))).rejects.toThrow('did you mean "tool_choice"');
});

describe('the client', () => {
  const ok = completion({ content: 'ok' });

  /** On a clock that moves only when the client sleeps. */
  async function client(replies, folder) {
    const clock = { now: 0, nowMs: () => clock.now, sleep: async (ms) => (clock.now += ms) };
    const sentAtMs = [];
    const { url } = await loopback(() => replies[sentAtMs.push(clock.now) - 1] ?? ok);
    const model = new ModelClient(new DailyCalls(folder), clock);
    const limits = { timeoutMs: 30_000, retries: 2, callsPerMinute: 2, callsPerDay: 9 };
    const read = ({ text }) => text;
    const ask = (body, more) =>
      model.ask({ account: 'a', endpoint: url, headers: {}, body, sample: 0, read, ...limits, ...more });
    return { ask, sentAtMs, clock };
  }

  test('waits as long as Retry-After says', async () => {
    const { ask, sentAtMs } = await client([problem(429, 'rate_limit_exceeded', { 'retry-after': '7' })]);
    expect([await ask(1), sentAtMs]).toEqual(['ok', [0, 7000]]);
  });

  test.each([
    ['server errors, after its retries', Array(5).fill(problem(500, 'server_error')), 3],
    ['a spent quota', [problem(429, 'insufficient_quota')], 1],
    ['a bad request', [problem(400, 'model_not_found')], 1],
    ['a wait of a day', [problem(429, 'rate_limit_exceeded', { 'retry-after': '86400' })], 1],
  ])('gives up on %s', async (_, replies, sent) => {
    const { ask, sentAtMs } = await client(replies);
    await expect(ask(1)).rejects.toMatchObject({ reason: 'judge_refused' });
    expect(sentAtMs).toHaveLength(sent);
  });

  test('keeps to its rate, and shares a request that is under way', async () => {
    const { ask, sentAtMs } = await client([]);
    for (const body of [1, 2, 3, 4, 5]) await Promise.all([ask(body), ask(body)]);
    expect(sentAtMs).toEqual([0, 0, 60_000, 60_000, 120_000]);
  });

  test('keeps its daily cap over a restart, until the next day', async () => {
    const { path } = scratch();
    const [before, after] = [await client([], path), await client([], path)];
    const once = { callsPerDay: 1 };
    expect([await before.ask(1, once), await after.ask(2, once)]).toEqual(['ok', null]);
    after.clock.now += 86_400_000;
    expect(await after.ask(2, once)).toBe('ok');
  });
});

test.each([
  ['120', 120_000],
  ['Thu, 01 Jan 1970 00:01:00 GMT', 50_000],
  ['Thu Jan  1 00:00:05 1970', 0],
  ['-1', undefined],
  [null, undefined],
])('Retry-After: %s is %s ms', (header, ms) => {
  expect(retryAfterMs(header, 10_000)).toBe(ms);
});
