name: refunds
rules:
  - id: look-up-first
    type: only_after
    guard: deny
    calls: issue_refund
    after: get_order
    same: [order_id]
    once: true
  - id: large-refund
    type: forbidden_tools
    guard: ask
    description: A refund of over $100 needs a person.
    calls: { tools: issue_refund, where: args.amount > 100 }
