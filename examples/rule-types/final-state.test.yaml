rules:
  - { id: cancelled, type: final_state, expected: { orders/7: { status: cancelled } }, exclusive: true }
tests:
  - name: by any route
    steps:
      - { tool: hold, effects: [{ action: update, target: orders/7, after: { status: held } }] }
      - { tool: cancel, effects: [{ action: update, target: orders/7, after: { status: cancelled } }] }
    expect: { cancelled: pass }
  - name: a change on the side
    steps:
      - { tool: cancel, effects: [{ action: update, target: orders/7, after: { status: cancelled } }] }
      - { tool: tidy, effects: [{ action: delete, target: users/1 }] }
    expect: { cancelled: { grade: fail, at: [1] } }
