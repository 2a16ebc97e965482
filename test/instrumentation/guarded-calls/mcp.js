import { createMCPClient, ElicitationRequestSchema } from '@ai-sdk/mcp';
import * as client2 from '@modelcontextprotocol/client';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer as Server1 } from '@modelcontextprotocol/sdk/server/mcp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { createMcpHandler, McpServer as Server2 } from '@modelcontextprotocol/server';
import { context, ROOT_CONTEXT } from '@opentelemetry/api';
import { onTestFinished } from 'vitest';
import { inScope } from '../../../instrumentation/guard/scope.js';
import { traceMcpClient, traceMcpServer } from '../../../instrumentation/index.js';
import { eachTool, effects, inRun } from './office.js';

const INFO = { name: 'test', version: '1' };
const ENDPOINT = 'http://127.0.0.1/mcp';

/** Stands in for the network: the server gets none of the caller's context. */
const apart = (fn) => inScope(undefined, () => context.with(ROOT_CONTEXT, fn));

function serverOf(Server, options, register) {
  const server = new Server(INFO);
  eachTool((name, inputSchema, fn) =>
    server.registerTool(name, { inputSchema }, async (args) => ({
      content: [{ type: 'text', text: JSON.stringify(await fn(args)) }],
    })),
  );
  register?.(server);
  return options ? traceMcpServer(server, options) : server;
}

async function linked(Transport, server) {
  const [near, far] = Transport.createLinkedPair();
  const send = near.send.bind(near);
  near.send = (...parameters) => apart(() => send(...parameters));
  await server.connect(far);
  return near;
}

function fetchFrom(options, register) {
  const handler = createMcpHandler(() => serverOf(Server2, options, register));
  onTestFinished(() => handler.close());
  return (url, init) => apart(() => handler.fetch(new Request(url, init)));
}

const capabilitiesFor = (onAsk) => (onAsk ? { elicitation: { form: {} } } : {});

async function connect2(transport, onAsk, more) {
  const client = new client2.Client(INFO, { capabilities: capabilitiesFor(onAsk), ...more });
  if (onAsk) client.setRequestHandler('elicitation/create', onAsk);
  await client.connect(transport);
  return client;
}

/** Each connects a client to a server that has `options`. `onAsk` is the user, if there is one. */
export const PAIRS = {
  async 'SDK 1'(options, onAsk) {
    const client = new Client1(INFO, { capabilities: capabilitiesFor(onAsk) });
    if (onAsk) client.setRequestHandler(ElicitRequestSchema, onAsk);
    await client.connect(await linked(InMemoryTransport, serverOf(Server1, options)));
    return client;
  },
  'SDK 2 on the older protocol': async (options, onAsk, register) =>
    connect2(await linked(client2.InMemoryTransport, serverOf(Server2, options, register)), onAsk),
  'SDK 2 on 2026-07-28'(options, onAsk, register) {
    const transport = new client2.StreamableHTTPClientTransport(new URL(ENDPOINT), {
      fetch: fetchFrom(options, register),
    });
    return connect2(transport, onAsk, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
  },
  async "the AI SDK's client"(options, onAsk) {
    const transport = { type: 'http', url: ENDPOINT, fetch: fetchFrom(options) };
    const client = await createMCPClient({ transport, capabilities: capabilitiesFor(onAsk) });
    if (onAsk) client.onElicitationRequest(ElicitationRequestSchema, onAsk);
    return client;
  },
};

export async function connect(pair, { server, client, onAsk, register }) {
  const connected = traceMcpClient(await PAIRS[pair](server, onAsk, register), client);
  onTestFinished(() => connected.close());
  return connected;
}

export const answerOf = (approve) => (approve ? { action: 'accept', content: { approve } } : { action: 'decline' });

/** `end` is the one that has the guard. */
export const mcp = (pair, end) => async (guard) => {
  const user = { pauses: 0, isYes: false };
  const onAsk = () => ++user.pauses && answerOf(user.isYes);
  const client = await connect(pair, { [end]: { guard, effects, conversation: () => 'c' }, onAsk });
  await client.listTools();
  return async (input, turns, isYes) => {
    Object.assign(user, { pauses: 0, isYes });
    const shown = {};
    const make = async ({ id, name, args }) => {
      shown[id] = (await client.callTool({ name, arguments: args })).content[0].text;
    };
    await inRun(
      async () => {
        for (const turn of turns) await Promise.all(turn.map(make));
      },
      { input },
    );
    return { shown, pauses: user.pauses };
  };
};
