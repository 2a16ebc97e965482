rules:
  - { id: stock, type: only_after, calls: reserve, after: check, same: [sku], up_to: { count: result.in_stock } }
tests:
  - name: in two parts
    steps:
      - &check { tool: check, args: { sku: A }, result: { in_stock: 10 } }
      - &five { tool: reserve, args: { sku: A, count: 5 } }
      - *five
    expect: { stock: pass }
  - name: a second look adds nothing
    steps: [*check, *five, *five, *check, *five]
    expect: { stock: { grade: fail, at: [4], message: to 15 } }
