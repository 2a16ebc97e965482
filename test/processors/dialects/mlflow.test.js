// These spans are as MLflow's autologging wrote them without that of the model's client, so they have no model calls.
import { expect, it } from 'vitest';
import { span } from '../../support/assembly.js';
import { callsOf, ofBare } from '../../support/dialects.js';

const logged = (type, name, inputs, outputs, placing) =>
  span(name, { 'mlflow.spanType': `"${type}"`, 'mlflow.spanInputs': inputs, 'mlflow.spanOutputs': outputs }, placing);

it("takes no class of smolagents for a tool's name, so that rules on the real name cannot pass", () => {
  const trajectory = ofBare(logged('TOOL', 'SimpleTool.__call__', { kwargs: { order: 4 } }, { _value: 'paid' }));
  expect(trajectory.gaps).toEqual(['unread_spans']);
});

it("reads CrewAI's call, and does not take its agent's state for the user's message", () => {
  const blocked = { result: 'Tool execution blocked by hook. Tool: refund' };
  const children = [logged('TOOL', 'refund', { tool_name: 'refund', tool_args: { order: 4 } }, blocked)];
  const state = { task: { description: 'Refund me' }, context: '', tools: [] };
  const trajectory = ofBare(logged('AGENT', 'support', state, '"No."', { children }));
  expect([callsOf(trajectory), trajectory.input]).toEqual([[['refund', 'denied', { order: 4 }]], null]);
});

it('leaves the result of any other tool inside its own key `result`', () => {
  expect(ofBare(logged('TOOL', 'add', { a: 1 }, { result: 2 })).steps[0].result.value).toEqual({ result: 2 });
});

it("keeps the name that an application gave its own method's span", () => {
  expect(callsOf(ofBare(logged('TOOL', 'Calculator.run', { a: 1 }, 2)))).toEqual([['Calculator.run', 'ok', { a: 1 }]]);
});
