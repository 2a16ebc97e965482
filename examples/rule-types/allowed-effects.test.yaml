rules:
  - { id: effects, type: allowed_effects, allow: ["update orders/*"] }
tests:
  - name: an order
    steps: [{ tool: refund, effects: [{ action: update, target: orders/7 }] }]
    expect: { effects: pass }
  - name: a user
    steps: [{ tool: refund, effects: [{ action: delete, target: users/1 }] }]
    expect: { effects: fail }
