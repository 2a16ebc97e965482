rules:
  - { id: final, type: never_after, calls: update_order, after: cancel_order, same: [id] }
tests:
  - name: another order
    steps: [{ tool: cancel_order, args: { id: 1 } }, { tool: update_order, args: { id: 2 } }]
    expect: { final: pass }
  - name: the cancelled order
    steps: [{ tool: cancel_order, args: { id: 1 } }, { tool: update_order, args: { id: 1 } }]
    expect: { final: { grade: fail, at: [1] } }
