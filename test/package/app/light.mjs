import { run, tool } from 'trailcheck-instrumentation';
import { createGuard } from 'trailcheck-instrumentation/guard';

const guard = await createGuard({ url: process.argv[2] });
const pay = tool('pay', async ({ amount }) => ({ paid: amount }), { guard });

const results = await run({ agent: 'payables', conversation: 'c1' }, async () => [
  await pay({ amount: 1 }),
  await pay({ amount: 500 }),
]);
console.log(JSON.stringify(results));
