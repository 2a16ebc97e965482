import { expect, onTestFinished, test } from 'vitest';
import { cli, launch } from '../../../support/cli.js';
import { listen } from '../../../support/loopback.js';
import { eventually, startTestService } from '../../../support/service.js';
import { request, trace } from '../../../support/spans.js';

const forbid = (calls, severity) => ({ id: `no-${calls}`, type: 'forbidden_tools', calls, severity });
const RULES = { rules: [forbid('peek', 'info'), forbid('drop', 'critical'), forbid('wipe', 'critical')] };

async function follow(url, ...flags) {
  const tail = launch(['tail', url, ...flags]);
  onTestFinished(() => tail.child.kill('SIGKILL'));
  await eventually(() => expect(tail.said.stderr).toContain('Following'));
  return tail;
}

test('findings are printed as they come, filtered, until an interrupt', async () => {
  const service = await startTestService({ rules: RULES });
  onTestFinished(service.stop);
  const [pretty, json] = await Promise.all([
    follow(service.url, '--min-severity', 'warning', '--service', 'sh*'),
    follow(service.url, '--format', 'json', '--rule', 'no-wipe', '--rule', 'typo'),
  ]);
  const earlier = trace(['peek']);
  await service.send(request(earlier.spans));
  await service.send(request(trace(['drop']).spans, { 'service.name': 'other' }));
  await service.reaches(earlier.traceId, 'no-peek', 'fail');
  const { spans, traceId } = trace(['lookup', 'wipe'], { conversation: 'c1' });
  await service.send(request(spans));

  const url = `${service.url}/runs/${traceId}`;
  for (const { said } of [pretty, json]) await eventually(() => expect(said.stdout).toContain(url));
  expect(pretty.said.stdout).toMatch(
    /^\d\d:\d\d:\d\d {2}shop\/support · c1 · step 1\n {2}✗ no-wipe \(critical\) .*\n.*\n\n$/,
  );
  expect(JSON.parse(json.said.stdout)).toMatchObject({
    status: 'firing',
    trajectory_id: 'c1',
    finding: { step: 1 },
    url: `${url}?finding=${JSON.parse(json.said.stdout).finding.id}#step-1`,
  });
  expect(json.said.stderr).toContain('no active rule is named "typo"');
  pretty.child.kill('SIGINT');
  expect(await pretty.exited).toBe(0);
});

/** Stands in for a service whose event stream breaks, is refused once, and then holds. */
async function flakyService() {
  const streams = [
    (response) =>
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(': hi\n\n', () => response.destroy()),
    (response) => response.writeHead(503).end(),
    (response) => response.writeHead(200, { 'content-type': 'text/event-stream' }).write(': hi\n\n'),
  ];
  const server = await listen(({ url }, response) => {
    if (url === '/api/v1/events') streams.shift()(response);
    else
      response
        .writeHead(url === '/api/v1/rules' ? 200 : 404, { 'content-type': 'application/json' })
        .end('{"rules":[]}');
  });
  return server.url;
}

test('a lost connection is made again, with a note that findings may have been missed', async () => {
  const { said } = await follow(await flakyService());
  await eventually(() =>
    expect(said.stderr).toMatch(/\nLost the connection.*\nConnected again.*missed meanwhile\.\n$/),
  );
});

test('a wrong address at the start is an error', async () => {
  const result = await cli(['tail', `${await flakyService()}/v1/traces`]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("give the service's base URL") });
});
