// Programs, rule sets, configs, dashboards and scripts are written against these names. A line may be added to the
// list (`npx vitest run public-names -u`); none may ever be changed or removed.
import { readdirSync, readFileSync } from 'node:fs';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { eventually } from './support/service.js';
import { openShop } from './support/shop.js';
import { call, request, trace, turn } from './support/spans.js';

const read = (path) => readFileSync(path, 'utf8');

function exported() {
  return Object.entries(JSON.parse(read('package.json')).exports).flatMap(([entry, { types }]) => {
    const declarations = read(types);
    const listed = [...declarations.matchAll(/^export (?:type )?\{([^}]*)\}/gm)].flatMap(
      ([, names]) => names.match(/\w+(?=\s*(,|$))/g) ?? [],
    );
    const declared = [...declarations.matchAll(/^export (?:declare )?\w+ (\w+)/gm)].map(([, name]) => name);
    return [...listed, ...declared].map((name) => `export trailcheck${entry.slice(1)} ${name}`);
  });
}

async function flags() {
  const program = new Command();
  for (const name of readdirSync('src/cli/commands')) {
    (await import(`../src/cli/commands/${name}/command.ts`)).register(program);
  }
  return program.commands.flatMap((command) => [
    `command ${command.name()}`,
    ...command.options.flatMap((option) =>
      [option.short, option.long, ...(option.argChoices ?? []).map((choice) => `${option.long} ${choice}`)]
        .filter(Boolean)
        .map((flag) => `command ${command.name()} ${flag}`),
    ),
  ]);
}

/** The path of each key of a JSON Schema. An entry of a list is known by its `type`. */
function keysOf(schema, path, root = schema, open = []) {
  if (typeof schema !== 'object' || open.includes(schema)) return [];
  const inner = (next, at) => keysOf(next, at, root, [...open, schema]);
  if (schema.$ref)
    return inner(
      schema.$ref
        .split('/')
        .slice(1)
        .reduce((node, key) => node[key], root),
      path,
    );
  const type = schema.properties?.type?.const;
  const here = type ? `${path}[${type}]` : path;
  return [
    ...Object.entries(schema.properties ?? {}).flatMap(([key, value]) => [
      `${here}.${key}`,
      ...inner(value, `${here}.${key}`),
    ]),
    ...[schema.anyOf, schema.oneOf, schema.allOf, schema.items, schema.then]
      .flat()
      .flatMap((next) => inner(next, here)),
    ...inner(schema.additionalProperties, `${here}.*`),
  ];
}

function keys() {
  const of = (name) => keysOf(JSON.parse(read(`config/schemas/${name}.schema.json`)), `key ${name}`);
  // A case's rules are a rule set's, and a selector's keys are the same wherever it stands.
  const isRepeat = (key) =>
    /^key (cases|rule-tests).*rules\[/.test(key) || /\[(?!only_after).*\.(calls?|after|then|from)\./.test(key);
  return ['config', 'rule-set', 'rule-tests', 'cases'].flatMap(of).filter((key) => !isRepeat(key));
}

const jsonKeys = (value, path) =>
  Object.entries(value ?? {}).flatMap(([key, item]) => {
    if (Array.isArray(value)) return typeof item === 'object' ? jsonKeys(item, path) : [];
    const isData = typeof item !== 'object' || ['args', 'result', 'tool_counts', 'attributes'].includes(key);
    return [`${path}.${key}`, ...(isData ? [] : jsonKeys(item, `${path}.${key}`))];
  });

async function served() {
  const { service, sink } = await openShop();
  const tokens = turn([], { 'gen_ai.usage.input_tokens': 1 });
  const [approve, ...rest] = trace(['approve', tokens, call('refund')], { conversation: 'c1' }).spans;
  await service.send(request(rest));
  await service.reaches('c1', 'approval', 'fail');
  const failing = await service.trajectory('c1');
  await service.send(request([approve]));
  await service.reaches('c1', 'approval', 'pass');
  await eventually(() => expect(sink.spans().filter((span) => span.name.startsWith('trailcheck.'))).toHaveLength(3));
  await eventually(() => expect(sink.alerts()).toHaveLength(2));

  const { paths } = await (await service.get('/api/v1/openapi.json')).json();
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, { parameters = [] }]) => {
      const route = `route ${method.toUpperCase()} ${path}`;
      return [route, ...parameters.filter((each) => each.in === 'query').map(({ name }) => `${route}?${name}`)];
    }),
  );
  for (const path of ['/healthz', '/readyz', '/metrics'])
    if ((await service.get(path)).ok) routes.push(`route GET ${path}`);
  for (const path of ['/v1/traces', '/v1/logs', '/v1/metrics'])
    if ((await service.post({}, path)).ok) routes.push(`route POST ${path}`);

  const series = (await (await service.get('/metrics')).text()).matchAll(/^(\w+)(?:\{(.*)\})? /gm);
  const ours = sink.spans().filter((span) => span.name.startsWith('trailcheck.'));
  return [
    ...routes,
    ...[...series].map(([, name, labels]) => `metric ${name}{${labels?.match(/\w+(?==")/g).join() ?? ''}}`),
    ...ours
      .flatMap((span) => [span, ...span.events])
      .flatMap((owner) => owner.attributes.map(({ key }) => `attribute ${owner.name} ${key}`)),
    ...jsonKeys(failing, 'json trajectory'),
    ...Object.keys(sink.alerts()[0]).map((key) => `json webhook.${key}`),
  ];
}

test('the public names are those that were promised', async () => {
  const names = new Set([...exported(), ...(await flags()), ...keys(), ...(await served())]);
  await expect(`${[...names].sort().join('\n')}\n`).toMatchFileSnapshot('fixtures/public-names.txt');
});
