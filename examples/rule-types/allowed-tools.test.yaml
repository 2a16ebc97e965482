rules:
  - { id: read-only, type: allowed_tools, tools: ["get_*", search] }
tests:
  - { name: reads, steps: [search, get_order], expect: { read-only: pass } }
  - { name: a write, steps: [get_order, cancel_order], expect: { read-only: { grade: fail, at: [1] } } }
