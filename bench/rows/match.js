// The `match` rule against agentevals, on lists of calls that match.
// The goal is held against the rule alone, since one trajectory serves every rule. The second figure also builds the
// trajectory from chat messages, which is what agentevals starts from.
import { createTrajectoryMatchEvaluator } from 'agentevals';
import { built } from '../built.js';
import { cpuMicros, median } from '../measure.js';

const { assembleTranscript } = await built('processors/trajectory/transcript.js');
const { loadConfig } = await built('src/loading/config/config.js');
const { Document } = await built('src/loading/documents/document.js');
const { loadGrader } = await built('src/loading/rules/load.js');

const ROUNDS = 7;
const CALLS_PER_ROUND = 4000;
/** Our modes, and their names in agentevals. */
const MODES = { exact_by_turn: 'strict', unordered: 'unordered', subset: 'subset', any_order: 'superset' };

const messagesOf = (calls) =>
  calls.map(({ tool, args }) => ({
    role: 'assistant',
    content: '',
    tool_calls: [{ function: { name: tool, arguments: JSON.stringify(args) } }],
  }));

/** 7 shares no factor with the lengths used, so this takes each item once. */
const shuffled = (items) => items.map((_, at) => items[(7 * at) % items.length]);

export async function* match() {
  const { assembly } = loadConfig();
  for (const length of [10, 1000]) {
    const expected = Array.from({ length }, (_, id) => ({
      tool: `tool_${id % 7}`,
      args: { id, query: `query ${id}`, page: { sizes: [1, 2] } },
    }));
    for (const [mode, theirMode] of Object.entries(MODES)) {
      const outputs = messagesOf(theirMode === 'strict' ? expected : shuffled(expected));
      const referenceOutputs = messagesOf(expected);
      const evaluate = createTrajectoryMatchEvaluator({ trajectoryMatchMode: theirMode, toolArgsMatchMode: 'exact' });
      const rules = new Document('match', JSON.stringify({ rules: [{ id: 'path', type: 'match', mode, expected }] }));
      const grader = await loadGrader({ ruleFiles: [], ruleDocuments: [rules] });
      const read = () => assembleTranscript({ id: 'run', messages: outputs }, assembly);
      const trajectory = read();
      const jobs = [
        async () => (await evaluate({ outputs, referenceOutputs })).score,
        () => grader.grade(trajectory)[0].grade === 'pass',
        () => grader.grade(read())[0].grade === 'pass',
      ];
      const timings = jobs.map(() => []);
      for (let round = 0; round < ROUNDS; round++) {
        for (const [at, job] of jobs.entries()) timings[at].push(await cpuMicros(job, CALLS_PER_ROUND / length));
      }
      const [theirs, rule, fromMessages] = timings.map(median);
      yield {
        what: `match, ${mode}, ${length} calls: times as fast as agentevals`,
        value: theirs / rule,
        atLeast: mode === 'unordered' && length === 1000 ? 5 : 1,
        detail: `${(theirs / fromMessages).toFixed(2)} with reading the messages`,
      };
    }
  }
}
