import { acceptedContent, inputRequired } from '@modelcontextprotocol/server';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { recordSpans } from '../recorder.js';
import { answerOf, connect, PAIRS } from './mcp.js';
import { graded, inRun, newGuard, ran, STRANGER, sent, warnings } from './office.js';

const spans = recordSpans();
const MODERN = 'SDK 2 on 2026-07-28';
const make = (client, name, args, more, ...rest) => client.callTool({ name, arguments: args, ...more }, ...rest);
const refused = (text) => ({ isError: true, content: [{ text: expect.stringMatching(text) }] });
const ofC = (guard) => ({ guard, conversation: () => 'c' });

describe.each(Object.keys(PAIRS))('with %s', (pair) => {
  it('counts once, and asks once, when both ends have the guard', async () => {
    const [guard, onAsk] = [await newGuard(), vi.fn(() => answerOf(true))];
    const client = await connect(pair, { client: { guard }, server: { guard }, onAsk });
    await inRun(() => make(client, 'pay', { amount: 60 }).then(() => make(client, 'mail', STRANGER)), { input: 'Go' });
    expect([ran.length, onAsk.mock.calls.length]).toEqual([2, 1]);
    expect(onAsk.mock.calls[0][0].params.message).toMatch(/mail.*someone@else.test.*recipient/s);
    expect(await graded(spans)).toEqual({ steps: ['mail ok', 'pay ok'], findings: ['recipient approved'] });
  });

  it.each(['client', 'server'])('refuses an ask at the %s when the client cannot be asked', async (end) => {
    const client = await connect(pair, { [end]: ofC(await newGuard()) });
    expect([await inRun(() => make(client, 'mail', STRANGER)), ran]).toMatchObject([
      refused(/Nobody could be asked/),
      [],
    ]);
  });
});

it('takes an accepted form without a yes for a no', async () => {
  const onAsk = () => ({ action: 'accept', content: { approve: false } });
  const client = await connect(MODERN, { server: ofC(await newGuard()), onAsk });
  expect(await make(client, 'mail', STRANGER)).toMatchObject(refused(/a person refused/));
});

it('gives each connection a conversation of its own', async () => {
  const [server, said] = [{ guard: await newGuard() }, warnings()];
  const [first, second] = [await connect('SDK 1', { server }), await connect('SDK 1', { server })];
  await make(first, 'approve', { order: 1 });
  expect(await make(second, 'refund', { order: 1 })).toMatchObject(refused(/approve/));
  expect((await make(first, 'refund', { order: 1 })).isError).toBeUndefined();
  expect(said()).toContain('each MCP session for one conversation');
});

it('refuses a call over HTTP that has no session and names no conversation', async () => {
  const [client, said] = [await connect(MODERN, { server: { guard: await newGuard() } }), warnings()];
  expect(await make(client, 'pay', { amount: 1 })).toMatchObject(refused(/which conversation/));
  expect(said()).toContain('give traceMcpServer a `conversation`');
});

it('lets a yes cover only the arguments that were asked about, and only once', async () => {
  const client = await connect(MODERN, { server: ofC(await newGuard()), onAsk: () => answerOf(false) });
  const round = (args, more) => make(client, 'mail', args, more, { allowInputRequired: true });
  const yesTo = ({ requestState }) => ({ requestState, inputResponses: { trailcheck_approval: answerOf(true) } });
  expect((await round({ to: 'third@else.test' }, yesTo(await round(STRANGER)))).resultType).toBe('input_required');
  const yes = yesTo(await round(STRANGER));
  await Promise.all([round(STRANGER, yes), round(STRANGER, yes)]);
  expect((await round(STRANGER, yes)).resultType).toBe('input_required');
  expect(ran).toEqual([['mail', STRANGER]]);
});

it.each(['client', 'server'])("counts the rounds of a tool's own question as one call at the %s", async (end) => {
  const guard = await newGuard({ rules: [{ id: 'once', type: 'quota', guard: 'deny', calls: 'sure', max: 1 }] });
  const form = z.object({ approve: z.boolean() });
  const register = (server) =>
    server.registerTool('sure', {}, ({ mcpReq }) => {
      if (acceptedContent(mcpReq.inputResponses, 'sure', form))
        return { content: [{ type: 'text', text: mcpReq.requestState() }] };
      const sure = inputRequired.elicit({ message: 'Sure?', requestedSchema: form });
      return inputRequired({ inputRequests: { sure }, requestState: 'own:state' });
    });
  const client = await connect(MODERN, { [end]: ofC(guard), register, onAsk: () => answerOf(false) });
  const result = await inRun(async () => {
    const { requestState } = await make(client, 'sure', {}, {}, { allowInputRequired: true });
    return make(client, 'sure', {}, { requestState, inputResponses: { sure: answerOf(true) } });
  });
  expect([result.content, sent(guard.result).length]).toEqual([[{ type: 'text', text: 'own:state' }], 1]);
});

it('does not run a call that is cancelled while a person is asked', async () => {
  const [guard, cancel] = [await newGuard(), new AbortController()];
  const onAsk = () => {
    cancel.abort();
    return new Promise((resolve) => setImmediate(resolve, answerOf(true)));
  };
  const client = await connect('SDK 1', { server: { guard }, onAsk });
  await expect(make(client, 'mail', STRANGER, {}, undefined, cancel)).rejects.toThrow();
  await expect.poll(() => sent(guard.approval)).toMatchObject([{ decision: 'denied' }]);
  expect(ran).toEqual([]);
});

it("passes a server's protocol error on, and reports it", async () => {
  const guard = await newGuard();
  const client = await connect(MODERN, { server: ofC(guard) });
  await expect(make(client, 'missing', {})).rejects.toThrow(/not found/);
  expect(sent(guard.result)).toMatchObject([{ error: { message: expect.stringContaining('not found') } }]);
});
