import { writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../../src/loading/config/config.js';
import { cli } from '../../support/cli.js';
import { launchService } from '../../support/process.js';
import { scratch } from '../../support/scratch.js';
import { eventually, gradeOf } from '../../support/service.js';
import { openShop, SHOP } from '../../support/shop.js';
import { request, trace } from '../../support/spans.js';

const forbidding = (tool) =>
  JSON.stringify({ name: 'test', rules: [{ id: `no-${tool}`, type: 'forbidden_tools', calls: tool }] });

test('a changed rule file is taken up, and a broken one leaves the old rules in force', async () => {
  const { service } = await openShop();
  const failed = () => service.metric('trailcheck_rules_reload_failed');
  writeFileSync(service.ruleFiles[0], 'rules: [{id: a, type: no_pi}]');
  await eventually(async () => expect(await failed()).toBe(1));
  expect(service.logged.at(-1).msg).toMatch(/rules-0\.json:1:\d+.*no_pii/);
  const before = trace(['drop', 'mail']);
  await service.send(request(before.spans));
  await service.reaches(before.traceId, 'approval', 'not_applicable');

  writeFileSync(service.ruleFiles[0], forbidding('mail'));
  await eventually(async () => expect(await failed()).toBe(0));
  const after = trace(['drop', 'mail']);
  await service.send(request(after.spans));
  expect(gradeOf(await service.reaches(after.traceId, 'no-mail', 'fail'), 'no-drop')).toBeNull();
  // The earlier run loses the removed rule's finding, and is not graded by the new rule.
  expect(gradeOf(await service.reaches(before.traceId, 'no-drop', 'not_applicable'), 'no-mail')).toBeNull();
});

test('SIGHUP reloads, a second process is refused, and SIGTERM is a clean stop', async () => {
  const service = await launchService({ rules: SHOP });
  service.signal('SIGHUP');
  await eventually(() => expect(service.log()).toContain('reloaded the rules'));
  const second = await cli(['serve', '--config', service.configFile]);
  expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining('another trailcheck is using this store') });
  expect(await service.stop('SIGTERM')).toBe(0);
});

test('a rule that reads the real state delays no other, and is asked again after a restart', async () => {
  globalThis.readBack = () => new Promise(() => {});
  onTestFinished(() => delete globalThis.readBack);
  const module = scratch().write('state.mjs', 'export default () => globalThis.readBack();');
  const real = { id: 'real', type: 'verify', calls: 'refund', module, that: 'state.refunded' };
  const { service, alerted } = await openShop({ rules: { rules: [...SHOP.rules, real] } });
  const { traceId, spans } = trace(['approve', 'refund']);
  await service.send(request(spans));
  expect(gradeOf(await service.reaches(traceId, 'approval', 'pass'), 'real')).toBeNull();

  await service.restart(() => {
    globalThis.readBack = () => ({ refunded: false });
  });
  await service.reaches(traceId, 'real', 'fail');
  await eventually(() => expect(alerted()).toEqual(['firing real']));
});

test.each([
  ['assembly: { setle: 1s }', /c\.yaml:1:13 .*"settle"/],
  ['storage:\n  retention: 7', /c\.yaml:2:14 .*a duration/],
  ['receivers: { http: { host: 0.0.0.0 } }', /c\.yaml:1:.*auth: none/],
  ['cluster: { servers: ["nats://me:secret@nats"] }', /with no credentials/],
])('the config %j is refused with its place', (text, message) => {
  expect(() => loadConfig(scratch().write('c.yaml', text))).toThrow(message);
});

test('paths start at the config, and an empty key is one left out', () => {
  const folder = scratch();
  const config = loadConfig(folder.write('etc/c.yaml', 'rules: rules/a.yaml\nexporters:\nstorage:\n'));
  expect(config).toMatchObject({
    rules: [`${folder.path}/etc/rules/a.yaml`],
    exporters: [],
    storage: { path: `${folder.path}/etc/.trailcheck`, retentionMs: 7 * 86_400_000 },
  });
});
