// These are the public names that `public-names.test.js` does not reach: subcommands, the two small packages, the fields of
// the API, and what only a guard emits. A line may be added to the list (`npx vitest run public-surface -u`); none may
// ever be changed or removed.
import { readdirSync, readFileSync } from 'node:fs';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { RECORD_KEYS, RECORD_NAMES } from '../processors/model/guard.js';
import { RUN_VARIABLES, STEP_VARIABLES } from '../processors/rules/cel/variables.js';
import { GUARDED, guardOver } from './support/guarded.js';
import { openShop } from './support/shop.js';

const read = (path) => readFileSync(path, 'utf8');
const filesIn = (folder, pattern) =>
  readdirSync(folder, { recursive: true }).flatMap((name) => (pattern.test(name) ? `${folder}/${name}` : []));
const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);

function instrumentationExports() {
  const { name: own, exports } = JSON.parse(read('instrumentation/package.json'));
  return Object.entries(exports).flatMap(([entry, { types }]) => {
    const source = read(types.replace(/^\.\/dist\/(.*)\.d\.ts$/, 'instrumentation/$1.ts'));
    const listed = matches(source, /^export (?:type )?\{([^}]*)\}/gm).flatMap((names) =>
      names.match(/\w+(?=\s*(,|$))/g),
    );
    const declared = matches(source, /^export (?:async )?\w+ (\w+)/gm);
    return [...listed, ...declared].map((name) => `export ${own}${entry.slice(1)} ${name}`);
  });
}

/** A module is public unless its name starts with an underscore, and each public one has `__all__`. */
function pythonExports() {
  const folder = 'instrumentation/python/trailcheck';
  return filesIn(folder, /^([a-z]\w*|__init__)\.py$/).flatMap((path) => {
    const module = `trailcheck${path.slice(folder.length, -3).replace('/__init__', '').replace('/', '.')}`;
    const [list] = matches(read(path), /^__all__ = \[([^\]]*)\]/gm);
    return matches(list, /"(\w+)"/g).map((name) => `python ${module} ${name}`);
  });
}

async function subcommands() {
  const program = new Command();
  for (const name of readdirSync('src/cli/commands')) {
    (await import(`../src/cli/commands/${name}/command.ts`)).register(program);
  }
  const withChoices = (word, choices = []) => [word, ...choices.map((choice) => `${word} ${choice}`)];
  return program.commands.flatMap((parent) =>
    parent.commands.flatMap((command) => {
      const words = [
        ...command.options.flatMap(({ short, long, argChoices }) => [short ?? [], ...withChoices(long, argChoices)]),
        ...command.registeredArguments.flatMap(({ argChoices = [] }) => argChoices),
      ];
      return withChoices(`command ${parent.name()} ${command.name()}`, words.flat());
    }),
  );
}

/** Gives the path of each field of a schema. A schema that has a name is listed once, under that name. */
function fieldsOf(schema, path) {
  if (typeof schema !== 'object') return [];
  return [
    ...Object.entries(schema.properties ?? {}).flatMap(([key, value]) => [
      `${path}.${key}`,
      ...fieldsOf(value, `${path}.${key}`),
    ]),
    ...[schema.anyOf, schema.oneOf, schema.allOf, schema.items].flat().flatMap((next) => fieldsOf(next, path)),
    ...fieldsOf(schema.additionalProperties, `${path}.*`),
  ];
}

async function served() {
  const { service } = await openShop({ rules: GUARDED });
  await guardOver(service).attempt('c1', 'refund');
  const { paths, components } = await (await service.get('/api/v1/openapi.json')).json();
  const bodyOf = (message, path) => fieldsOf(message?.content?.['application/json']?.schema, path);
  const series = (await (await service.get('/metrics')).text()).matchAll(/^(trailcheck_guard_\w+)(?:\{(.*)\})? /gm);
  return [
    ...Object.entries(components.schemas).flatMap(([name, schema]) => fieldsOf(schema, `json ${name}`)),
    ...Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).flatMap(([method, { requestBody, responses }]) => [
        ...bodyOf(requestBody, `json ${method.toUpperCase()} ${path} request`),
        ...bodyOf(responses[200], `json ${method.toUpperCase()} ${path} reply`),
      ]),
    ),
    ...[...series].map(([, name, labels]) => `metric ${name}{${labels?.match(/\w+(?==")/g).join() ?? ''}}`),
  ];
}

test('the public surface is the one that was promised', async () => {
  const names = new Set([
    ...instrumentationExports(),
    ...pythonExports(),
    ...(await subcommands()),
    ...(await served()),
    ...Object.values(RECORD_NAMES).map((name) => `span ${name}`),
    ...Object.values(RECORD_KEYS).map((key) => `attribute trailcheck.guard.* ${key}`),
    ...STEP_VARIABLES.map((name) => `cel step ${name}`),
    ...RUN_VARIABLES.map((name) => `cel run ${name}`),
    ...filesIn('src/cli', /\.ts$/).flatMap((path) =>
      matches(read(path), /(TRAILCHECK_\w+)/g).map((name) => `env ${name}`),
    ),
  ]);
  await expect(`${[...names].sort().join('\n')}\n`).toMatchFileSnapshot('fixtures/public-surface.txt');
});
