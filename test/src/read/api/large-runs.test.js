import { afterAll, beforeAll, expect, it } from 'vitest';
import { times } from '../../../processors/statistics/agents.js';
import { eventually, startTestService } from '../../../support/service.js';
import { call, request, trace } from '../../../support/spans.js';
import { ACTIVE, describedBy, SECRET, sendRun } from './traffic.js';

const MIB = 2 ** 20;
let service;
let described;
beforeAll(async () => {
  service = await startTestService({ rules: ACTIVE });
  ({ described } = await describedBy(service));
});
afterAll(() => service.stop());

const get = async (path) => described(await service.get(`/api/v1${path}`), path);
const closed = (count) =>
  eventually(async () => expect(await service.metric('trace_steps_count')).toBeGreaterThanOrEqual(count));
let tracesSent = 0;
async function send(conversation, steps, options) {
  await sendRun(service, steps, { conversation, ...options });
  await closed(++tracesSent);
}

it('gives a run whole while its values fit the budget, however long one of them is', async () => {
  const text = 'word '.repeat(200_000);
  await send('roomy', [call('read', {}, { result: { text } })]);
  const run = await get('/trajectories/roomy');
  expect(run.steps[0].result).toEqual({ text });
  expect(run).not.toHaveProperty('shortened');
});

it('shortens only the long values of a large run, and serves each whole, with the same masks', async () => {
  const filler = 'word '.repeat(MIB / 2);
  const keys = `${SECRET} `.repeat(5000);
  const effects = JSON.stringify([{ action: 'create', target: 'file', after: filler }]);
  const steps = [
    call('note', { text: 'the number is 219099999' }, { result: `219099999 ${filler}` }),
    call('write', { keys }, { attributes: { 'trailcheck.effects': effects } }),
    call('read', {}, { result: { filler, ssn: '219099999' } }),
  ];
  await send('large', steps, { output: filler });
  const run = await get('/trajectories/large');
  expect(Object.keys(run.shortened)).toEqual([
    'steps[0].result',
    'steps[1].args',
    'steps[1].effects[0].after',
    'steps[2].result',
    'output',
    'messages[1].text',
  ]);
  expect(JSON.stringify(run).length).toBeLessThan(MIB);
  expect(JSON.stringify(run)).not.toMatch(/ghp_|219099999/);
  // Only the part of step 2 that was cut off shows that these digits are an SSN.
  expect(run.steps[0]).toMatchObject({
    args: { text: 'the number is [masked:ssn]' },
    result: expect.stringMatching(/^\[masked:ssn\] word .*…$/),
    result_state: 'present',
  });
  for (const [path, length] of Object.entries(run.shortened)) {
    const whole = JSON.stringify((await get(`/values/large?path=${path}`)).value);
    expect([whole.length, /ghp_|219099999/.test(whole)], path).toEqual([length, false]);
  }
  expect(await get('/values/large?path=steps[2].result')).toEqual({ value: { filler, ssn: '[masked:ssn]' } });
});

it.each([
  ['/values/large', /^path: expected a key of `shortened`/],
  ['/values/large?path=constructor', /^path: expected/],
  ['/values/large?path=steps[3].args', /^the trajectory has no steps\[3\]\.args/],
  ['/values/nothing?path=input', /^no stored trajectory/],
])('refuses %s, and says why', async (path, message) => {
  expect((await get(path)).message).toMatch(message);
});

it('lists a long conversation briefly, with its one failure, and counts what it leaves out', async () => {
  const turns = times(300, (at) =>
    trace([at === 150 ? 'wipe' : 'lookup'], { conversation: 'long', startMs: at * 100 }),
  );
  await service.send(
    request(
      turns.flatMap(({ spans }) => spans),
      { 'service.name': 'chat' },
    ),
  );
  tracesSent += turns.length;
  await closed(tracesSent);
  const whole = await get('/trajectories/long');
  const [listed] = (await get('/trajectories?service=chat&limit=1')).trajectories;
  const gradesOf = ({ verdicts }) => new Set(verdicts.map(({ rule, grade }) => `${rule} ${grade}`));
  const omittedVerdicts = Object.values(listed.omitted.verdicts).reduce((a, b) => a + b);
  expect(JSON.stringify(listed).length).toBeLessThan(5000);
  expect(gradesOf(listed)).toEqual(gradesOf(whole));
  expect(listed.verdicts.filter(({ grade }) => grade === 'fail')).toMatchObject([{ findings: [{ step: 150 }] }]);
  expect([listed.verdicts.length + omittedVerdicts, listed.trace_ids.length + listed.omitted.trace_ids]).toEqual([
    whole.verdicts.length,
    300,
  ]);
  expect(listed.trace_ids[0]).toBe(whole.trace_ids[0]);
});

it('pages through, and compares, runs that are too large to be read in one page', async () => {
  // The archive ends a page at 4 MiB, and counts 400 bytes for a finding. So it reads nine of these runs at once.
  const failures = times(1200, () => 'wipe');
  for (let at = 0; at < 10; at++) {
    const { spans } = trace(failures, { conversation: `noisy-${at}`, startMs: at });
    await service.send(request(spans, { 'service.name': 'noisy', 'service.version': `${at % 2}` }));
    await closed(++tracesSent);
  }
  const { trajectories, next } = await get('/trajectories?service=noisy');
  expect([trajectories.map(({ id }) => id), next]).toEqual([times(10, (at) => `noisy-${9 - at}`), null]);
  const { baseline, candidate } = await get('/compare?service=noisy&baseline=0&candidate=1');
  expect([baseline.runs, candidate.runs]).toEqual([5, 5]);
});
