import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { packagePath } from '../../src/util/package.js';

const read = (...path) => readFileSync(packagePath(...path), 'utf8');
const { dependencies } = JSON.parse(read('package.json'));
const locked = Object.entries(JSON.parse(read('package-lock.json')).packages);

function importedIn(folders) {
  const code = folders
    .flatMap((folder) => readdirSync(packagePath(folder), { recursive: true }).map((file) => `${folder}/${file}`))
    .filter((file) => /\.[jt]s$/.test(file) && !file.startsWith('src/page'))
    .map((file) => read(file))
    .join('\n');
  const imported = new Set(
    code.match(/(?<=(?:^(?:import|export|\}) .*from |\bimport\()')(?:@[\w-]+\/)?[\w-]+(?=['/])/gm),
  );
  imported.delete('trailcheck');
  return [...imported].sort();
}

it('depends on exactly what the shipped code imports', () => {
  expect(importedIn(['src', 'processors', 'instrumentation', 'examples/demo'])).toEqual(Object.keys(dependencies));
});

// A copy of the API that is newer than the app's own records nothing.
it("accepts the app's own OpenTelemetry API", () => {
  expect(dependencies['@opentelemetry/api']).toBe('^1.9.0');
});

it('gives the light package the same version, and exactly the packages that instrumentation/ imports', () => {
  const [light, full] = [JSON.parse(read('instrumentation', 'package.json')), JSON.parse(read('package.json'))];
  expect(light).toMatchObject({ version: full.version, engines: full.engines, license: full.license });
  expect(light.dependencies).toEqual({ '@opentelemetry/api': dependencies['@opentelemetry/api'] });
  expect(importedIn(['instrumentation'])).toEqual(
    Object.keys({ ...light.dependencies, ...light.peerDependenciesMeta }),
  );
});

it('ties the lock file to no registry', () => {
  expect(locked.filter(([, entry]) => entry.resolved).map(([path]) => path)).toEqual([]);
});

it('locks the native packages of every platform', () => {
  const names = new Set(locked.map(([path]) => path.split('node_modules/').at(-1)));
  const optional = locked.flatMap(([, entry]) => Object.keys(entry.optionalDependencies ?? {}));
  expect(optional).toContain('@libsql/darwin-arm64');
  expect(optional.filter((name) => !names.has(name))).toEqual([]);
});
