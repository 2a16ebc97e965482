import { call } from '../../../support/spans.js';
import { ruleTable } from '../grading.js';

const gives = (source, text) => ({ type: 'assert', that: `${source} == ${JSON.stringify(text)}` });
const blowUp = { type: 'forbidden_tools', calls: { where: 'args.text.replaceMatches("a", args.text) == ""' } };

ruleTable([
  ['replaceMatches replaces every match', gives('"a-1 b-2".replaceMatches("[- ]", "")', 'a1b2'), ['a'], 'pass'],
  ['with plain text', gives('"a😀b".replaceMatches("(b)", "$1")', 'a😀$1'), ['a'], 'pass'],
  ['and ends on an empty match', gives('"ab".replaceMatches("x*", ".")', '.a.b.'), ['a'], 'pass'],
  ['its result counts as work', blowUp, [call('a', { text: 'a'.repeat(100_000) })], 'error', { reason: 'work_limit' }],
]);
