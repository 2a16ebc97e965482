// Quotas through the real service and its store.
import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { backUpStore } from '../../../src/backends/embedded/backup.js';
import { loadConfig } from '../../../src/loading/config/config.js';
import { loadGrader } from '../../../src/loading/rules/load.js';
import { rebuildIndex } from '../../../src/service/rebuild-index.js';
import { DAILY, pay, paying } from '../../support/payments.js';
import { eventually, startTestService } from '../../support/service.js';
import { request } from '../../support/spans.js';

const FOR_EVER = { ...DAILY, window: undefined };
const VENDOR = 'Alder Row Supplies';

async function start(settings) {
  const service = await startTestService({
    rules: { rules: [FOR_EVER] },
    auth: { admin_token: 'an-admin-token-for-tests' },
    ...settings,
  });
  onTestFinished(service.stop);
  let startMs = 0;
  return Object.assign(service, {
    /** Pays after all earlier payments, and gives the explanation once the quota has `grade`. */
    async pay(id, amount, grade) {
      startMs += 1000;
      await service.send(request(paying(id, startMs, pay(amount, { vendor: VENDOR }))));
      return (await service.reaches(id, 'daily', grade)).verdicts[0].explanation;
    },
    /** The service notices the change by itself. A second reload could cut the check of the findings in two. */
    change: (rule) => writeFileSync(service.ruleFiles[0], JSON.stringify({ name: 'test', rules: [rule] })),
  });
}

async function withExpiredPayment() {
  const service = await start({ storage: { retention: '1s' } });
  await service.pay('expired', 60, 'pass');
  await eventually(async () => expect((await service.get('/api/v1/trajectories/expired')).status).toBe(404));
  const config = JSON.parse(readFileSync(service.configFile, 'utf8'));
  writeFileSync(service.configFile, JSON.stringify({ ...config, storage: { path: 'store' } }));
  return service;
}

test('sums older than the journal outlast a rebuild and a backup, hold no value, and can be erased', async () => {
  const service = await withExpiredPayment();
  await service.restart(() => {
    const entries = readdirSync(service.storePath, { recursive: true, withFileTypes: true });
    const files = entries.filter((each) => each.isFile() && each.name !== 'lock');
    for (const { parentPath, name } of files)
      expect(readFileSync(join(parentPath, name), 'latin1')).not.toContain(VENDOR);
  });
  await service.pay('stored', 30, 'pass');
  await service.restart(async () => {
    const config = loadConfig(service.configFile);
    await rebuildIndex(config, await loadGrader({ ruleFiles: config.rules }), pino({ level: 'silent' }), () => {});
    await backUpStore(service.storePath, join(service.folder, 'copy'), () => {});
    rmSync(service.storePath, { recursive: true });
    renameSync(join(service.folder, 'copy'), service.storePath);
  });
  expect(await service.pay('new', 11, 'fail')).toContain('to 101,');
  expect((await service.erase('expired')).status).toBe(200);
  await service.reaches('new', 'daily', 'pass');
});

test('after a lost index, the sums start from the journal, and a pass says so', async () => {
  const service = await withExpiredPayment();
  const before = await service.pay('stored', 30, 'pass');
  await service.restart(() => {
    for (const end of ['', '-wal', '-shm']) rmSync(join(service.storePath, `index.db${end}`), { force: true });
  });
  const after = await service.pay('new', 70, 'pass');
  const sinceOf = (explanation) => /in the traffic since (\S+);/.exec(explanation)[1];
  expect(sinceOf(after) > sinceOf(before)).toBe(true);
  expect(await service.pay('over', 1, 'fail')).toContain('to 101,');
});

test('a reload keeps the findings that a changed quota supports, and retracts the others', async () => {
  const service = await start();
  await service.pay('a', 60, 'pass');
  await service.pay('b', 45, 'fail');
  await service.pay('c', 45, 'fail');
  // This passes when it closes, and by then the others have closed too.
  await service.send(request(paying('last', 0, 1)));
  await service.reaches('last', 'daily', 'pass');
  service.change({ ...FOR_EVER, sum: 'double(args.amount)', max: 110 });
  await service.reaches('b', 'daily', 'pass');
  await eventually(() => expect(service.logged).toContainEqual(expect.objectContaining({ runs: 2, retracted: 1 })));
  await service.reaches('c', 'daily', 'fail');
});
