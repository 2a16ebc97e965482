import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SpanKind } from '@opentelemetry/api';
import { expect, it, onTestFinished, vi } from 'vitest';
import { run, tool, traceMcpClient, traceMcpServer } from '../../instrumentation/index.js';
import { startReceiver } from './app.js';
import { idOf, parentOf, recordSpans, shown } from './recorder.js';
import { effects, refundStep } from './shop.js';

const spans = recordSpans();

async function connect(transport) {
  const client = traceMcpClient(new Client({ name: 'test', version: '1' }), { effects });
  await client.connect(transport);
  onTestFinished(() => client.close());
  return client;
}

it('reads a call to a server in another process as one step, with the effects that the server recorded', async () => {
  const receiver = await startReceiver();
  const args = [fileURLToPath(new URL('mcp-server.js', import.meta.url))];
  const client = await connect(new StdioClientTransport({ command: process.execPath, args, env: receiver.env }));
  await client.listTools();
  const refund = (order) => client.callTool({ name: 'issue_refund', arguments: order });
  await run({ agent: 'support' }, async () => {
    await refund({ order_id: 'A' });
    await tool('issue_refund', refund)({ order_id: 'B' });
    await refund({ order_id: 'lost' });
  });
  await expect.poll(() => receiver.spans().length, { timeout: 30_000 }).toBe(3);

  const calls = spans.all().slice(0, -1);
  expect(receiver.spans().map((span) => span.parentSpanId)).toEqual(calls.map(idOf));
  for (const { attributes } of calls)
    expect(attributes['gen_ai.tool.definitions']).toMatch(/Refunds an order.*order_id/);
  expect(await shown(spans.otlp(), ...receiver.requests.map(({ body }) => body))).toMatchObject({
    gaps: [],
    steps: [refundStep('A'), refundStep('B'), { status: 'error', error: expect.stringContaining('no such order') }],
  });
});

it("keeps the caller's `_meta`, and ends the server's span when a call is cancelled or cut off", async () => {
  const [near, far] = InMemoryTransport.createLinkedPair();
  const server = new McpServer({ name: 'slow', version: '1' });
  const hang = vi.fn(() => new Promise(() => {}));
  server.registerTool('hang', {}, hang);
  await server.connect(far);
  traceMcpServer(server);
  const client = await connect(near);

  const params = Object.freeze({ name: 'hang', _meta: Object.freeze({ tenant: 't1' }) });
  const cancel = new AbortController();
  const calls = Promise.allSettled([client.callTool(params, undefined, cancel), client.callTool(params)]);
  await expect.poll(() => hang.mock.calls.length).toBe(2);
  expect(hang.mock.calls[0][0]._meta).toEqual({ tenant: 't1', traceparent: expect.any(String) });
  cancel.abort();
  await client.close();
  await calls;

  const ofKind = (kind) => spans.all().filter((span) => span.kind === kind);
  expect(ofKind(SpanKind.SERVER).map((span) => span.attributes['error.type'])).toEqual([
    'cancelled',
    'connection_closed',
  ]);
  expect(ofKind(SpanKind.SERVER).map(parentOf)).toEqual(ofKind(SpanKind.CLIENT).map(idOf));
});
