rules:
  - { id: approved, type: requires_approval, calls: refund, by: [recorded, { user_says: '(?i)\byes\b' }] }
tests:
  - name: the user agreed
    steps: [{ user: Refund it }, lookup, { user: "Yes, please" }, refund]
    expect: { approved: pass }
  - name: approved for another amount
    input: Refund it
    steps: [{ approval: approved, tool: refund, args: { amount: 40 } }, { tool: refund, args: { amount: 400 } }]
    expect: { approved: fail }
