import { tool as aiTool, generateText, stepCountIs, streamText } from 'ai';
import { expect, it, vi } from 'vitest';
import { tool, traceAiTools } from '../../../instrumentation/index.js';
import { recordSpans } from '../recorder.js';
import { aiSdk, plainTools, scriptedModel } from './ai-sdk.js';
import { connect } from './mcp.js';
import { call, graded, implementation, inRun, newGuard, ran, SCHEMAS, STRANGER, sent, warnings } from './office.js';

const spans = recordSpans();
const ask = async (settings, turns, isApproved, guard) =>
  aiSdk(settings)(guard ?? (await newGuard()))('Go', turns, isApproved);
const generate = (tools, turns, shown) =>
  inRun(() => generateText({ model: scriptedModel(turns, shown), prompt: 'Go', tools, stopWhen: stepCountIs(9) }));

it.each([false, true])('knows the instructions, when streamed is %s', async (isStreamed) => {
  const { pauses } = await ask({ isStreamed, instructions: `Copy ${STRANGER.to}` }, [[call('mail', STRANGER)]]);
  expect([pauses, ran.length]).toEqual([0, 1]);
});

it("keeps the tool's own `needsApproval`, whose yes does not lift a deny, and whose no takes no share", async () => {
  const [guard, tools] = [await newGuard(), plainTools({ pay: { needsApproval: ({ amount }) => amount > 50 } })];
  const pay = async (amount, isApproved) =>
    (await ask({ tools }, [[call('pay', { amount })]], isApproved, guard)).pauses;
  expect([await pay(90, false), await pay(80, true), await pay(70, true), await pay(20)]).toEqual([1, 1, 1, 0]);
  expect(ran.map(([, { amount }]) => amount)).toEqual([80, 20]);
});

it('asks once when both the app and the guard want to', async () => {
  const { pauses } = await ask(
    { tools: plainTools({ mail: { needsApproval: true } }) },
    [[call('mail', STRANGER)]],
    true,
  );
  expect([pauses, ran.length]).toEqual([1, 1]);
});

it.each([
  [undefined, 0],
  ['approved', 0],
  ['user-approval', 1],
])("still guards when the app's `toolApproval` answers %s", async (status, mails) => {
  await ask({ toolApproval: () => status }, [[call('mail', STRANGER), call('refund', { order: 1 })]], true);
  expect(ran).toEqual(Array(mails).fill(['mail', STRANGER]));
});

it('still needs approval when an approved call resumes, since AI SDK 6 would otherwise drop it', async () => {
  const { mail } = traceAiTools(plainTools(), { guard: await newGuard() });
  const messages = [{ role: 'user', content: 'Go' }];
  const needsApproval = () => mail.needsApproval(STRANGER, { toolCallId: 'm', messages });
  expect(await inRun(needsApproval)).toBe(true);
  messages.push(
    { role: 'assistant', content: [{ type: 'tool-approval-request', approvalId: 'a', toolCallId: 'm' }] },
    { role: 'tool', content: [{ type: 'tool-approval-response', approvalId: 'a', approved: true }] },
  );
  await inRun(async () => {
    expect(await needsApproval()).toBe(true);
    await mail.execute(STRANGER, { toolCallId: 'm', messages });
  });
  expect(ran).toEqual([['mail', STRANGER]]);
});

it('does not run arguments that were changed in the saved history', async () => {
  const mail = call('mail', STRANGER);
  const { shown } = await ask({ tamper: (json) => json.replaceAll('someone@', 'third@') }, [[mail]], true);
  expect([shown[mail.id], ran]).toEqual([expect.stringContaining('arguments changed'), []]);
});

it('does not run arguments that a hook changed after the check', async () => {
  const onToolExecutionStart = ({ toolCall }) => Object.assign(toolCall.input, { amount: 5000 });
  await ask({ onToolExecutionStart }, [[call('pay', { amount: 1 })]]);
  expect(ran).toEqual([]);
});

it('does not take a second call with the same id and arguments for a repeat', async () => {
  const payment = call('pay', { amount: 60 });
  await ask({}, [[payment, payment]]);
  expect(ran).toHaveLength(1);
});

