// Rules that guard, and an agent that asks a guard.
import { GUARDED } from './guarded.js';

export const GUARDING = {
  name: 'shop',
  rules: [
    ...GUARDED.rules.filter(({ id }) => id !== 'daily'),
    { id: 'cap', type: 'forbidden_tools', guard: 'deny', calls: { tools: 'wire', where: 'args.amount > 100' } },
    { id: 'one-text', type: 'budget', guard: 'deny', calls: 'text', max_calls: 1, scope: 'trace' },
    { id: 'daily', type: 'quota', guard: 'deny', calls: 'pay', sum: 'args.amount', max: 100, window: '1h' },
  ],
};

let calls = 0;

/** Asks, reports `result` if the call may run, and gives the decision. */
export async function attempt(guard, conversation, tool, args = {}, { result = 'done', ...more } = {}) {
  const reference = { conversation, callId: `call-${calls++}` };
  const { decision } = await guard.check({ ...reference, tool, args, ...more });
  if (decision === 'allow') await guard.result({ ...reference, result });
  return decision;
}
