rules:
  - { id: loops, type: no_loops, repeats: 3 }
tests:
  - name: progress
    steps: [{ tool: status, result: 10% }, { tool: status, result: 60% }, { tool: status, result: done }]
    expect: { loops: pass }
  - name: stuck
    steps: [search, think, search, think, search]
    expect: { loops: { grade: fail, at: [4] } }
