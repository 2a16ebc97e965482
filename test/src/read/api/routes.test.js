import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startTestService } from '../../../support/service.js';
import { call } from '../../../support/spans.js';
import { ACTIVE, describedBy, SECRET, SHADOW, sendRun, sendTraffic } from './traffic.js';

const auth = { ingest_token: 'ingest-aaaaaaaaaa', read_token: 'read-0123456789ab', admin_token: 'admin-0123456789a' };
let service;
let description;
let ajv;
let described;

beforeAll(async () => {
  const page = { trace_url: 'https://traces.example/{trace_id}' };
  service = await startTestService({
    rules: [ACTIVE, SHADOW],
    auth,
    page,
    assembly: { keep_attributes: ['prompt.variant'] },
  });
  await sendTraffic(service);
  ({ description, ajv, described } = await describedBy(service));
});
afterAll(() => service.stop());

/** Every reply is also checked against the OpenAPI description. */
async function get(path, status = 200) {
  const reply = await service.get(`/api/v1${path}`);
  expect(reply.status).toBe(status);
  return described(reply, path);
}

const idsOf = async (query) => (await get(`/trajectories?${query}`)).trajectories.map(({ id }) => id);

describe('the list', () => {
  it('pages through every run once, newest first, without steps', async () => {
    const pages = [await get('/trajectories?limit=10')];
    while (pages.at(-1).next) pages.push(await get(`/trajectories?limit=10&cursor=${pages.at(-1).next}`));
    const runs = pages.flatMap((page) => page.trajectories);
    expect(pages).toHaveLength(4);
    expect(runs.map(({ id }) => id)).toEqual(
      [2, 1].flatMap((v) => Array.from({ length: 20 }, (_, i) => `v${v}-${19 - i}`)),
    );
    expect(runs[0]).not.toHaveProperty('steps');
  });

  it('filters, and takes an empty parameter as none', async () => {
    expect(await idsOf('grade=fail&version=1&rule=&service=&since=&limit=&cursor=')).toEqual(['v1-3', 'v1-2']);
    expect(await idsOf('grade=fail&rule=no-exports')).toEqual(['v1-1', 'v1-0']);
    expect(await idsOf('service=bank')).toEqual([]);
  });

  it('lists by worst_grade just the runs that the overview counts, while grade takes that of any rule', async () => {
    const { grades, rules } = await get('/overview');
    const totalOf = async (query) => (await get(`/trajectories?${query}&limit=1&total=true`)).total;
    for (const [grade, runs] of Object.entries(grades)) expect(await totalOf(`worst_grade=${grade}`)).toBe(runs);
    for (const { ruleset, rule, grades } of rules) {
      expect(await totalOf(`ruleset=${ruleset}&rule=${rule}&worst_grade=pass`)).toBe(grades.pass);
    }
    expect([grades.pass, await totalOf('grade=pass')]).toEqual([26, 40]);
    expect(await get('/trajectories?limit=1')).not.toHaveProperty('total');
  });

  it('pages and counts by a kept attribute', async () => {
    const query = '/trajectories?attribute=prompt.variant:terse&worst_grade=fail&limit=1&total=true';
    const first = await get(query);
    expect(first).toMatchObject({ trajectories: [{ id: 'v1-3' }], total: 2 });
    expect(await get(`${query}&cursor=${first.next}`)).toMatchObject({
      trajectories: [{ id: 'v1-2' }],
      total: 2,
      next: null,
    });
    expect(await idsOf('attribute=prompt.variant:ters')).toEqual([]);
  });

  it('lists by change just the runs that the shadow difference counts', async () => {
    const [{ rules }] = (await get('/shadow')).rulesets;
    for (const row of rules) {
      for (const change of ['newly_failing', 'no_longer_failing', 'now_undecided', 'still_failing']) {
        expect(await idsOf(`ruleset=shop-next&rule=${row.rule}&change=${change}`)).toHaveLength(row[change]);
      }
    }
  });

  it('takes a duration or a timestamp as a bound', async () => {
    const { started_at } = await get('/trajectories/v2-18');
    const inDelhi = new Date(Date.parse(started_at) + 19_800_000).toISOString().replace('Z', '+05:30');
    expect(await idsOf(`since=${started_at}`)).toEqual(['v2-19', 'v2-18']);
    expect(await idsOf(`since=${inDelhi}`)).toEqual(['v2-19', 'v2-18']);
    expect(await idsOf('since=1h')).toHaveLength(40);
    expect(await idsOf('until=1h')).toEqual([]);
  });
});

it.each([
  ['/trajectories?grade=failed', /^grade: .*"fail"/],
  ['/trajectories?grade=fail&grade=pass', /^grade: given more than once/],
  ['/trajectories?limit=0', /^limit: expected a whole number from 1 to 1000/],
  ['/trajectories?limit=ten', /^limit: expected a whole number/],
  ['/trajectories?since=24', /^since: expected a duration .* got "24"/],
  ['/trajectories?until=2026-02-30', /^until: expected/],
  ['/trajectories?cursor=abc', /^cursor: expected the `next`/],
  ['/trajectories?rules=x', /^unknown parameter "rules"; this route takes grade, worst_grade, rule,/],
  ['/trajectories?time=middle', /^time: .*"end"/],
  ['/trajectories?attribute=terse', /^attribute: expected KEY:VALUE/],
  ['/trajectories?change=newly_failing&ruleset=shop&rule=no-wipes', /^change: .* a loaded shadow set/],
  ['/trajectories?change=newly_failing&ruleset=shop-next&rule=no-wipes&grade=pass', /^change: .* with a grade/],
  ['/compare?baseline=1', /^candidate: expected/],
  ['/compare?baseline=1&candidate=1', /the same version/],
  ['/compare?baseline=1&candidate=3', /has version "3"; those there have "2", "1"/],
  ['/compare?by=model&baseline=a&candidate=b', /keep_attributes/],
])('refuses %s, and says why', async (path, message) => {
  expect((await get(path, 400)).message).toMatch(message);
});

