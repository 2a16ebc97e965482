// Packs instrumentation/ on its own and installs it. Needs the npm registry.
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { packagePath } from '../../src/util/package.js';
import { startTestService } from '../support/service.js';
import { install, output } from './install.js';

const INSTALL_TIMEOUT_MS = 600_000;
const root = mkdtempSync(join(tmpdir(), 'trailcheck-light-'));
const app = join(root, 'app');
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
let tarball;

beforeAll(async () => {
  for (const path of ['instrumentation', 'LICENSE', 'tsconfig.json']) {
    cpSync(packagePath(path), join(root, 'source', path), { recursive: true });
  }
  symlinkSync(packagePath('node_modules'), join(root, 'source', 'node_modules'));
  const printed = await output('npm', ['pack', '--silent', './instrumentation'], { cwd: join(root, 'source') });
  tarball = join(root, 'source', printed.trim().split('\n').at(-1));
  await install(app, [tarball]);
}, INSTALL_TIMEOUT_MS);
afterAll(() => rmSync(root, { recursive: true, force: true }), INSTALL_TIMEOUT_MS);

it('brings only the OpenTelemetry API along, and holds only its own built code', () => {
  const { packages } = JSON.parse(readFileSync(join(app, 'package-lock.json'), 'utf8'));
  expect(Object.keys(packages)).toEqual([
    '',
    'node_modules/@opentelemetry/api',
    'node_modules/trailcheck-instrumentation',
  ]);
  const others = filesIn(join(app, 'node_modules/trailcheck-instrumentation')).filter(
    (path) => !/^dist\/.*\.(js|d\.ts)$/.test(path),
  );
  expect(others.sort()).toEqual(['LICENSE', 'README.md', 'package.json']);
  const modules = join(app, 'node_modules');
  const bytes = filesIn(modules).reduce((sum, path) => sum + statSync(join(modules, path)).size, 0);
  expect(bytes).toBeLessThan(2_000_000);
});

it('runs a wrapped tool under the guard of a service', async () => {
  const rules = {
    rules: [{ id: 'small', type: 'forbidden_tools', guard: 'deny', calls: { where: 'args.amount > 100' } }],
  };
  const service = await startTestService({ rules });
  onTestFinished(service.stop);
  const printed = await output(process.execPath, ['light.mjs', service.url], { cwd: app });
  expect(JSON.parse(printed)).toEqual([{ paid: 1 }, { refused: true, error: expect.stringContaining('small') }]);
});

it('starts the SDK once that is installed too', { timeout: INSTALL_TIMEOUT_MS }, async () => {
  const cwd = await install(join(root, 'with-sdk'), [tarball, '@opentelemetry/sdk-node@0.223']);
  const script = `require('trailcheck-instrumentation/sdk').start({ service: 'shop', file: 'spans.jsonl' });
    require('trailcheck-instrumentation').tool('lookup', () => 1)();`;
  await output(process.execPath, ['-e', script], { cwd });
  expect(readFileSync(join(cwd, 'spans.jsonl'), 'utf8')).toContain('execute_tool lookup');
});
