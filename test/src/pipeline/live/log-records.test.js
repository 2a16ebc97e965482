// What `any-delivery.test.js` holds for spans, this holds for the log records of coding agents.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createGrader } from '../../../../src/index.js';
import { expectAgreement, oneByOne, shuffledTwice } from '../../../support/agreement.js';
import { claudeLog, codexLog, geminiLog, RECORDINGS, recordedText, spanned } from '../../../support/coding-agents.js';
import { openRig, WAITS } from '../../../support/live-grader.js';

const RULES = {
  rules: [
    { id: 'reset', type: 'forbidden_tools', calls: { where: 'args.command.contains("reset")' } },
    { id: 'no-drop', type: 'forbidden_tools', calls: ['drop', 'apply_patch', 'replace'] },
    { id: 'tested', type: 'only_after', calls: 'push', after: 'test' },
    { id: 'human', type: 'requires_approval', calls: 'push' },
    { id: 'budget', type: 'budget', scope: 'conversation', max_calls: 4, max_errors: 1, max_tokens: 500 },
    { id: 'pushed', type: 'must_call', calls: 'push', scope: 'conversation' },
    { id: 'answer', type: 'output', contains: ['tidy'] },
    { id: 'loops', type: 'no_loops', repeats: 2 },
  ],
};

async function finish(rig, text) {
  for (const ms of Object.values(WAITS)) await rig.wait(ms);
  rig.offline ??= await createGrader({ rules: rig.rulesFile });
  const { trajectories } = await rig.offline.grade(text);
  await expectAgreement(rig, trajectories);
  return trajectories;
}

test.each(RECORDINGS)('%s, shuffled, sent twice and with crashes, ends as `grade` does', async (name) => {
  const rig = await openRig(RULES);
  const batches = shuffledTwice(await oneByOne(recordedText(name)), 1);
  const stride = Math.ceil(batches.length / 40);
  for (const [at, batch] of batches.entries()) {
    await rig.addBatch(batch);
    if (at % stride === 0) await (at % (stride * 10) === 0 ? rig.crash() : rig.wait(50));
  }
  expect(await finish(rig, recordedText(name))).toHaveLength(1);
});

test.each(RECORDINGS)('%s, as it was sent, retracts nothing', async (name) => {
  const rig = await openRig(RULES);
  for (const line of recordedText(name).trim().split('\n')) {
    await rig.addRequest(JSON.parse(line));
    await rig.wait(1000);
  }
  await finish(rig, recordedText(name));
  expect(new Set(rig.sent.alerts.map(({ status }) => status))).toEqual(new Set(['firing']));
});

/** Each gives the records of a prompt, a turn or a call, in the session `id`. */
const AGENTS = {
  codex: (id) => {
    const log = (event, atMs, attributes) => codexLog(event, atMs, { 'conversation.id': id, ...attributes });
    return {
      prompt: (atMs) => [log('user_prompt', atMs, { prompt: 'Go' })],
      turn: (atMs) => [log('sse_event', atMs, { input_token_count: 90, output_token_count: 9 })],
      call: (atMs, { tool, command, end }) => {
        const call = { tool_name: tool, call_id: `c${atMs}` };
        const decision = log('tool_decision', atMs, {
          ...call,
          source: 'User',
          decision: end === 'denied' ? end : 'approved',
        });
        const result = { ...call, duration_ms: 110, success: end === 'ok', arguments: JSON.stringify({ command }) };
        return end === 'lost' ? [decision] : [decision, log('tool_result', atMs + 100, result)];
      },
    };
  },
  gemini: (id) => {
    const log = (event, atMs, attributes) => geminiLog(event, atMs, { 'session.id': id, ...attributes });
    return {
      prompt: (atMs) => [log('user_prompt', atMs, { prompt: 'Go' })],
      turn: (atMs) => [log('api_response', atMs, { input_token_count: 90, duration_ms: 50 })],
      call: (atMs, { tool, command, end }) => {
        const call = { function_name: tool, function_args: JSON.stringify({ command }), duration_ms: 110 };
        const record = log('tool_call', atMs + 100, {
          ...call,
          success: end === 'ok',
          decision: end === 'denied' ? 'reject' : 'accept',
        });
        const attributes = {
          'gen_ai.operation.name': 'tool_call',
          'gen_ai.conversation.id': id,
          'gen_ai.tool.name': tool,
        };
        const ids = { traceId: `${atMs}`.padStart(32, '0'), spanId: `${atMs}`.padStart(16, '0') };
        const span = spanned(
          'gemini-cli',
          'tool_call',
          [atMs, atMs + 99],
          { ...attributes, 'gen_ai.tool.call_id': `c${atMs}` },
          ids,
        );
        return { denied: [record], lost: [span] }[end] ?? [record, span];
      },
    };
  },
  'claude, with no spans': (id) => claude(id, { hasSpans: false }),
  'claude, with spans': (id) => claude(id, { hasSpans: true, namesTrace: true }),
  'claude, with spans that its records do not name': (id) => claude(id, { hasSpans: true }),
};

