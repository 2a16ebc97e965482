import { expect, test } from 'vitest';
import { DEFAULT_ASSEMBLY } from '../../../../../processors/model/settings.js';
import { readTrajectories } from '../../../../../src/ingest/importers/read.js';
import { scratch } from '../../../../support/scratch.js';
import { CHAT, jsonLines } from '../support.js';
import { ClaudeLog, recorded } from './support.js';

const SESSION = '0bdbfa06-0000-4000-8000-000000000001';

async function readFolder(files, settings = DEFAULT_ASSEMBLY) {
  const { path: folder, write } = scratch();
  for (const [name, content] of Object.entries(files)) write(name, content);
  const [runs, said] = [[], []];
  const say = (text) => said.push(text.replace(folder, ''));
  for await (const run of readTrajectories([folder], settings, { onProblem: say, onWarning: say, onNote: say }))
    runs.push(run);
  return { runs, said };
}

test("what agents keep beside their logs is neither a run nor an error, and other folders' files are still read", async () => {
  const chat = JSON.stringify(CHAT);
  const { runs, said } = await readFolder({
    [`claude/shop/${SESSION}.jsonl`]: jsonLines(new ClaudeLog().user('Go.').bash('ls').say('Done.').lines),
    [`claude/shop/${SESSION}/tool-results/a.txt`]: '{"cut": ',
    [`claude/shop/${SESSION}/tool-results/b.json`]: chat,
    [`claude/shop/${SESSION}/subagents/agent-a1.meta.json`]: '{"agentType":"Explore"}',
    'claude/shop/memory/MEMORY.md': '[Notes](notes.md)',
    'claude/shop/sessions-index.json': '{"version":1,"entries":[]}',
    'gemini/shop/chats/session.jsonl': recorded('gemini-cli.session')[1],
    'gemini/shop/checkpoint-saved.json': chat,
    'gemini/shop/logs.json': '[{"sessionId":"s","type":"user","message":"Go."}]',
    'other/memory/logs.json': chat,
  });
  expect(runs.map(({ agent }) => agent)).toEqual([null, 'claude-code', 'gemini-cli']);
  expect(said).toEqual([]);
});

test('logs with no step or no reply are counted in one warning each', async () => {
  const chat = (session) => jsonLines(new ClaudeLog({ session }).user('Hello.').say('Hello.').lines);
  const { runs, said } = await readFolder({ a: chat('a'), b: chat('b'), c: '{"type":"summary","leafUuid":"x"}\n' });
  expect(runs).toHaveLength(2);
  expect(said).toEqual([
    "/a and 1 more: an agent's log with no tool call, so rules on calls had nothing to judge",
    "/c: an agent's log with no reply of a model, so it was not graded",
  ]);
});

test('past max_steps the oldest steps are dropped, which is a gap', async () => {
  const log = jsonLines(new ClaudeLog().user('Go.').bash('a').bash('b').bash('c').say('Done.').lines);
  const { runs } = await readFolder({ log }, { ...DEFAULT_ASSEMBLY, maxSteps: 2 });
  expect(runs[0].steps.map(({ index, args }) => `${index}${args.value.command}`)).toEqual(['0b', '1c']);
  expect(runs[0].gaps).toEqual(['overflow']);
});