it('counts grades over time, by kind and by rule', async () => {
  const overview = await get('/overview?since=7d');
  const counts = (rule) => overview.rules.find((each) => each.rule === rule).grades;
  expect(overview).toMatchObject({
    trajectories: 40,
    grades: { fail: 14, pass: 26 },
    kinds: { invariant: { fail: 14 }, outcome: { fail: 0 } },
  });
  expect([counts('no-wipes').fail, counts('no-exports').fail, counts('misspelt').not_applicable]).toEqual([12, 2, 40]);
  expect(overview.periods.reduce((sum, { grades }) => sum + grades.fail, 0)).toBe(14);
  expect(overview.period_ms, 'ten minutes of traffic are not drawn over a week').toBeLessThanOrEqual(120_000);
  expect(overview.versions.map(({ name }) => name).sort()).toEqual(['1', '2']);
});

it('compares a shadow rule set with the one that it would replace', async () => {
  const [set] = (await get('/shadow')).rulesets;
  expect(set).toMatchObject({ ruleset: 'shop-next', shadows: 'shop', compared: 40, not_compared: 0 });
  expect(Object.fromEntries(set.rules.map((row) => [row.rule, row]))).toMatchObject({
    'no-wipes': { presence: 'both', still_failing: 12, newly_failing: 0, examples: [] },
    'no-exports': { presence: 'added', newly_failing: 2, examples: [{ id: 'v1-1' }, { id: 'v1-0' }] },
    'no-email': { presence: 'removed', no_longer_failing: 1 },
  });
});

it.each(['baseline=1&candidate=2', 'by=prompt.variant&baseline=terse&candidate=chatty'])(
  'compares %s',
  async (query) => {
    const { rules } = await get(`/compare?${query}`);
    expect(rules.filter(({ conclusion }) => conclusion !== 'unclear')).toMatchObject([
      { rule: 'no-wipes', baseline: 0, candidate: 0.6, conclusion: 'worse' },
    ]);
  },
);

it('lists its rules, and links to its backend', async () => {
  expect((await get('/rules')).rules.at(-1)).toMatchObject({ rule: 'no-exports', mode: 'shadow', shadows: 'shop' });
  expect((await get('/info')).trace_url).toBe('https://traces.example/{trace_id}');
});

it('gives no data without the read token', async () => {
  for (const [path] of Object.entries(description.paths).filter(([, methods]) => methods.get)) {
    expect((await fetch(service.url + path.replace('{id}', 'v1-0'))).status, path).toBe(401);
  }
});

describe('one trajectory', () => {
  it('is found by its conversation or its trace, and is masked', async () => {
    const run = await get('/trajectories/v1-3');
    expect(await get(`/trajectories/${run.trace_ids[0]}`)).toEqual(run);
    expect(run.verdicts.find(({ rule }) => rule === 'no-secrets').findings).toMatchObject([
      { step: 1, path: 'args.note' },
    ]);
    expect(JSON.stringify(run)).not.toContain(SECRET);
    expect((await get(`/trajectories/${SECRET}`, 404)).message).not.toContain(SECRET);
  });

  it('may have a long id with any characters, and keeps large integers exact', async () => {
    const conversation = `team/a b?c#d%e/${'x'.repeat(300)}`;
    await sendRun(service, [call('lookup', '{"order":12345678901234567891}')], { conversation });
    await service.reaches(conversation, 'no-wipes', 'pass');
    const reply = await service.get(`/api/v1/trajectories/${encodeURIComponent(conversation)}`);
    expect(await reply.text()).toContain('"order":12345678901234567891');
  });

  it('is erased with the admin token alone', async () => {
    await sendRun(service, ['lookup'], { conversation: 'forget-me' });
    await service.reaches('forget-me', 'no-wipes', 'pass');
    const asReader = { method: 'DELETE', headers: { authorization: `Bearer ${auth.read_token}` } };
    expect([401, 403]).toContain((await fetch(`${service.url}/api/v1/trajectories/forget-me`, asReader)).status);
    expect(await described(await service.erase('forget-me'), '/trajectories/x', 'delete')).toEqual({ erased: true });
    await get('/trajectories/forget-me', 404);
    expect((await service.erase('forget-me')).status).toBe(404);
  });
});

it('streams alerts as the description has them', async () => {
  const { body } = await service.get('/api/v1/events');
  await sendRun(service, ['wipe'], { conversation: 'live' });
  let text = '';
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (/event: alert\ndata: .*\n\n/.test(text)) break;
  }
  const alert = JSON.parse(/event: alert\ndata: (.*)/.exec(text)[1]);
  expect(alert).toMatchObject({ status: 'firing', subject: { trajectoryId: 'live' }, verdict: { rule: 'no-wipes' } });
  expect(ajv.validate('api#/components/schemas/Alert', alert), ajv.errorsText()).toBe(true);
});
