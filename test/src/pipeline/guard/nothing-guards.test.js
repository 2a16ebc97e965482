import { expect, test } from 'vitest';
import { guardOver } from '../../../support/guarded.js';
import { openShop } from '../../../support/shop.js';

test.each([
  [undefined, 1],
  ['deny', 0],
])('with `guard: %s`, two checks make the service warn %i times that it allows every call', async (guard, times) => {
  const { service } = await openShop({
    rules: { rules: [{ id: 'no', type: 'forbidden_tools', calls: 'drop', guard }] },
  });
  for (const callId of ['a', 'b'])
    await guardOver(service).check({ conversation: 'c', callId, tool: 'read', args: {} });
  expect(service.logged.filter(({ msg }) => msg.includes('allows every call'))).toHaveLength(times);
});
