import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { grade } from '../../../../../src/library/grade.js';
import { jsonLines, read } from '../support.js';

/** The texts of the logs that a real agent wrote, in the order of their names. */
export function recorded(name) {
  const folder = `test/fixtures/agent-logs/${name}`;
  return readdirSync(folder)
    .sort()
    .map((file) => gunzipSync(readFileSync(`${folder}/${file}`)).toString());
}

export const linesOf = (text) => text.trim().split('\n').map(JSON.parse);

/** Reads logs, each a text or a list of lines, which must be one conversation with no damage. */
export async function runOf(...logs) {
  const { runs, problems, refusal } = await read(logs.map((log) => (Array.isArray(log) ? jsonLines(log) : log)));
  if (runs.length !== 1 || problems.length > 0) throw new Error(`${runs.length} runs: ${problems} ${refusal}`);
  return runs[0];
}

const commandOf = ({ args }) => (args.cmd ?? args.command ?? '').toString().split('\n')[0];

export const outline = ({ steps }) => steps.map((step) => `${step.tool} ${step.status} ${commandOf(step)}`.trim());
export const said = ({ messages }) => messages.filter(({ role }) => role === 'user').map(({ text }) => text);

export async function gradesOf(logs, rule) {
  const inputs = logs.map((log) => Buffer.from(Array.isArray(log) ? jsonLines(log) : log));
  const { trajectories } = await grade(inputs, { rules: { name: 'test', rules: [{ id: 'rule', ...rule }] } });
  return trajectories.flatMap(({ verdicts }) => verdicts.map((verdict) => verdict.grade));
}

export const at = (second) => new Date(Date.UTC(2026, 0, 2, 3, 4, second)).toISOString();

/** Writes the lines of a Claude Code transcript, one a second. */
export class ClaudeLog {
  lines = [];

  constructor({ session = 's1', second = 0, ...fields } = {}) {
    Object.assign(this, { second, prefix: fields.agentId ?? session });
    this.fields = { isSidechain: false, cwd: '/home/dev/shop', sessionId: session, version: '2.1.15', ...fields };
  }

  add(fields) {
    const [parentUuid, uuid] = [this.lines.at(-1)?.uuid ?? null, `${this.prefix}-${this.second}`];
    this.lines.push({ parentUuid, ...this.fields, uuid, timestamp: at(this.second++), ...fields });
    return this;
  }

  user(content, fields) {
    return this.add({ type: 'user', message: { role: 'user', content }, ...fields });
  }

  reply(block, message) {
    const usage = { input_tokens: 2, cache_creation_input_tokens: 8, cache_read_input_tokens: 90, output_tokens: 10 };
    const id = `msg_${this.prefix}_${this.second}`;
    const base = { id, model: 'claude-sonnet-4-5', role: 'assistant', stop_reason: null, usage };
    return this.add({ type: 'assistant', message: { ...base, content: [block], ...message } });
  }

  say(text, message) {
    return this.reply({ type: 'text', text }, message);
  }

  ask(id, name, input, message) {
    return this.reply({ type: 'tool_use', id, name, input }, message);
  }

  answer(id, content, { isError, ...fields } = {}) {
    return this.user([{ type: 'tool_result', tool_use_id: id, content, is_error: isError }], fields);
  }

  bash(command, content = 'done', options = {}) {
    const id = `toolu_${this.prefix}_${this.second}`;
    return this.ask(id, 'Bash', { command }).answer(id, content, options);
  }
}
