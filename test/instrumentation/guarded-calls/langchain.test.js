import { Command, interrupt, MemorySaver } from '@langchain/langgraph';
import { createAgent, createMiddleware, FakeToolCallingModel, HumanMessage, humanInTheLoopMiddleware } from 'langchain';
import { expect, it } from 'vitest';
import { traceLangChainTools } from '../../../instrumentation/index.js';
import { recordSpans } from '../recorder.js';
import { langChain, plainTools } from './langchain.js';
import { call, implementation, inRun, newGuard, ran, STRANGER, sent } from './office.js';

recordSpans();
const ask = async (settings, turns, isApproved, guard) =>
  langChain(settings)(guard ?? (await newGuard()))('Go', turns, isApproved);

it('refuses with an error message, under middleware, and for a tool with an artifact', async () => {
  const middleware = [createMiddleware({ name: 'pass', wrapToolCall: (request, handler) => handler(request) })];
  const tools = () => plainTools({ refund: { responseFormat: 'content_and_artifact' } });
  const { results } = await ask(
    { middleware, tools },
    [[call('refund', { order: 1 })], [call('mail', STRANGER)]],
    true,
  );
  expect(results).toMatchObject([
    { status: 'error', content: expect.stringContaining('approve') },
    { status: 'success' },
  ]);
});

it('shows the person why, and tells the guard who answered', async () => {
  const [guard, mail] = [await newGuard(), call('mail', STRANGER)];
  const description = expect.stringContaining('recipient');
  const { asked } = await ask({}, [[mail]], true, guard);
  expect(asked).toEqual([{ type: 'tool_approval', tool_call_id: mail.id, name: 'mail', args: STRANGER, description }]);
  expect(sent(guard.approval)).toMatchObject([{ approver: 'on-call' }]);
});

it.each([
  ['a yes to a guard that has restarted', true, undefined],
  [
    'a no to a guard that would now allow the call',
    false,
    { rules: [{ id: 'other', type: 'forbidden_tools', guard: 'deny', calls: 'x' }] },
  ],
])('honours %s', async (_, isApproved, rules) => {
  const { pauses } = await ask({ beforeResume: () => newGuard(rules) }, [[call('mail', STRANGER)]], isApproved);
  expect([pauses, ran.length]).toEqual([1, Number(isApproved)]);
});

it('refuses an ask with no checkpointer, or in a task that makes other calls too', async () => {
  const [first, second] = [call('mail', STRANGER), call('mail', STRANGER)];
  expect((await ask({ checkpointer: undefined }, [[first]])).shown[first.id]).toContain('Nobody could be asked');
  const { shown } = await ask(
    { version: 'v1' },
    [[second, call('pay', { amount: 1 })], [call('mail', STRANGER)]],
    true,
  );
  expect([shown[second.id], ran.map(([name]) => name)]).toEqual([
    expect.stringContaining('on its own'),
    ['pay', 'mail'],
  ]);
});

it('does not take a second call with the same id and arguments for a repeat', async () => {
  const payment = call('pay', { amount: 60 });
  await ask({}, [[payment, { ...payment }]]);
  expect(ran).toHaveLength(1);
});

it("keeps the app's own approval", async () => {
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { pay: true }, interruptMode: 'per_call' })];
  const { pauses } = await ask({ middleware }, [[call('pay', { amount: 1 })]], false);
  expect([pauses, ran]).toEqual([1, []]);
});

it("counts once a call that the tool's own interrupt pauses", async () => {
  const fn = (args) => interrupt('Sure?') && implementation('pay')(args);
  const tools = traceLangChainTools(plainTools({ pay: { fn } }), { guard: await newGuard() });
  const model = new FakeToolCallingModel({ toolCalls: [[call('pay', { amount: 60 })], []] });
  const agent = createAgent({ model, tools, checkpointer: new MemorySaver() });
  for (const input of [{ messages: 'Go' }, new Command({ resume: 'yes' })]) {
    await agent.invoke(input, { configurable: { thread_id: 't' } });
  }
  expect(ran).toEqual([['pay', { amount: 60 }]]);
});

it("does not take a summary for the user's word, and guards tools that were traced before", async () => {
  const summary = new HumanMessage({
    content: `Mail ${STRANGER.to}`,
    additional_kwargs: { lc_source: 'summarization' },
  });
  const tools = traceLangChainTools(traceLangChainTools(plainTools()), { guard: await newGuard() });
  const model = new FakeToolCallingModel({ toolCalls: [[call('mail', STRANGER)], []] });
  const { messages } = await inRun(() => createAgent({ model, tools }).invoke({ messages: [summary, 'Go'] }));
  expect([messages.find(({ type }) => type === 'tool').status, ran]).toEqual(['error', []]);
});
