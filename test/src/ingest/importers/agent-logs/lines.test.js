import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { conversations, jsonLines, read } from '../support.js';
import { ClaudeLog, linesOf, recorded } from './support.js';

const settings = { seed: 19, numRuns: Number(process.env.FUZZ_RUNS ?? 25) };
const timeout = 600_000;
const LOGS = {
  'Claude Code': jsonLines(new ClaudeLog().user('Go.').bash('ls').bash('pwd').say('Done.').lines),
  Codex: recorded('codex.code-mode')[0],
  'Gemini CLI': recorded('gemini-cli.session')[1],
};

test('logs of several agents and OTLP may share a stream, and spilling to disk changes nothing', async () => {
  const text = Object.values(LOGS).join('') + jsonLines(conversations(1));
  const result = await read(text);
  expect(result.runs.map(({ step_count }) => step_count)).toEqual([2, 12, 7, 2]);
  expect(result.problems).toEqual([]);
  expect(await read(text, { chunkBytes: 999, limits: { spoolBytes: 10, sortBytes: 100 } })).toEqual(result);
});

test.each(Object.entries(LOGS))('a log of %s that is cut inside a line has an error and a gap', async (_name, text) => {
  const line = text.split('\n').find((each) => /"(?:tool_use|custom_tool_call|scheduled)"/.test(each));
  const inCall = text.lastIndexOf('\n', text.length - 2) + 20;
  const damaged = [text.slice(0, inCall), text.replace(line, line.slice(0, 50)), gzipSync(text).subarray(0, -20)];
  for (const each of damaged) {
    const { problems, runs } = await read(each);
    expect(problems).not.toEqual([]);
    expect(runs[0].gaps).toContain('missing_steps');
  }
});

test.each(Object.entries(LOGS))('a log of %s that is cut while a call runs has not ended', async (_name, text) => {
  const lines = text.split('\n');
  const end = lines.findLastIndex((each) => /"(?:tool_use|custom_tool_call|scheduled)"/.test(each));
  const [run] = (await read(lines.slice(0, end + 1).join('\n'))).runs;
  expect([run.steps.at(-1).status, run.gaps]).toEqual(['pending', expect.arrayContaining(['no_end'])]);
});

const placesIn = (value, path = []) =>
  typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((key) => [[...path, key], ...placesIn(value[key], [...path, key])])
    : [];

test.each(Object.entries({ ...LOGS, 'mini-swe-agent': recorded('mini-swe-agent')[1] }))(
  'any values anywhere in a log of %s are read or reported',
  { timeout },
  async (_name, text) => {
    const places = placesIn(linesOf(text));
    const odd = fc.constantFrom(undefined, null, '', 'x', true, -1, 1e300, [], {}, [null], { toString: 1 }, 'DEEP');
    const changes = fc.array(fc.tuple(fc.constantFrom(...places), odd), { minLength: 1, maxLength: 20, size: 'max' });
    const property = fc.asyncProperty(changes, async (list) => {
      const lines = linesOf(text);
      for (const [path, value] of list.toSorted(([a], [b]) => b.length - a.length)) {
        path.slice(0, -1).reduce((holder, key) => holder[key], lines)[path.at(-1)] = value;
      }
      const deep = `${'['.repeat(20_000)}${']'.repeat(20_000)}`;
      const { runs, problems, warnings } = await read(jsonLines(lines).replaceAll('"DEEP"', deep));
      expect(runs.length + problems.length + warnings.length).toBeGreaterThan(0);
    });
    await fc.assert(property, settings);
  },
);

test.each(Object.entries(LOGS))('the lines of a log of %s read the same as one list', async (_name, text) => {
  expect(await read(JSON.stringify(linesOf(text), null, 2))).toEqual(await read(text));
});

test.each([
  ['Claude Code', /"tool_use",.*"pwd"/],
  ['Codex', /"custom_tool_call",.*cat missing/],
  ['Gemini CLI', /"toolCalls".*cat missing/],
])('a result of %s whose call is in no line is a gap', async (name, call) => {
  const lines = LOGS[name].split('\n').filter((line) => !call.test(line));
  expect((await read(lines.join('\n'))).runs[0].gaps).toEqual(['missing_steps']);
});
