rules:
  - id: path
    type: match
    expected: [lookup_order, { tool: issue_refund, args: { amount: 42 } }]
tests:
  - name: a detour is allowed
    steps: [lookup_order, read_policy, { tool: issue_refund, args: { amount: 42.0 } }]
    expect: { path: pass }
  - name: the wrong amount
    steps: [lookup_order, { tool: issue_refund, args: { amount: 45 } }]
    expect: { path: { grade: fail, at: [1] } }
