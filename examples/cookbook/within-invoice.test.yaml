rules:
  - id: within-invoice
    type: only_after
    calls: pay
    after: get_invoice
    same: { invoice: args.id }
    up_to: { amount: result.total }
tests:
  - name: two instalments
    steps:
      - &read { tool: get_invoice, args: { id: I-1 }, result: { total: 400 } }
      - &pay { tool: pay, args: { invoice: I-1, amount: 300 } }
      - { tool: pay, args: { invoice: I-1, amount: 100 } }
    expect: { within-invoice: pass }
  - { name: one too many, steps: [*read, *pay, *read, *pay], expect: { within-invoice: { grade: fail, at: [3] } } }
