// Whether the rules that look across a conversation cost more for each step as it grows.
import { built } from '../built.js';
import { cpuMicros, median } from '../measure.js';

const { Document } = await built('src/loading/documents/document.js');
const { inlineTrajectory } = await built('src/loading/rule-tests/inline-run.js');
const { inlineRunSchema } = await built('src/loading/rule-tests/inline-schema.js');
const { loadGrader } = await built('src/loading/rules/load.js');

const ROUNDS = 5;
const [SHORT, LONG] = [1000, 10_000];

const joined = { same: ['invoice'], up_to: { amount: 'result.total' } };
const RULES = {
  'up_to under only_after': { type: 'only_after', calls: 'pay', after: 'check', ...joined },
  'up_to under by.call': { type: 'requires_approval', calls: 'pay', by: { call: 'check', ...joined } },
  'approval in an expression': {
    type: 'forbidden_tools',
    calls: { tools: 'pay', where: 'approval.approver == "ann"' },
  },
  max_cost: { type: 'budget', max_cost: 1000 },
};

function runOf(length) {
  const payments = Array.from({ length: length / 2 }, (_, at) => [
    { tool: 'check', args: { invoice: at % 7 }, result: { total: length } },
    { approval: 'approved', tool: 'pay', approver: 'bob' },
    { tool: 'pay', args: { invoice: at % 7, amount: 0.1 } },
  ]);
  const usage = Array(length).fill({ model: 'gpt-4o', input_tokens: 900, output_tokens: 40 });
  return inlineTrajectory(inlineRunSchema.parse({ steps: payments.flat(), usage }));
}

export async function* policies() {
  const runs = [SHORT, LONG].map(runOf);
  for (const [what, rule] of Object.entries(RULES)) {
    const rules = new Document('policies', JSON.stringify({ rules: [{ id: 'rule', ...rule }] }));
    const grader = await loadGrader({ ruleFiles: [], ruleDocuments: [rules] });
    const timings = runs.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, run] of runs.entries()) {
        const { length } = run.steps;
        timings[at].push((await cpuMicros(() => grader.grade(run)[0].grade === 'pass', (2 * LONG) / length)) / length);
      }
    }
    const [short, long] = timings.map(median);
    const detail = `${long.toFixed(1)} against ${short.toFixed(1)} µs of CPU`;
    yield { what: `${what}: a step of ${LONG}, beside one of ${SHORT}`, value: long / short, atMost: 2, detail };
  }
}