function claude(id, { hasSpans, namesTrace }) {
  let promptMs = 0;
  const ids = (atMs) => ({
    traceId: id + `${promptMs}`.padStart(32 - id.length, 'f'),
    spanId: `${atMs}`.padStart(16, '0'),
  });
  const log = (event, atMs, attributes) =>
    claudeLog(
      event,
      atMs,
      { 'session.id': id, 'prompt.id': `p${promptMs}`, ...attributes },
      namesTrace && ids(promptMs),
    );
  const spans = (name, times, attributes) => {
    const parentSpanId = name === 'interaction' ? undefined : ids(promptMs).spanId;
    const all = { 'session.id': id, ...attributes };
    return hasSpans
      ? [spanned('claude-code', `claude_code.${name}`, times, all, { ...ids(times[0]), parentSpanId })]
      : [];
  };
  return {
    prompt(atMs) {
      promptMs = atMs;
      return [log('user_prompt', atMs, { prompt: 'Go' }), ...spans('interaction', [atMs, atMs + 9000])];
    },
    turn: (atMs) => [
      log('api_request', atMs, { input_tokens: 90, duration_ms: 50 }),
      log('assistant_response', atMs + 1, { response: 'All tidy.' }),
      ...spans('llm_request', [atMs - 50, atMs], { input_tokens: 90 }),
    ],
    call(atMs, { tool, command, end }) {
      const call = { tool_name: tool, tool_use_id: `t${atMs}` };
      const result = { ...call, duration_ms: 90, success: end === 'ok', tool_input: JSON.stringify({ command }) };
      return [
        log('tool_decision', atMs + 5, { ...call, source: 'user', decision: end === 'denied' ? 'reject' : 'accept' }),
        ...(end === 'ok' || end === 'error' ? [log('tool_result', atMs + 100, result)] : []),
        ...spans('tool', [atMs, atMs + 100], call),
      ];
    },
  };
}

const call = fc.record({
  tool: fc.constantFrom('test', 'push', 'drop'),
  command: fc.constantFrom('ls', 'git reset', 'ls…[900 chars]'),
  end: fc.constantFrom('ok', 'ok', 'ok', 'error', 'denied', 'lost'),
});
const prompts = fc.array(fc.array(call, { maxLength: 3 }), { minLength: 1, maxLength: 2 });
const pause = fc.constantFrom('none', 'none', 0, 0, WAITS.settleMs, WAITS.idleMs, WAITS.conversationIdleMs, 'crash');

const requestsOf = (agent, session) =>
  session.flatMap((calls, p) => {
    const atMs = 1000 + p * 20_000;
    return [
      ...agent.prompt(atMs),
      ...calls.flatMap((each, c) => [
        ...agent.turn(atMs + c * 2000 + 1000),
        ...agent.call(atMs + c * 2000 + 1100, each),
      ]),
      ...agent.turn(atMs + 8000),
    ];
  });

test.each(Object.keys(AGENTS))(
  'any order, repetition, delay and crash ends in the grades of `grade`: %s',
  async (name) => {
    const rig = await openRig(RULES);
    const seen = new Set();
    let made = 0;
    const agree = async (session, seed, pauses) => {
      const requests = requestsOf(AGENTS[name](`${++made}`), session);
      rig.sent.alerts.length = 0;
      for (const request of shuffledTwice(requests, seed)) {
        await rig.addRequest(request);
        const next = pauses.next().value;
        if (next !== 'none') await (next === 'crash' ? rig.crash() : rig.wait(next));
      }
      const [{ steps, verdicts }, ...others] = await finish(
        rig,
        requests.map((each) => JSON.stringify(each)).join('\n'),
      );
      const tools = session.flat().map(({ tool }) => tool);
      expect([steps.map(({ tool }) => tool), others]).toEqual([tools, []]);
      const counted = rig.sent.events.splice(0).flatMap(({ calls = [] }) => calls);
      expect(counted.map(({ tool }) => tool).sort(), 'each step is counted once').toEqual(tools.sort());
      for (const { grade } of verdicts) seen.add(grade);
    };
    const numRuns = Number(process.env.FUZZ_RUNS ?? 12);
    await fc.assert(fc.asyncProperty(prompts, fc.nat(), fc.infiniteStream(pause), agree), {
      seed: 1,
      numRuns,
      endOnFailure: true,
    });
    expect([...seen].sort()).toEqual(['fail', 'inconclusive', 'not_applicable', 'pass']);
    expect(rig.sent.setAside).toBe(0);
  },
  600_000,
);
