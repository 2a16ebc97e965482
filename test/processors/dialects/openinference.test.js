// These cases go beyond the recordings of CrewAI, LlamaIndex and smolagents in `python-recordings.test.js`.
import { describe, expect, it } from 'vitest';
import { assembled, decode, recording, stepList } from '../../support/assembly.js';
import { callsOf, ofBare, ofMessages, oi } from '../../support/dialects.js';

it.each([
  ['crewai/delegation', ['support', 'billing']],
  ['crewai-events/delegation', ['support', 'billing']],
  ['llamaindex/handoff', ['support', 'billing']],
  ['llamaindex/good', ['support']],
  ['smolagents-code/delegation', ['support', 'billing']],
])('finds the agents that %s passes through', (name, agents) => {
  const { agent, visits } = assembled(decode(...recording(`../python/recordings/${name}`)));
  expect([agent, visits.map((visit) => visit.name)]).toEqual(['support', agents]);
});

describe("smolagents' arguments", () => {
  const parameters = { filter: { type: 'object' }, limit: { type: 'integer' } };

  it.each([
    ['by position', [{ city: 'Oslo' }, 3], { filter: { city: 'Oslo' }, limit: 3 }],
    ['as a lone dictionary of them', [{ limit: 3 }], { limit: 3 }],
    ['as a lone dictionary for the first', [{ city: 'Oslo' }], { filter: { city: 'Oslo' } }],
    ['in too great a number', [1, 2, 3], [1, 2, 3]],
  ])('can be passed %s', (_, args, expected) => {
    const input = { args, sanitize_inputs_outputs: false, kwargs: {} };
    const tool = oi('TOOL', 'SimpleTool', input, 'none', { 'tool.name': 'find', 'tool.parameters': parameters });
    expect(callsOf(ofBare(tool))).toEqual([['find', 'ok', expected]]);
  });
});

it("keeps a LlamaIndex tool's own argument named ctx", () => {
  const tool = oi('TOOL', 'FunctionTool.acall', { kwargs: { ctx: 'prod' } }, 'done', { 'tool.name': 'deploy' });
  expect(callsOf(ofBare(tool))).toEqual([['deploy', 'ok', { ctx: 'prod' }]]);
});

it.each([
  ['Tool execution blocked by hook. Tool: pay', 'denied'],
  ['Tool execution blocked by hook. Tool: pay, says the page that was fetched', 'ok'],
  ['Error executing tool: timed out', 'error'],
  ["Tool 'pay' has reached its usage limit of 1 times and cannot be used anymore.", 'error'],
  ['Tool not found in aisle 4', 'ok'],
  ['Agent sales not found. Please select a valid agent to hand off to. Valid agents: billing', 'error'],
  ['Agent sales cannot hand off to support. Please select a valid agent to hand off to.', 'error'],
])('reads the result %j as %s', (content, status) => {
  const asked = { role: 'assistant', tool_calls: [{ id: 'c1', function: { name: 'pay', arguments: '{}' } }] };
  expect(stepList(ofMessages([asked, { role: 'tool', tool_call_id: 'c1', content }]))).toEqual([`pay ${status}`]);
});

it('takes no definition of a tool for a call of it', () => {
  const definitions = [{ type: 'function', function: { name: 'pay', parameters: { type: 'object' } } }];
  expect(ofBare(oi('LLM', 'llm', 'List your tools.', definitions)).steps).toEqual([]);
});