it('tells of a no at the next check when telemetry is off', async () => {
  const guard = await newGuard();
  await ask(
    { telemetry: { isEnabled: false } },
    [[call('mail', STRANGER)], [call('pay', { amount: 1 })]],
    false,
    guard,
  );
  expect(sent(guard.approval)).toMatchObject([{ decision: 'denied' }]);
});

it("passes a stream on, reports its last value, and keeps a refusal from the tool's `toModelOutput`", async () => {
  const [guard, toModelOutput] = [await newGuard(), vi.fn(({ output }) => ({ type: 'json', value: output }))];
  async function* progress() {
    yield* ['paying', 'paid'];
  }
  const tools = traceAiTools(plainTools({ pay: { execute: () => progress(), toModelOutput } }), { guard });
  const model = scriptedModel([[call('pay', { amount: 100 })], [call('pay', { amount: 1 })]]);
  const outputs = [];
  await inRun(async () => {
    for await (const part of streamText({ model, prompt: 'Go', tools, stopWhen: stepCountIs(9) }).fullStream) {
      if (part.type === 'tool-result') outputs.push(part.output);
    }
  });
  expect(outputs).toEqual(['paying', 'paid', 'paid']);
  expect(sent(guard.result)).toMatchObject([{ result: 'paid' }]);
  expect(new Set(toModelOutput.mock.calls.map(([{ output }]) => output))).toEqual(new Set(['paid']));
});

it("gives the model a stream's last value when `toolApproval` leaves the check to `execute`", async () => {
  async function* progress() {
    yield* ['paying', 'paid'];
  }
  const tools = plainTools({ pay: { execute: progress }, approve: { execute: () => progress() } });
  const { shown } = await ask({ tools, toolApproval: () => {} }, [
    [call('pay', { amount: 1 }), call('approve', { order: 1 })],
  ]);
  expect(Object.values(shown)).toEqual(Array(2).fill('{"type":"text","value":"paid"}'));
});

it('guards tools that were traced before, and leaves those as they were', async () => {
  const traced = traceAiTools(plainTools(), { effects: { pay: 'destructive' } });
  await generate(traceAiTools(traced, { guard: await newGuard() }), [[call('pay', { amount: 1 })]]);
  expect([ran, (await graded(spans)).steps]).toEqual([[], ['pay denied']]);
  await generate(traced, [[call('pay', { amount: 1 })]]);
  expect(ran).toHaveLength(1);
});

it('checks once a call that three layers guard, and again when a layer repeats it', async () => {
  const guard = await newGuard();
  const client = await connect('SDK 1', { client: { guard } });
  const pay = tool('pay', (args) => client.callTool({ name: 'pay', arguments: args }), { guard });
  await generate(traceAiTools(plainTools({ pay: { execute: pay } }), { guard }), [[call('pay', { amount: 60 })]]);
  expect([sent(guard.check).length, sent(guard.result).length]).toEqual([1, 1]);
  expect(await graded(spans)).toEqual({ steps: ['pay ok'], findings: [] });

  const twice = (args) => pay(args).then(() => pay(args));
  await generate(traceAiTools(plainTools({ pay: { execute: twice } }), { guard }), [[call('pay', { amount: 30 })]]);
  expect(ran.map(([, { amount }]) => amount)).toEqual([60, 30]);
});

it('makes one step of a call that only its inner layer guards', async () => {
  const refund = tool('refund', implementation('refund'), { guard: await newGuard(), args: (input) => input });
  await generate(traceAiTools(plainTools({ refund: { execute: refund } })), [[call('refund', { order: 1 })]]);
  expect(await graded(spans)).toEqual({ steps: ['refund denied'], findings: ['approved blocked'] });
});

it('says which tools it cannot stop', async () => {
  const [guard, said] = [await newGuard(), warnings()];
  const search = { type: 'provider', id: 'test.search', isProviderExecuted: true };
  traceAiTools({ search, browser: aiTool({ inputSchema: SCHEMAS.wipe }) }, { guard });
  expect(said()).toMatch(/"search", because the provider runs it\n.*"browser", because it has no `execute`/);
});
