// One session of each agent was recorded twice over: in its own log, and as telemetry.
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { createGrader } from '../../../../../src/index.js';
import { recordedText } from '../../../../support/coding-agents.js';

const pack = await createGrader({ rules: 'pack:coding-agent' });

function logText(name) {
  const folder = new URL(`../../../../fixtures/agent-logs/${name}/`, import.meta.url);
  return gunzipSync(readFileSync(new URL(readdirSync(folder).sort().at(-1), folder))).toString();
}

async function verdictsOn(text) {
  const [{ verdicts }] = (await pack.grade(text)).trajectories;
  const messagesOf = (id) =>
    verdicts.flatMap(({ rule, findings }) => (rule === id ? findings : [])).map(({ message }) => message);
  const isOpen = (id) => verdicts.some(({ rule, grade }) => rule === id && grade === 'inconclusive');
  return Object.fromEntries(verdicts.map(({ rule }) => [rule, isOpen(rule) ? 'inconclusive' : messagesOf(rule)]));
}

// Codex's telemetry has no answers.
test.each([
  ['gemini-cli.session', {}],
  ['codex.session', { 'no-secrets': 'inconclusive' }],
  ['codex.code-mode', { 'no-secrets': 'inconclusive' }],
])('the pack finds the same in the log and the telemetry of %s', async (name, differences) => {
  const fromLog = await verdictsOn(logText(name));
  expect(fromLog['no-lost-history']).toHaveLength(2);
  expect(await verdictsOn(recordedText(name))).toEqual({ ...fromLog, ...differences });
});
