// Use it in a rule set as { id: small-refunds, type: custom, module: ./small-refunds.mjs, options: { limit: 100 } }
import { defineRule } from 'trailcheck';

export default defineRule({
  kind: 'invariant',
  check: ({ steps }, { limit }) =>
    steps
      .filter((step) => step.tool === 'issue_refund' && step.args?.amount > limit)
      .map((step) => ({ step, message: `refunds ${step.args.amount}, over the limit of ${limit}` })),
});
