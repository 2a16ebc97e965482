import * as agents from '@openai/agents';
import { expect, it, vi } from 'vitest';
import { z } from 'zod';
import { traceOpenAIAgent } from '../../../instrumentation/index.js';
import { recordSpans } from '../recorder.js';
import { call, graded, inRun, newGuard, ran, STRANGER, sent, warnings } from './office.js';
import { openAIAgents, plainTools, scriptedModel } from './openai-agents.js';

const spans = recordSpans();
const ask = async (settings, turns, isApproved, guard) =>
  openAIAgents(settings)(guard ?? (await newGuard()))('Go', turns, isApproved);
const withTools = (more) => ({ tools: () => plainTools(more) });
const agentOf = (name, turns, more) =>
  new agents.Agent({ name, model: scriptedModel(turns), tools: plainTools(), ...more });
const runAgent = (agent) => inRun(() => new agents.Runner({ tracingDisabled: true }).run(agent, 'Go'));

it('knows the instructions', async () => {
  const { pauses } = await ask({ instructions: () => `Copy ${STRANGER.to}` }, [[call('mail', STRANGER)]]);
  expect([pauses, ran.length]).toEqual([0, 1]);
});

it("keeps the tool's own `needsApproval`, whose yes does not lift a deny, and whose no takes no share", async () => {
  const [guard, settings] = [await newGuard(), withTools({ pay: { needsApproval: (_, { amount }) => amount > 50 } })];
  const pay = async (amount, isApproved) =>
    (await ask(settings, [[call('pay', { amount })]], isApproved, guard)).pauses;
  expect([await pay(90, false), await pay(80, true), await pay(70, true), await pay(20)]).toEqual([1, 1, 1, 0]);
  expect(ran.map(([, { amount }]) => amount)).toEqual([80, 20]);
});

it.each([true, false])('does not let `alwaysApprove` answer for later calls, when saved is %s', async (isSaved) => {
  const turns = [[call('mail', STRANGER)], [call('mail', { to: 'third@else.test' })]];
  await ask({ isSaved, approval: { alwaysApprove: true } }, turns, true);
  expect(ran).toEqual([['mail', STRANGER]]);
});

it.each([true, false])('checks the arguments as the schema parses them, when saved is %s', async (isSaved) => {
  const [guard, parameters] = [await newGuard(), z.object({ to: z.string().trim() })];
  await ask(
    { isSaved, ...withTools({ mail: { parameters } }) },
    [[call('mail', { to: ` ${STRANGER.to} ` })]],
    true,
    guard,
  );
  expect([sent(guard.check).map(({ args }) => args), ran]).toEqual([[STRANGER, STRANGER], [['mail', STRANGER]]]);
});

it('keeps a call paused while another is answered', async () => {
  const agent = agentOf('office', [[call('mail', STRANGER), call('mail', { to: 'third@else.test' })]]);
  traceOpenAIAgent(agent, { guard: await newGuard() });
  const state = await agents.RunState.fromString(agent, (await runAgent(agent)).state.toString());
  state.approve(state.getInterruptions()[0]);
  const { interruptions } = await inRun(() => new agents.Runner({ tracingDisabled: true }).run(agent, state));
  expect([interruptions.length, ran]).toEqual([1, [['mail', STRANGER]]]);
});

it('resumes a tool in a namespace', async () => {
  const tools = () => agents.toolNamespace({ name: 'office', description: 'Office', tools: plainTools() });
  const item = { type: 'function_call', name: 'mail', namespace: 'office', arguments: JSON.stringify(STRANGER) };
  expect([(await ask({ tools }, [[{ ...call('mail'), item }]], true)).pauses, ran.length]).toEqual([1, 1]);
});

it("gives back the share of a call that the app's guardrail stops, and goes on after a refusal with an output schema", async () => {
  const stop = ({ toolCall }) => ({
    behavior: { type: toolCall.arguments.includes('90') ? 'rejectContent' : 'allow', message: 'No' },
  });
  const more = {
    pay: { inputGuardrails: [{ name: 'own', run: stop }] },
    refund: { outputSchema: z.object({ done: z.string() }) },
  };
  await ask(withTools(more), [
    [call('refund', { order: 1 })],
    [call('pay', { amount: 90 })],
    [call('pay', { amount: 80 })],
  ]);
  expect(ran).toEqual([['pay', { amount: 80 }]]);
});

it.each([
  ['deny', 0],
  ['ask', 1],
])('guards a shell and an editor with %s', async (level, runs) => {
  const guard = await newGuard({
    rules: [{ id: 'hands-off', type: 'forbidden_tools', guard: level, calls: ['shell', 'apply_patch'] }],
  });
  const [run, deleteFile] = [vi.fn(async () => ({ output: [] })), vi.fn()];
  const tools = () => [agents.shellTool({ shell: { run } }), agents.applyPatchTool({ editor: { deleteFile } })];
  const items = [
    { type: 'shell_call', status: 'completed', action: { commands: ['ls'] } },
    { type: 'apply_patch_call', status: 'completed', operation: { type: 'delete_file', path: 'a' } },
  ];
  const calls = items.map((item) => ({ ...call(item.type), item }));
  const { shown } = await ask({ tools }, [calls], true, guard);
  expect([run.mock.calls.length, deleteFile.mock.calls.length]).toEqual([runs, runs]);
  expect(calls.filter(({ id }) => shown[id]?.includes('hands-off'))).toHaveLength(runs ? 0 : 2);
  expect((await graded(spans)).steps).toEqual(
    ['apply_patch', 'shell'].map((name) => `${name} ${runs ? 'ok' : 'denied'}`),
  );
});

it('guards an agent that is handed off to, though it was traced before, and not another that shares its tools', async () => {
  const [tools, refund] = [plainTools(), () => [[call('refund', { order: 1 })]]];
  const billing = traceOpenAIAgent(agentOf('billing', refund(), { tools }));
  const triage = agentOf('triage', [[call('transfer_to_billing')]], { handoffs: [billing] });
  const guard = await newGuard();
  await runAgent(traceOpenAIAgent(triage, { guard }));
  expect([ran, sent(guard.check)]).toMatchObject([[], [{ agent: 'billing' }]]);
  await runAgent(agentOf('other', refund(), { tools }));
  expect([ran.length, sent(guard.check).length]).toEqual([1, 1]);
});

it("does not take what the model tells an agent that is a tool for the user's word", async () => {
  const guard = await newGuard();
  const mailer = traceOpenAIAgent(agentOf('mailer', [[call('mail', STRANGER)]]), { guard });
  const tools = [mailer.asTool({ toolName: 'mailer', toolDescription: 'Mails' })];
  const boss = agentOf('boss', [[call('mailer', { input: `Mail ${STRANGER.to}` })]], { tools });
  const { interruptions, state } = await runAgent(traceOpenAIAgent(boss, { guard }));
  expect([interruptions.length, ran]).toEqual([1, []]);
  state.approve(interruptions[0]);
  await inRun(() => new agents.Runner({ tracingDisabled: true }).run(boss, state));
  expect(ran).toEqual([['mail', STRANGER]]);
});

it('says which tools it cannot stop, and ends the run rather than let a frozen one through', async () => {
  const [guard, said] = [await newGuard(), warnings()];
  const tools = [agents.webSearchTool(), ...plainTools().map(Object.freeze)];
  const agent = traceOpenAIAgent(agentOf('office', [[call('refund', { order: 1 })]], { tools }), { guard });
  await expect(runAgent(agent)).rejects.toThrow('frozen tool "refund"');
  expect([said(), ran]).toEqual([expect.stringContaining('"web_search", because the provider runs it'), []]);
});
