import { call } from '../../support/spans.js';
import { ruleTable } from './grading.js';

const lenient = { type: 'valid_arguments', on_no_schema: 'not_applicable' };
const set = { tools: { pay: { schema: { required: ['amount'] } } } };
const broken = { attributes: { 'gen_ai.tool.definitions': '[{"name":"a","parameters":{"type":"text"}}]' } };

ruleTable([
  ['no schema is inconclusive by default', { type: 'valid_arguments' }, ['a'], 'inconclusive', { reason: 'no_schema' }],
  ['or not applicable', lenient, ['a', call('b', null)], 'not_applicable', { says: 'has a schema' }],
  ['the tools that have one are judged', lenient, ['a', call('pay', { amount: 1 })], 'pass', { set }],
  ['and can fail', lenient, ['a', 'pay'], 'fail', { set, at: [1] }],
  ['a broken schema is not none', lenient, [call('a', {}, broken)], 'inconclusive', { reason: 'bad_schema' }],
  ['arguments that are not JSON need none', lenient, [call('a', '{"n": ', { error: true })], 'fail'],
  ['the agent span may yet bring one', lenient, { steps: ['a'], ended: false }, 'inconclusive', { reason: 'no_end' }],
]);
