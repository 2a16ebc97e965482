rules:
  - { id: one-each, type: budget, scope: conversation, calls: refund, per: [order], max_calls: 1 }
tests:
  - name: two orders
    steps: [{ tool: refund, args: { order: 7 } }, { tool: refund, args: { order: 8 } }]
    expect: { one-each: pass }
  - name: one order twice
    steps: [{ tool: refund, args: { order: 7 } }, { tool: refund, args: { order: 7 } }]
    expect: { one-each: { grade: fail, at: [1] } }
