// Many libraries give `{ data, error }`, with a null error on success. An app passes that on as it is.
import { expect, test } from 'vitest';
import { createGuard } from '../../../src/guard/index.js';
import { GUARDED } from '../../support/guarded.js';
import { openShop } from '../../support/shop.js';

const GUARDS = {
  'in process': () => createGuard({ rules: GUARDED }),
  'of a service': async () => createGuard({ url: (await openShop({ rules: GUARDED })).service.url }),
};

test.each(Object.keys(GUARDS))('the guard %s takes a null error for a success', async (kind) => {
  const guard = await GUARDS[kind]();
  const pay = (callId) => guard.check({ conversation: 'c', callId, tool: 'pay', args: { vendor: 'acme', amount: 60 } });
  expect((await pay('first')).decision).toBe('allow');
  await guard.result({ conversation: 'c', callId: 'first', result: { paid: true }, error: null });
  expect(await pay('second')).toMatchObject({ decision: 'deny', findings: [{ rule: 'daily' }] });
});
