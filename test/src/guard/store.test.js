import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { withLock } from '../../../src/guard/file-lock.js';
import { hashOf, Store } from '../../../src/guard/store.js';
import { storedGuard } from '../../../src/guard/stored-guard.js';
import { grade } from '../../../src/index.js';
import { attempt, GUARDING } from '../../support/guarding.js';
import { scratch } from '../../support/scratch.js';

async function open() {
  const { path, write } = scratch();
  const folder = join(path, 'store');
  const store = new Store(folder);
  const guard = await storedGuard([write('rules.json', GUARDING)], store);
  return { path, folder, store, guard, records: join(folder, 'sessions', `${hashOf('s')}.jsonl`) };
}

test('a session id is never a path, and only the owner can read the store', async () => {
  const { path, folder, store, guard } = await open();
  for (const session of ['../../outside', '/', 'a\0b', 'x'.repeat(1000)]) {
    await store.updateState(session, {}, () => {});
    expect(await attempt(guard, session, 'pay', { amount: 1 })).toBe('allow');
  }
  expect(readdirSync(path).sort()).toEqual(['rules.json', 'store']);
  const names = readdirSync(folder, { recursive: true });
  expect(names.filter((name) => /^(sessions|state)\/[0-9a-f]{32}\.jsonl?$/.test(name))).toHaveLength(8);
  expect(['', ...names].filter((name) => statSync(join(folder, name)).mode & 0o077)).toEqual([]);
});

test("`grade` reads a session's records", async () => {
  const { guard, records } = await open();
  await attempt(guard, 's', 'lookup');
  await attempt(guard, 's', 'refund', { order: 1 });
  const [run] = (await grade(readFileSync(records), { rules: GUARDING })).trajectories;
  expect(run).toMatchObject({ id: 's', steps: [{ status: 'ok', result: 'done' }, { status: 'denied' }] });
  expect(run.verdicts.flatMap(({ findings }) => findings)).toMatchObject([{ blocked: true }]);
});

test('half a record from a killed process is dropped, and a damaged one is a gap', async () => {
  const { guard, records } = await open();
  await attempt(guard, 's', 'cancel', { order: 1 });
  appendFileSync(records, '{"resourceSpans":[{"sco');
  expect(await attempt(guard, 's', 'update', { order: 2 })).toBe('allow');
  expect(await attempt(guard, 's', 'update', { order: 2 })).toBe('allow');
  writeFileSync(records, readFileSync(records, 'utf8').replace('{', '?'));
  expect(await attempt(guard, 's', 'update', { order: 1 })).toBe('deny');
});

test('a damaged quota refuses, and names its file', async () => {
  const { guard, folder } = await open();
  await attempt(guard, 's', 'pay', { amount: 1 });
  const file = join(folder, 'quotas', readdirSync(join(folder, 'quotas'))[0]);
  writeFileSync(file, '');
  const { decision, reason } = await guard.check({ conversation: 's', callId: 'p', tool: 'pay', args: { amount: 1 } });
  expect([decision, reason]).toEqual(['deny', expect.stringContaining(`${file} is damaged`)]);
});

describe('the lock', () => {
  test('has one holder at a time, and leaves nothing behind', async () => {
    const { path } = scratch();
    let count = 0;
    const increment = async () => {
      const before = count;
      await sleep(2);
      count = before + 1;
    };
    await Promise.all(Array.from({ length: 12 }, () => withLock(path, 'a', increment)));
    await expect(withLock(path, 'a', () => Promise.reject(new Error('failed')))).rejects.toThrow('failed');
    expect([count, readdirSync(path)]).toEqual([12, []]);
  });

  test('waits for another process, and takes over when that is killed', async () => {
    const { path } = scratch();
    const code = `const { withLock } = await import('./dist/src/guard/file-lock.js');
      await withLock(process.argv[1], 'a', () => new Promise(() => setInterval(() => console.log('held'), 20)));`;
    const holder = spawn(process.execPath, ['--input-type=module', '-e', code, path]);
    onTestFinished(() => holder.kill('SIGKILL'));
    await once(holder.stdout, 'data');
    const taken = withLock(path, 'a', () => holder.killed);
    expect(await withLock(path, 'another', () => holder.killed)).toBe(false);
    await once(holder.stdout, 'data');
    holder.kill('SIGKILL');
    expect(await taken).toBe(true);
  });
});
