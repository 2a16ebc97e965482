// The mistakes of a user's first hour each get a message that says what to do.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { cli } from '../../support/cli.js';
import { command } from '../../support/command.js';
import { scratch } from '../../support/scratch.js';

/** Listens on a free port, and answers with something that is not HTTP/1.1. */
async function otherProtocol() {
  const server = createServer((socket) => socket.on('error', () => {}).once('data', () => socket.end('\0\0\0\x04\0')));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

test.each(['tail', 'findings'])('%s takes --url, and asks whether the service is running', async (name) => {
  const { server, url } = await otherProtocol();
  await once(server.close(), 'close');
  const { code, stderr } = await cli([name, '--url', url]);
  expect(code).toBe(2);
  expect(stderr).toContain(`cannot reach ${url}/`);
  expect(stderr).toContain('is `trailcheck serve` running, and on this port?');
});

test('a port that does not speak HTTP/1.1 may be the gRPC port', async () => {
  const { url } = await otherProtocol();
  expect((await command(['findings', '--url', url])).stderr).toContain("is this the service's gRPC port");
});

test("a pack's bare name gets its prefix suggested", async () => {
  const { code, stderr } = await command(['grade', '--rules', 'coding-agent']);
  expect([code, stderr]).toEqual([2, 'coding-agent: no such file; did you mean "pack:coding-agent"?\n']);
});

test('doctor says how to write the address of a service', async () => {
  const { code, stderr } = await command(['doctor', 'localhost:4318']);
  expect([code, stderr]).toEqual([2, expect.stringContaining('write http://localhost:4318')]);
});

test('a folder whose logs are all hidden says that hidden folders are skipped', async () => {
  const home = scratch();
  home.write('.claude/session.jsonl', '{}');
  const { code, stderr } = await command(['grade', home.path]);
  expect([code, stderr]).toEqual([2, expect.stringContaining('a hidden folder, such as .claude, is read only if')]);
});
