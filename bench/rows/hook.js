// What a coding agent waits for at each tool call, against starting Node and doing nothing.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cliPath } from '../../test/support/cli.js';
import { median } from '../measure.js';
import { scratchFolder, startService } from '../rig.js';

const ROUNDS = 25;
const RULES = 'pack:coding-agent';

function timed(args, input, expectedCode) {
  const startMs = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args, { input, encoding: 'utf8' });
  assert.equal(status, expectedCode, stderr);
  return performance.now() - startMs;
}

/** The commands are only ever parsed. */
function hookWith(...flags) {
  const args = [cliPath, 'hook', '--agent', 'claude-code', '--store', scratchFolder(), ...flags];
  return (hook_event_name, tool_use_id, command, expectedCode = 0) => {
    const call = { hook_event_name, tool_use_id, tool_name: 'Bash', tool_input: { command } };
    const event = { session_id: 's', cwd: '/workspace', ...call, tool_response: { stdout: 'ok\n'.repeat(500) } };
    return timed(args, JSON.stringify(event), expectedCode);
  };
}

export async function* hook() {
  const { url } = await startService({ rules: RULES });
  for (const [flag, value, atMost] of [
    ['--url', url, 2.5],
    ['--rules', RULES, 10],
  ]) {
    const send = hookWith(flag, value);
    const rounds = Array.from({ length: ROUNDS }, (_, at) => [
      timed(['-e', '0'], '', 0),
      ...['PreToolUse', 'PostToolUse'].map((event) => send(event, `c${at}`, `cd pkg${at} && npm test 2>&1 | tail -5`)),
    ]);
    send('PreToolUse', 'refused', 'terraform destroy', 2);
    const [node, check, result] = [0, 1, 2].map((side) => median(rounds.map((round) => round[side])));
    yield {
      what: `hook ${flag} with ${RULES}: the time for a call, beside node -e 0`,
      value: check / node,
      atMost,
      detail: `${check.toFixed(0)} against ${node.toFixed(0)} ms, and ${result.toFixed(0)} ms for its result`,
    };
  }
}
