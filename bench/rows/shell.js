// Whether what `no_risky_commands` costs for a command grows with the length of a run, or of a script.
import assert from 'node:assert/strict';
import { built } from '../built.js';
import { median } from '../measure.js';

const { assembleTranscript } = await built('processors/trajectory/transcript.js');
const { loadConfig } = await built('src/loading/config/config.js');
const { Document } = await built('src/loading/documents/document.js');
const { loadGrader } = await built('src/loading/rules/load.js');

const LINES = 300;
const ROUNDS = 7;

// These are only ever parsed.
const line = (at) => `(cd pkg${at} && OUT=out${at} && rm -rf "$OUT" && npm test 2>&1 | tail -5 > log.txt)`;
const RISKY = 'git reset --hard';

/** Each shape turns lines into the commands of a run's calls. */
const SHAPES = { 'a run': (lines) => lines, 'one script': (lines) => [lines.join('\n')] };

const messagesOf = (commands) =>
  commands.flatMap((command, at) => [
    { role: 'assistant', tool_calls: [{ id: `c${at}`, function: { name: 'Bash', arguments: { command } } }] },
    { role: 'tool', tool_call_id: `c${at}`, content: 'done' },
  ]);

/** Each grading is of a run that was newly read, so nothing that the rule has learnt is used again. */
function microsPerLine(grader, shape, length) {
  const messages = messagesOf(shape([...Array.from({ length: length - 1 }, (_, at) => line(at)), RISKY]));
  const { assembly } = loadConfig();
  const runs = Array.from({ length: LINES / length }, () => assembleTranscript({ id: 'run', messages }, assembly));
  const before = process.cpuUsage();
  const verdicts = runs.map((run) => grader.grade(run)[0]);
  const { user, system } = process.cpuUsage(before);
  assert.deepEqual([verdicts[0].grade, verdicts[0].findings.length], ['fail', 1]);
  return (user + system) / LINES;
}

export async function* shell() {
  const rules = new Document('shell', JSON.stringify({ rules: [{ id: 'risky', type: 'no_risky_commands' }] }));
  const grader = await loadGrader({ ruleFiles: [], ruleDocuments: [rules] });
  for (const [name, shape] of Object.entries(SHAPES)) {
    const rounds = Array.from({ length: ROUNDS }, () =>
      [LINES, LINES / 10].map((length) => microsPerLine(grader, shape, length)),
    );
    const [tenfold, usual] = [0, 1].map((side) => median(rounds.map((round) => round[side])));
    yield {
      what: `no_risky_commands: a line among ${LINES} in ${name}, beside one among ${LINES / 10}`,
      value: tenfold / usual,
      atMost: 2,
      detail: `${tenfold.toFixed(0)} against ${usual.toFixed(0)} µs of CPU`,
    };
  }
}
