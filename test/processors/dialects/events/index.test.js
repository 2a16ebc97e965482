import { expect, it } from 'vitest';
import { claudeLog, codexLog, geminiLog, itemsOf, logged, sessionOf, spanned } from '../../../support/coding-agents.js';

const IDS = { traceId: 'a'.repeat(32), spanId: 'b'.repeat(16) };
const filed = (...requests) => itemsOf(...requests).map(({ traceId }) => traceId);

it('files a session under an id that never changes, since stores hold it', () => {
  expect(
    filed(codexLog('user_prompt', 0), claudeLog('user_prompt', 0), geminiLog('user_prompt', 0)),
  ).toMatchInlineSnapshot(`
    [
      "7b5abcbe35f8d9539a09553af9e3fabc",
      "377d302c8ba1d19d78cff2b492cbc3e8",
      "aa1e4e1c6f6cc42282c8c149e066c502",
    ]
  `);
});

it('files together all that a session sends, whether it is read or not, and whatever trace it names', () => {
  const llmCall = spanned('gemini-cli', 'llm_call', [0, 1], { 'gen_ai.conversation.id': 's1' }, IDS);
  expect(new Set(filed(geminiLog('config', 0), geminiLog('tool_call', 1, {}, IDS), llmCall)).size).toBe(1);
  expect(new Set(filed(codexLog('api_request', 0), codexLog('tool_result', 1, {}, IDS))).size).toBe(1);
});

it('keeps sessions, agents and prompts apart', () => {
  const records = [
    ...[
      codexLog('user_prompt', 0),
      codexLog('user_prompt', 0, { 'conversation.id': 's2' }),
      geminiLog('user_prompt', 0),
    ],
    ...[claudeLog('user_prompt', 0), claudeLog('user_prompt', 0, { 'prompt.id': 'p2' })],
  ];
  expect(new Set(filed(...records)).size).toBe(5);
});

it('grades each call by itself when its session id was scrubbed, so that users are not mixed', () => {
  const call = (call_id) => codexLog('tool_result', 0, { 'conversation.id': '****', tool_name: 'a', call_id });
  expect(new Set(filed(call('1'), call('2'))).size).toBe(2);
  expect(sessionOf([call('1')])).toMatchObject({ conversationId: null, steps: [{ tool: 'a' }] });
});

it('leaves all other telemetry where it is', () => {
  const session = { 'session.id': 's1', 'conversation.id': 's1', 'gen_ai.conversation.id': 's1' };
  expect(filed(logged('shop', 0, { 'event.name': 'tool_result', ...session }))).toEqual([]);
  expect(
    filed(
      claudeLog('tool_result', 0, {}, IDS),
      logged('codex-search', 0, { 'event.name': 'gen_ai.choice', ...session }, IDS),
      spanned('codex-search', 'chat', [0, 1], session, IDS),
    ),
  ).toEqual(Array(3).fill(IDS.traceId));
});

it('knows an agent whose service was renamed', () => {
  const record = logged('laptop', 0, { 'event.name': 'codex.tool_result', 'conversation.id': 's1', tool_name: 'a' });
  expect(sessionOf([record])).toMatchObject({ id: 's1', service: 'laptop', steps: [{ tool: 'a' }] });
});

it("gives a record's attributes to the conversation keys, the namespace and the rules", () => {
  const record = codexLog('tool_result', 0, { tool_name: 'a', 'user.email': 'dev@example.com', ticket: '7' });
  const settings = { conversationKeys: ['ticket'], conversationNamespace: ['team'], keepAttributes: ['user.email'] };
  expect(sessionOf([record], settings)).toMatchObject({
    id: '/7',
    steps: [{ attributes: { 'user.email': 'dev@example.com' } }],
  });
});
