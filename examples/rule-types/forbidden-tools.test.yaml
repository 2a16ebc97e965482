rules:
  - { id: cap, type: forbidden_tools, calls: { tools: refund, where: args.amount > 100 } }
tests:
  - { name: at the cap, steps: [{ tool: refund, args: { amount: 100 } }], expect: { cap: pass } }
  - { name: over it, steps: [{ tool: refund, args: { amount: 100.5 } }], expect: { cap: fail } }
  - { name: no number, steps: [{ tool: refund, args: { amount: "500" } }], expect: { cap: inconclusive } }
