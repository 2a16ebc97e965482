import { expect, it } from 'vitest';
import { span } from '../../support/assembly.js';
import { callsOf, ofBare } from '../../support/dialects.js';
import { call, turn } from '../../support/spans.js';

const observed = (name, input, output, more, placing) =>
  span(
    name,
    {
      'langfuse.observation.type': 'span',
      'langfuse.observation.input': input,
      'langfuse.observation.output': output,
      ...more,
    },
    placing,
  );
const FAILED = { 'langfuse.observation.level': 'ERROR', 'langfuse.observation.status_message': 'declined' };
const asks = (...orders) => turn(orders.map((order) => call('refund', { order }, { id: `c${order}` })));

it('gives a failure to the request with its arguments', () => {
  const trajectory = ofBare(
    asks(1, 2),
    observed('refund', { order: 2 }, undefined, FAILED),
    observed('refund', { order: 1 }, 'paid'),
  );
  expect(trajectory.steps).toMatchObject([
    { callId: 'c1', status: 'ok', result: { value: 'paid' } },
    { callId: 'c2', status: 'error', errorText: 'declined' },
  ]);
});

it('reads large arguments whole', () => {
  const args = { order: 1, note: 'x'.repeat(5000) };
  expect(callsOf(ofBare(asks(1), observed('refund', args, 'paid')))).toEqual([['refund', 'ok', args]]);
});

it('makes no call of a function that the model did not ask for', () => {
  expect(callsOf(ofBare(asks(1), observed('validate', { order: 1 }, 'fine')))).toEqual([
    ['refund', 'pending', { order: 1 }],
  ]);
});

it("makes no call of an agent's function that has the name of its tool", () => {
  const trajectory = ofBare(observed('refund', 'Refund me', 'Done.', {}, { children: [asks(1)] }));
  expect(callsOf(trajectory)).toEqual([['refund', 'pending', { order: 1 }]]);
});

it('makes no second call of a function around a tool span', () => {
  const children = [call('refund', { order: 1 }, { id: 'c1' })];
  const trajectory = ofBare(asks(1), observed('refund', { state: {} }, undefined, FAILED, { children }));
  expect(callsOf(trajectory)).toEqual([['refund', 'ok', { order: 1 }]]);
});
