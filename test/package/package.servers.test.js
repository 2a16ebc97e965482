// Installs from `npm pack`, or from what TRAILCHECK_PACKAGE names, such as a git URL. Needs the npm registry.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { packagePath } from '../../src/util/package.js';
import { scratch } from '../support/scratch.js';
import { clientOf, eventually, writeConfig } from '../support/service.js';
import { request, trace } from '../support/spans.js';
import { environmentOf, install, output, pack } from './install.js';

const INSTALL_TIMEOUT_MS = 900_000;
const SDK_2 = ['@opentelemetry/sdk-node@0.223', '@opentelemetry/api@1.9'];
const SDK_3 = ['@opentelemetry/sdk-node@0.302', '@opentelemetry/api@1.10'];
const FINDING = 'issue_refund was not approved';

const root = mkdtempSync(join(tmpdir(), 'trailcheck-package-'));
const THIS_NODE = { version: process.versions.node, node: process.execPath };
const NODE_24 = { version: '24', node: join(root, 'node', 'node_modules', 'node', 'bin', 'node') };
const app = join(root, 'app');
const bin = join(app, 'node_modules', '.bin', 'trailcheck');
let trailcheck;

beforeAll(async () => {
  trailcheck = process.env.TRAILCHECK_PACKAGE ?? (await pack(join(root, 'source')));
  await Promise.all([install(app, [trailcheck, '@types/node@20']), install(join(root, 'node'), ['node@24'])]);
}, INSTALL_TIMEOUT_MS);
afterAll(() => rmSync(root, { recursive: true, force: true }), INSTALL_TIMEOUT_MS);

async function serve(node) {
  const { configFile, remove } = writeConfig({ rules: join(app, 'rules.yaml') });
  const child = spawn(bin, ['serve', '--config', configFile], { cwd: app, env: environmentOf(node) });
  const exited = once(child, 'exit').then(([code]) => code);
  const stop = () => {
    child.kill();
    return exited;
  };
  onTestFinished(() => stop().then(remove));
  let log = '';
  child.stderr.on('data', (text) => {
    log += text;
  });
  await eventually(() => expect(log).toContain('"msg":"ready"'));
  const [, url] = /"url":"(.+?)"/.exec(log);
  return { url, stop, ...clientOf(() => url) };
}

/** Runs the agent from ESM and from CommonJS, and finds its step and its verdict in the service. */
async function expectRecorded(cwd, node, sdk) {
  const service = await serve(node);
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: service.url };
  for (const [preload, kind] of [
    ['--import', 'mjs'],
    ['--require', 'cjs'],
  ]) {
    await output(node, [preload, `./${sdk}.${kind}`, `agent.${kind}`, kind], { cwd, node, env });
    expect(await service.reaches(kind, 'approval', 'fail')).toMatchObject({
      service: 'shop',
      output: 'Done.',
      steps: [{ tool: 'issue_refund', args: { order_id: 'A-7' } }],
    });
  }
}

it('holds only what it needs, and brings no framework or build tool along', () => {
  const inside = (...path) => readdirSync(join(app, 'node_modules', 'trailcheck', ...path)).sort();
  expect(inside()).toEqual(['LICENSE', 'README.md', 'config', 'dist', 'examples', 'package.json']);
  expect(inside('dist')).toEqual(['instrumentation', 'page', 'processors', 'src']);
  expect(inside('examples')).toEqual(['demo']);
  for (const name of ['ai', '@langchain', '@openai', '@modelcontextprotocol', 'typescript', 'vite', 'preact']) {
    expect(existsSync(join(app, 'node_modules', name)), name).toBe(false);
  }
});

it('gives each import its types, from ESM and CommonJS', async () => {
  copyFileSync(join(app, 'types.mts'), join(app, 'types.cts'));
  expect(await output(packagePath('node_modules', '.bin', 'tsc'), [], { cwd: app })).toBe('');
});

describe.each([THIS_NODE, NODE_24])('on Node $version', { timeout: 180_000 }, ({ version, node }) => {
  const here = { cwd: app, node };

  it('runs the demo', async () => {
    expect(await output('node', ['--version'], here)).toContain(`v${version}`);
    expect(await output(bin, ['demo'], here)).toMatch(/PASS.*PASS.*was not approved.*Social Security.*no-loops/s);
  });

  it('serves the page and its assets, and stops cleanly', async () => {
    const service = await serve(node);
    const html = await (await service.get('/')).text();
    const assets = [...html.matchAll(/(?:src|href)="(assets\/[^"]+\.(?:js|css))"/g)].map(([, path]) => `/${path}`);
    expect(assets).not.toEqual([]);
    for (const path of assets) expect((await service.get(path)).headers.get('content-type')).toMatch(/script|css/);
    expect(await service.stop()).toBe(0);
  });

  it('grades a file by command and by library', async () => {
    const file = scratch().write('trace.json', request(trace(['issue_refund']).spans));
    expect(await output(bin, ['grade', file], here)).toMatch(/^default\/no-secrets +1 /m);
    await expect(output(bin, ['grade', file, '--rules', 'rules.yaml'], here)).rejects.toThrow(FINDING);
    for (const script of ['library.mjs', 'library.cjs']) {
      expect(await output(node, [script, file], here)).toContain(FINDING);
    }
  });

  it('guards a call by library and by hook', async () => {
    for (const script of ['guard.cjs', 'guard.mjs']) expect(await output(node, [script], here)).toBe('deny\n');
    const flags = ['--agent', 'codex', '--rules', 'pack:coding-agent', '--store', scratch().path, '--print-config'];
    const { command } = JSON.parse(await output(bin, ['hook', ...flags], here)).hooks.PreToolUse[0].hooks[0];
    await expect(output('sh', ['-c', `${command} < hook-event.json`], here)).rejects.toThrow(
      '"no-destructive-commands"',
    );
  });

  it('records spans through trailcheck/sdk', () => expectRecorded(app, node, 'our-sdk'));
});

it.each([
  { major: 2, packages: SDK_2, nodes: [THIS_NODE, NODE_24] },
  { major: 3, packages: SDK_3, nodes: [NODE_24] },
])('records spans in an app on SDK $major', { timeout: INSTALL_TIMEOUT_MS }, async ({ major, packages, nodes }) => {
  const cwd = await install(join(root, `sdk-${major}`), [...packages, trailcheck], nodes[0].node);
  const sdk = JSON.parse(readFileSync(join(cwd, 'node_modules/@opentelemetry/sdk-node/package.json'), 'utf8'));
  expect(sdk.dependencies['@opentelemetry/core']).toMatch(new RegExp(`^\\^?${major}\\.`));
  for (const { node } of nodes) await expectRecorded(cwd, node, 'own-sdk');
});
