import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { remoteGuard } from '../../../instrumentation/guard/client.js';

const ALLOW = { decision: 'allow', reason: null, findings: [] };
const CALL = { conversation: 'c', callId: 'a', tool: 'pay', args: { amount: 1 } };
const reply = (response, status, body, headers) => response.writeHead(status, headers).end(JSON.stringify(body));

/** Starts a stand-in for the service, and gives a client of it. */
async function serve(answer = (response) => reply(response, 200, ALLOW), options = {}) {
  const [requests, warnings] = [[], []];
  const server = createServer(async (request, response) => {
    const { url, headers, socket } = request;
    const seen = { route: url.split('/').at(-1), url, headers, socket, body: await json(request) };
    requests.push(seen);
    answer(response, seen);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const url = `http://127.0.0.1:${server.address().port}/behind`;
  const guard = remoteGuard({ url, ...options }, (message) => warnings.push(message));
  return { guard, url, requests, warnings, close };
}

it('sends the three requests under the token, on one connection', async () => {
  const { guard, requests } = await serve(undefined, { token: 's3cret\n' });
  expect(await guard.check({ ...CALL, args: { amount: 1n, to: new Map([['a', 1]]) }, agent: 'x' })).toEqual(ALLOW);
  await guard.result({ conversation: 'c', callId: 'a', error: new Error('declined') });
  await guard.approval({ conversation: 'c', callId: 'a', decision: 'denied', approver: 'on-call' });
  const call = { conversation: 'c', call_id: 'a' };
  expect(requests.map(({ url, body }) => [url, body])).toEqual([
    ['/behind/api/v1/guard/check', { ...call, tool: 'pay', args: { amount: 1, to: { a: 1 } }, agent: 'x' }],
    ['/behind/api/v1/guard/result', { ...call, error: 'declined' }],
    ['/behind/api/v1/guard/approval', { ...call, decision: 'denied', approver: 'on-call' }],
  ]);
  expect(requests[0].headers.authorization).toBe('Bearer s3cret');
  expect(new Set(requests.map(({ socket }) => socket)).size).toBe(1);
});

it('hides a value that it cannot send whole', async () => {
  const { guard, requests } = await serve();
  await guard.check({ ...CALL, args: { file: Buffer.from('x') } });
  expect(requests[0].body.args).toBe('__REDACTED__');
});

describe('a check that fails', () => {
  const status = (code, body, headers) => (response) => reply(response, code, body, headers);
  const large = { ...CALL, args: { text: 'x'.repeat(2_000_000) } };
  it.each([
    ['no answer', () => {}, /in time/, 'allow'],
    ['a closed connection', (response) => response.destroy(), /ECONNRESET/, 'allow'],
    ['half an answer', (response) => response.write('{', () => response.destroy()), /cut off/, 'allow'],
    ['503', status(503, { message: 'starting' }), /503: starting/, 'allow'],
    ['429', status(429), /429/, 'allow'],
    ['400', status(400, { message: 'too deep, s3cret' }), /400: too deep, \[token\]/, 'deny'],
    ['401', status(401), /refused the token/, 'deny'],
    ['413', status(413), /413/, 'deny'],
    ['500', status(500), /500/, 'deny'],
    ['a redirect', status(307, {}, { location: '/elsewhere' }), /redirects are not followed/, 'deny'],
    ['a page', (response) => response.end('<html>'), /not a decision/, 'deny'],
    ['an unknown decision', status(200, { ...ALLOW, decision: 'fine' }), /not a decision/, 'deny'],
    ['a closed connection, on a large call', (response) => response.destroy(), /ECONNRESET/, 'deny', large],
  ])('on %s', async (name, answer, cause, whenOpen, call = CALL) => {
    const options = { token: 's3cret', timeoutMs: name === 'no answer' ? 50 : 30_000 };
    const closed = await serve(answer, options);
    const refusal = { decision: 'deny', reason: expect.stringMatching(cause), findings: [] };
    expect(await closed.guard.check(call)).toEqual(refusal);
    const open = await serve(answer, { ...options, onError: 'allow' });
    expect(await open.guard.check(call)).toEqual(whenOpen === 'allow' ? ALLOW : refusal);
    expect([closed.warnings, open.warnings]).toEqual(Array(2).fill([expect.stringMatching(cause)]));
    expect(closed.warnings[0]).toContain(`calls are refused, because the guard at ${new URL(closed.url).origin} `);
    expect(open.warnings[0]).toContain(whenOpen === 'allow' ? 'running unchecked' : 'calls are refused');
  });

  it('with the service down is allowed only when asked, whatever its size', async () => {
    const { guard, url, close } = await serve();
    close();
    expect((await guard.check(CALL)).reason).toMatch(/ECONNREFUSED/);
    expect(await remoteGuard({ url, onError: 'allow' }, () => {}).check(large)).toEqual(ALLOW);
    await expect(guard.approval({ ...CALL, decision: 'approved' })).rejects.toThrow(/did not record the approval/);
  });

  it('on a connection that had gone stale is sent again', async () => {
    const { guard, requests } = await serve((response) =>
      requests.length === 2 ? response.destroy() : reply(response, 200, ALLOW),
    );
    expect([await guard.check(CALL), await guard.check(CALL)]).toEqual([ALLOW, ALLOW]);
  });
});

describe('a result', () => {
  const outcome = { conversation: 'c', callId: 'a', result: 'paid' };

  it('that nobody waits for has arrived before the next check is sent', async () => {
    const order = [];
    const { guard } = await serve((response, { route }) => {
      order.push(route);
      setTimeout(() => order.push('answered') && reply(response, 200, ALLOW), 10);
    });
    guard.result(outcome);
    await guard.check(CALL);
    expect(order).toEqual(['result', 'answered', 'check', 'answered']);
  });

  it("that is lost holds back its conversation's checks until it gets through", async () => {
    let isDown = true;
    const { guard, requests, warnings } = await serve((response, { route }) =>
      reply(response, isDown && route === 'result' ? 503 : 200, ALLOW),
    );
    await guard.result(outcome);
    expect(warnings).toEqual([expect.stringMatching(/result.*503/)]);
    expect((await guard.check(CALL)).decision).toBe('deny');
    expect((await guard.check({ ...CALL, conversation: 'other' })).decision).toBe('allow');
    isDown = false;
    requests.length = 0;
    await guard.check(CALL);
    await guard.check(CALL);
    expect(requests.map(({ route }) => route)).toEqual(['result', 'check', 'check']);
  });

  it('that is rejected is sent without its content, and then given up', async () => {
    const { guard, requests } = await serve((response, { route }) =>
      reply(response, route === 'result' ? 413 : 200, ALLOW),
    );
    await guard.result(outcome);
    expect(await guard.check(CALL)).toEqual(ALLOW);
    expect(requests.map(({ body }) => body.result)).toEqual(['paid', '__REDACTED__', undefined]);
  });

  it('is given up when too many wait', async () => {
    const { guard, warnings, close } = await serve();
    close();
    const result = 'x'.repeat(12_000_000);
    for (const conversation of 'abcd') await guard.result({ conversation, callId: 'a', result });
    expect(warnings.filter((warning) => /given up/.test(warning))).toHaveLength(1);
  });
});

it('lets the process exit while its connection is open', async () => {
  const { url } = await serve((response) => {
    response.socket.server.keepAliveTimeout = 0;
    reply(response, 200, ALLOW);
  });
  const script = `import { remoteGuard } from './dist/instrumentation/guard/client.js';
    const guard = remoteGuard({ url: '${url}', timeoutMs: 600000 });
    console.log((await guard.check(${JSON.stringify(CALL)})).decision);`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script]);
  expect(stdout).toBe('allow\n');
});

it.each([
  [{ url: 'localhost:4318' }, /url must be the service's/],
  [{ url: 'http://me:s3cret@127.0.0.1' }, /^give the guard's token apart from its url$/],
  [{ token: 's3 cret' }, /^the guard's token holds a character that no token has$/],
  [{ onError: 'open' }, /onError/],
  [{ timeoutMs: 0 }, /timeoutMs/],
])('refuses the options %j', (options, message) => {
  expect(() => remoteGuard({ url: 'http://127.0.0.1', ...options })).toThrow(message);
});
