import { writeFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { authSchema } from '../../../../src/ingest/receivers/config.js';
import { listedFinding } from '../../../../src/read/api/finding-schemas.js';
import { eventually, startTestService } from '../../../support/service.js';
import { openShop, SHOP } from '../../../support/shop.js';
import { call, request, trace } from '../../../support/spans.js';

const UNKNOWN = '0123456789abcdef';
const json = async (replying) => (await replying).json();

describe('with findings', () => {
  const runs = [
    trace([call('drop', { vendor: 'acme', ssn: '219-09-9999' })], { conversation: 'oldest' }),
    trace(['lookup', call('refund', { vendor: 'a:b' })], { conversation: 'middle', startMs: 60_000 }),
    trace([call('drop', { vendor: 'acme' })], { conversation: 'newest', startMs: 480_000 }),
  ];
  let service;
  const idsOf = async (query) => (await service.findings(query)).findings.map(({ trajectory_id: id }) => id);

  beforeAll(async () => {
    const shadow = {
      name: 'trial',
      mode: 'shadow',
      rules: [{ id: 'no-lookup', type: 'forbidden_tools', calls: 'lookup' }],
    };
    const rules = [{ ...SHOP, alert_labels: { vendor: 'args.vendor' } }, shadow];
    service = await startTestService({ rules, page: { url: 'https://ops.example/trailcheck' } });
    // They arrive newest first, so that the order of the list is that of their own times.
    for (const [i, { spans }] of [...runs.entries()].reverse()) {
      await service.send(request(spans, { 'service.name': i === 0 ? 'bank' : 'shop', 'service.version': `v${i}` }));
    }
    await eventually(async () => expect((await service.findings()).total).toBe(3));
    await service.reaches('oldest', 'approval', 'not_applicable');
  });
  afterAll(() => service.stop());

  test('a finding has its call, labels and link, and nothing unmasked', async () => {
    const [finding] = (await service.findings('service=bank')).findings;
    const { steps, verdicts } = await service.trajectory('oldest');
    const [{ id, message, span_id }] = verdicts.find(({ rule }) => rule === 'no-drop').findings;
    expect(listedFinding.strict().parse(finding)).toEqual({
      ...{ id, message, span_id, trajectory_id: 'oldest', trace_id: runs[0].traceId },
      ...{ service: 'bank', agent: 'support', version: 'v0' },
      ...{ ruleset: 'test', mode: 'active', rule: 'no-drop', severity: 'warning' },
      ...{
        tool: 'drop',
        step: 0,
        args: { vendor: 'acme', ssn: '[masked:ssn]' },
        shortened: [],
        at: steps[0].started_at,
      },
      ...{ labels: { vendor: 'acme' }, blocked: false, status: 'open', reviews: [] },
      url: `https://ops.example/trailcheck/runs/${runs[0].traceId}?finding=${id}#step-0`,
    });
  });

  test.each([
    ['', ['newest', 'middle', 'oldest']],
    ['status=open&rule=no-drop', ['newest', 'oldest']],
    ['status=retracted', []],
    ['severity=critical', ['middle']],
    ['tool=refund', ['middle']],
    ['label=vendor:acme', ['newest', 'oldest']],
    ['label=vendor:a:b', ['middle']],
    ['label=vendor:acme&label=vendor:a:b', []],
    ['agent=support&version=v2', ['newest']],
    ['agent=other', []],
    ['since=5m', ['newest']],
    ['until=5m', ['middle', 'oldest']],
    ['rule=no-lookup', []],
    ['ruleset=trial', ['middle']],
    [`trajectory=${runs[1].traceId}`, ['middle', 'middle']],
    ['trajectory=unknown', []],
    [`id=${UNKNOWN}`, []],
  ])('?%s', async (query, expected) => {
    expect([await idsOf(query), (await service.findings(`${query}&limit=1`)).total]).toEqual([
      expected,
      expected.length,
    ]);
  });

  test('pages follow one another', async () => {
    const { next } = await service.findings('limit=2');
    expect(await service.findings(`limit=2&cursor=${next}`)).toMatchObject({
      findings: [{ trajectory_id: 'oldest' }],
      total: 3,
      next: null,
    });
  });

  test('the summary counts by rule, latest first, and by name, commonest first', async () => {
    const { findings } = await service.findings();
    expect(await json(service.get('/api/v1/findings/summary'))).toMatchObject({
      rules: [
        { rule: 'no-drop', total: 2, latest_at: findings[0].at },
        { rule: 'approval', severity: 'critical', total: 1 },
      ],
      tools: [
        { name: 'drop', total: 2 },
        { name: 'refund', total: 1 },
      ],
      services: [
        { name: 'shop', total: 2 },
        { name: 'bank', total: 1 },
      ],
      review: 'allowed',
    });
  });

  test.each([
    ['status=closed', 'status: '],
    ['label=vendor', 'label: expected KEY:VALUE'],
    ['tool=a&tool=b', 'tool: given more than once'],
    ['since=soon', 'since: expected'],
    ['cursor=x', 'cursor: expected'],
    ['limit=1001', 'limit: expected a whole number from 1 to 1000'],
    ['vendor=acme', 'unknown parameter "vendor"'],
  ])('?%s is a 400 that says why', (query, message) =>
    expect(service.findings(query)).rejects.toThrow(`status 400: {"message":${JSON.stringify(message).slice(0, -1)}`),
  );

  test.each([
    [{ ids: [] }, 'ids: expected a list of 1 to 1000'],
    [{ ids: Array(1001).fill(UNKNOWN) }, 'ids: expected a list of 1 to 1000'],
    [{ status: 'retracted' }, 'status: '],
    [{ by: ' ' }, 'by: expected who reviews'],
    [{ note: 'x'.repeat(2001) }, 'note: expected text of at most 2000'],
    [{ reason: 'typo' }, 'the body: Unrecognized key: "reason"'],
  ])('review %# is a 400 that says why', async (wrong, message) => {
    const reply = await service.review([UNKNOWN], 'confirmed', wrong);
    expect([reply.status, (await reply.json()).message]).toEqual([400, expect.stringContaining(message)]);
  });

  test('one unknown id is a 404, and then nothing changes', async () => {
    const [{ id }] = (await service.findings()).findings;
    const reply = await service.review([id, UNKNOWN], 'confirmed');
    expect([reply.status, (await reply.json()).message]).toEqual([404, expect.stringContaining(UNKNOWN)]);
    expect((await service.findings('status=open')).total).toBe(3);
  });

  test('reviews are kept in order and masked, and each rule counts the latest of each finding', async () => {
    const ids = (await service.findings('rule=no-drop')).findings.map(({ id }) => id);
    await service.review([...ids, ids[0]], 'false_alarm', { note: 'His SSN is 219-09-9999' });
    const { findings } = await json(service.review([ids[0]], 'confirmed', { by: 'finance' }));
    expect(findings[0].reviews).toEqual([
      { status: 'false_alarm', by: 'on-call', note: 'His SSN is [masked:ssn]', at: expect.any(String) },
      { status: 'confirmed', by: 'finance', note: null, at: expect.any(String) },
    ]);
    await service.review([(await service.findings('ruleset=trial')).findings[0].id], 'accepted');
    const { rules } = await json(service.get('/api/v1/rules'));
    expect(rules.map(({ rule, reviews }) => [rule, reviews])).toEqual([
      ['approval', { confirmed: 0, false_alarm: 0, accepted: 0 }],
      ['no-drop', { confirmed: 1, false_alarm: 1, accepted: 0 }],
      ['no-lookup', { confirmed: 0, false_alarm: 0, accepted: 1 }],
    ]);
  });

  test('a finding takes 100 reviews', async () => {
    const [{ id }] = (await service.findings('rule=approval')).findings;
    const replies = await Promise.all(Array.from({ length: 101 }, () => service.review([id], 'open')));
    expect(replies.map(({ status }) => status).sort()).toEqual([...Array(100).fill(200), 400]);
  });

  /** `fetch` would not let us set `Host` and the `Sec-` headers. A 404 means that the request was let in. */
  const statusWith = (headers) =>
    new Promise((resolve, reject) => {
      const options = { method: 'POST', headers: { 'content-type': 'application/json', ...headers } };
      httpRequest(`${service.url}/api/v1/findings/review`, options, (reply) => resolve(reply.resume().statusCode))
        .on('error', reject)
        .end(JSON.stringify({ ids: [UNKNOWN], status: 'accepted', by: 'on-call' }));
    });

  test.each([
    ['a script', {}, 404],
    ['our page', { host: 'localhost:4318', origin: 'http://localhost:4318' }, 404],
    ['our page, by the word of its browser', { origin: 'https://proxy.example', 'sec-fetch-site': 'same-origin' }, 404],
    ['our page at page.url', { origin: 'https://ops.example' }, 404],
    ['our page behind a proxy', { origin: 'http://proxy.example', 'x-forwarded-host': 'proxy.example:80, inner' }, 404],
    ['another site', { origin: 'https://other.example' }, 403],
    ['another site, by the word of its browser', { 'sec-fetch-site': 'cross-site' }, 403],
    ['another site behind a proxy', { origin: 'http://other.example', 'x-forwarded-host': 'proxy.example' }, 403],
    ['another port', { host: 'localhost:4318', origin: 'http://localhost:3000' }, 403],
    [
      'another port, by the word of its browser',
      { origin: 'http://localhost:3000', 'sec-fetch-site': 'same-site' },
      403,
    ],
    ['page.url without TLS', { origin: 'http://ops.example' }, 403],
    ['a sandboxed frame', { origin: 'null' }, 403],
    [
      'a site that has rebound its name',
      { host: 'other.example', origin: 'http://other.example', 'sec-fetch-site': 'same-origin' },
      403,
    ],
    ['a form in a browser that names no origin', { 'content-type': 'text/plain' }, 400],
  ])('the origin of a review: %s', async (_name, headers, status) => {
    expect(await statusWith(headers)).toBe(status);
  });
});

const TOKENS = { ingest_token: 'ingest', read_token: 'read', review_token: 'review', admin_token: 'admin' };

test.each([
  ['all tokens', TOKENS, { '': 401, wrong: 401, ingest: 403, read: 403, admin: 403, review: 404 }, 'needs_token'],
  ['no review token', { ...TOKENS, review_token: undefined }, { '': 403, read: 403, admin: 403 }, 'not_configured'],
  ['an empty review token', { ...TOKENS, review_token: '' }, { '': 403, read: 403 }, 'not_configured'],
  ['an admin token alone', { admin_token: 'admin' }, { '': 403, admin: 403 }, 'not_configured'],
  ['auth: none', 'none', { '': 404 }, 'allowed'],
])('with %s, only who should gets to review', async (_name, auth, expected, reviewing) => {
  const { service } = await openShop({ auth });
  for (const [token, status] of Object.entries(expected)) {
    const reply = await service.review([UNKNOWN], 'accepted', {}, { authorization: `Bearer ${token}` });
    expect([token, reply.status]).toEqual([token, status]);
  }
  expect((await json(service.get('/api/v1/findings/summary'))).review).toBe(reviewing);
  expect((await service.review([UNKNOWN], 'accepted', {}, { origin: 'https://other.example' })).status).toBe(403);
});

test('an empty review token with no other is refused, since it would open reviews to all', () => {
  expect(authSchema.safeParse({ review_token: '' }).success).toBe(false);
  expect(authSchema.safeParse({ review_token: 'review' }).success).toBe(true);
});

test('the review token also reads, and does nothing else', async () => {
  const { service } = await openShop({ auth: TOKENS });
  const ask = (method, path) => fetch(service.url + path, { method, headers: { authorization: 'Bearer review' } });
  expect((await json(ask('GET', '/api/v1/findings/summary'))).review).toBe('allowed');
  const replies = [
    ask('GET', '/api/v1/trajectories'),
    ask('POST', '/v1/traces'),
    ask('DELETE', '/api/v1/trajectories/c1'),
  ];
  expect((await Promise.all(replies)).map(({ status }) => status)).toEqual([200, 403, 403]);
});

test.each([
  ['a reload', (service, save) => Promise.resolve(save()).then(service.reload)],
  ['a restart', (service, save) => service.restart(save)],
])('%s without a rule ends its alerts', async (_name, change) => {
  const { service, alerted } = await openShop();
  await service.send(request(trace(['drop'], { conversation: 'c1' }).spans));
  await service.reaches('c1', 'approval', 'not_applicable');
  await change(service, () =>
    writeFileSync(service.ruleFiles[0], JSON.stringify({ name: 'test', rules: [SHOP.rules[0]] })),
  );
  await eventually(() => expect(alerted()).toEqual(['firing no-drop', 'retracted no-drop']));
  expect((await service.findings('status=retracted')).total).toBe(1);
});

test('a detector that a reload adds also masks the arguments of the findings that are stored', async () => {
  const { service } = await openShop();
  const args = { to: 'ana@example.com', from: 'DE89370400440532013000', into: 'GB82WEST12345698765432' };
  await service.send(request(trace([call('drop', args)], { conversation: 'c1' }).spans));
  await service.reaches('c1', 'approval', 'not_applicable');
  const rules = [...SHOP.rules, { id: 'mail', type: 'no_pii', kinds: ['email'] }];
  writeFileSync(service.ruleFiles[0], JSON.stringify({ name: 'test', rules }));
  await service.reload();
  const [finding] = (await service.findings()).findings;
  expect(finding.args).toEqual({ to: '[masked:email]', from: '[masked:iban]', into: '[masked:iban:2]' });
});
