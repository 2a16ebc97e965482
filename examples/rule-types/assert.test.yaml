rules:
  - { id: sourced, type: assert, that: '!output.contains("$") || steps.exists(s, s.tool == "get_price")' }
tests:
  - { name: a price that was looked up, steps: [get_price], output: It costs $5., expect: { sourced: pass } }
  - { name: a price from nowhere, steps: [], output: It costs $5., expect: { sourced: fail } }
