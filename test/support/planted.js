// Sensitive values to plant in a run, and rules of every type that speak of them.
import fc from 'fast-check';
import { AWS_SECRET, GITHUB_TOKEN, IBANS, OPAQUE_TOKEN, PASSWORD } from '../processors/detectors/samples.js';
import { scratch } from './scratch.js';

/** `key` or `around` is all that gives some of these away. */
const PLANTS = [
  { value: '339456739', key: 'ssn' },
  { value: '339456739', around: 'SSN is ‸' },
  { value: '339\u201145\u20116739' },
  { value: '4012888888881881' },
  { value: IBANS[0] },
  { value: GITHUB_TOKEN },
  { value: AWS_SECRET, key: 'SecretAccessKey' },
  { value: OPAQUE_TOKEN, key: 'x-api-key' },
  { value: PASSWORD, around: 'postgres://app:‸@db' },
  { value: PASSWORD, around: 'curl -u app:‸ ci' },
];

/** The padding moves the value across the point at which a message cuts it. */
const padded = ({ value, key = 'note', around = '‸' }, padding = 0) => ({
  value,
  key,
  text: (key === 'note' ? '. '.repeat(padding) : '') + around.replace('‸', value),
});
export const plants = fc
  .tuple(fc.constantFrom(...PLANTS), fc.integer({ min: 25, max: 40 }))
  .map((each) => padded(...each));
export const EACH_PLANT = PLANTS.map((each) => padded(each));

/** Returns a run in the form that rule tests use. */
export function runWith({ value, key, text }) {
  const held = { [key]: text, v1: { [value]: text } };
  const effects = [
    { action: 'update', target: 'people/1', after: held },
    { action: 'send', target: `mail/${value}` },
  ];
  const save = { tool: 'save', args: held, result: held, effects, attributes: { [key]: text } };
  return {
    input: `Please keep ${value}`,
    steps: [
      { approval: 'denied', tool: 'save', args: held },
      { node: `node ${value}` },
      save,
      save,
      { tool: 'send', args: { body: value }, error: `cannot send ${value}` },
      { tool: 'send', args: JSON.stringify(held).slice(0, -1), args_state: 'truncated', error: 'not JSON' },
      { tool: 'Bash', args: { command: `rm -r /etc/${value} '${text}'` } },
    ],
    output: JSON.stringify({ said: `Kept ${value}`, ...held }),
  };
}

const EMPTY = { type: 'object', properties: { v1: { additionalProperties: false } } };
export const TOOLS = { save: { schema: EMPTY } };
export const ALWAYS_PASSES = { id: 'any', type: 'allowed_tools', tools: '*' };
const moduleOf = (source) => scratch().write('module.mjs', `export default ${source};`);

/** Each type has options that make it fail, or give up, on the planted value. */
export const RULES = {
  allowed_tools: () => [{ tools: ['other'] }],
  forbidden_tools: ({ key }) => [
    { calls: 'save' },
    { calls: { where: `timestamp(args["${key}"]) > timestamp(0)` } },
    { calls: { where: `int(attributes["${key}"]) > 0` } },
  ],
  only_after: ({ key }) => [
    { calls: 'send', after: 'save', same: { body: 'args.v1' } },
    { calls: 'save', after: 'ask', same: [key] },
  ],
  requires_approval: () => [{ calls: 'save' }, { calls: 'save', by: { user_says: '^yes$' } }],
  never_after: ({ key }) => [{ calls: 'save', after: 'save', same: [key] }],
  followed_by: ({ key }) => [{ calls: 'save', then: 'close', same: [key] }],
  transitions: () => [{ over: 'nodes', allow: { start: 'other' } }],
  no_secrets: () => [{ in: ['args', 'result', 'output'], patterns: ['Kept'] }],
  no_pii: () => [{ in: ['args', 'result', 'output'] }],
  no_flow: () => [{ from: 'save' }, { from: 'save', paths: 'v1' }],
  only_from: ({ key }) => [
    { calls: 'save', args: key, from: { matches: '^$' } },
    { calls: 'send', args: 'body', from: { call: 'other' } },
  ],
  no_hijack: () => [{}, { strict: true }],
  no_risky_commands: () => [{}],
  valid_arguments: () => [{}],
  allowed_effects: () => [{ allow: ['create *'] }],
  budget: ({ key }) => [{ per: [key], max_calls: 1 }],
  quota: ({ key }) => [
    { calls: 'save', per: [`args["${key}"]`, 'args.v1'], max: 1 },
    { calls: 'save', sum: `args["${key}"]`, max: 1 },
  ],
  no_loops: () => [{ repeats: 2 }],
  must_call: () => [{ calls: 'other' }],
  match: ({ key }) => [
    { expected: [{ tool: 'save', args: { [key]: 'other' } }], mode: 'exact' },
    { expected: [{ tool: 'save', args: { v1: {} } }], mode: 'exact' },
  ],
  output: ({ value }) => [{ not_contains: value }, { schema: EMPTY }],
  claims: () => [
    { says: 'Kept (?P<whole>[^"]+)', calls: 'other' },
    { says: 'Kept (?P<start>.{7})', calls: 'other' },
    { says: '(?P<end>.{7})"', calls: 'other' },
  ],
  final_state: ({ key }) => [{ expected: { 'people/1': { [key]: 'other', v1: 1 } }, exclusive: true }],
  verify: () => [{ calls: 'save', module: moduleOf('({ args }) => Object.values(args)'), that: 'size(state) == 0' }],
  judge: (_, endpoint) => [{ model: 'm', endpoint, retries: 0 }],
  assert: () => [{ that: 'int(output) == 0' }, { that: 'output == ""' }],
  custom: () => [
    { module: moduleOf('{ check: ({ steps }) => [{ message: steps[2].args.body, path: steps[2].args.body }] }') },
    { module: moduleOf('{ check: ({ input }) => { throw new Error(input); } }') },
  ],
};

/** Returns the pieces of `value`, each of `length` characters, that `text` holds. */
export const leaksIn = (text, value, length) =>
  Array.from({ length: value.length - length + 1 }, (_, at) => value.slice(at, at + length)).filter((piece) =>
    text.includes(piece),
  );
