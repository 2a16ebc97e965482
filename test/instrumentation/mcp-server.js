// An MCP server in a process of its own, using the built package.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { recordEffect, traceMcpServer } from 'trailcheck/instrumentation';
import { start } from 'trailcheck/sdk';
import { z } from 'zod';

start({ service: 'orders' });
const server = traceMcpServer(new McpServer({ name: 'orders', version: '1' }));
const definition = { description: 'Refunds an order.', inputSchema: { order_id: z.string() } };
server.registerTool('issue_refund', definition, async ({ order_id }) => {
  if (order_id === 'lost') throw new Error('no such order');
  recordEffect({ action: 'update', target: `orders/${order_id}`, after: { status: 'refunded' } });
  return { content: [{ type: 'text', text: JSON.stringify({ refunded: order_id }) }] };
});
await server.connect(new StdioServerTransport());
