// A coding agent that sends log records and no spans, through the real service.
import { expect, test } from 'vitest';
import { ownersOf } from '../../../src/backends/embedded/lost-spans.js';
import { conversationKey } from '../../../src/contracts/records.js';
import { loadConfig } from '../../../src/loading/config/config.js';
import { encodeRequest } from '../../../src/otlp/encode.js';
import { codexLog, itemsOf, recorded } from '../../support/coding-agents.js';
import { eventually } from '../../support/service.js';
import { openShop } from '../../support/shop.js';
import { holds, loseIndex } from '../../support/store.js';

const drop = (id) =>
  codexLog('tool_result', 0, { 'conversation.id': id, tool_name: 'drop', arguments: `{"of":"table ${id}"}` });

test('an alert links to the run, which outlives its index', async () => {
  const { service, sink } = await openShop({ page: { url: 'https://checks.example.com' } });
  await service.send(drop('s1'), '/v1/logs');
  const [alert] = await eventually(() => {
    expect(sink.alerts()).toHaveLength(1);
    return sink.alerts();
  });
  const [, id] = /https:\/\/checks\.example\.com\/runs\/(\w+)/.exec(JSON.stringify(alert));
  await service.restart(() => loseIndex(service.storePath));
  expect(await service.reaches(id, 'no-drop', 'fail')).toMatchObject({
    id: 's1',
    steps: [{ args: { of: 'table s1' } }],
  });
});

test('an erasure takes every record of the session, also those that are not read', async () => {
  const { service } = await openShop({ auth: { admin_token: 'admin-0123456789abcdef' } });
  const unread = codexLog('api_request', 0, { 'user.email': 'dev@example.com' });
  for (const record of [unread, drop('s1'), drop('s2')]) await service.send(record, '/v1/logs');
  for (const id of ['s1', 's2']) await service.reaches(id, 'no-drop', 'fail');
  const held = () => ['dev@example.com', 'table s1', 'table s2'].map((text) => holds(service.storePath, text));
  expect(held()).toEqual([true, true, true]);
  expect((await service.erase('s1')).ok).toBe(true);
  expect(held()).toEqual([false, false, true]);
});

test('a session expires', async () => {
  const { service } = await openShop({
    assembly: { idle: '200ms', conversation_idle: '200ms' },
    storage: { retention: '1s' },
  });
  await service.send(drop('s1'), '/v1/logs');
  await service.reaches('s1', 'no-drop', 'fail');
  await service.restart();
  await eventually(async () => expect((await service.get('/api/v1/trajectories/s1')).status).toBe(404));
});

test.each(['codex.session', 'gemini-cli.headless'])('a damaged request of %s is traced to its session', (name) => {
  const request = recorded(name).find(
    (each) => each.resourceLogs && /\.tool_(result|call)"/.test(JSON.stringify(each)),
  );
  const { traceId, telemetry } = itemsOf(request)[0];
  const session = telemetry.attributes.get('conversation.id') ?? telemetry.attributes.get('session.id');
  const damaged = encodeRequest('logs', request).fill(0xff, 0, 20);
  expect(ownersOf(damaged, loadConfig().assembly)).toMatchObject({
    traceIds: expect.arrayContaining([traceId]),
    conversationKeys: [conversationKey(session)],
  });
});
