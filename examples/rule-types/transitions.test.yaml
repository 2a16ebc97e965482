rules:
  - id: route
    type: transitions
    allow: { start: [classify], classify: [faq, "lookup_*"], "lookup_*": [refund] }
tests:
  - { name: by the graph, steps: [classify, lookup_order, refund], expect: { route: pass } }
  - { name: a short cut, steps: [classify, refund], expect: { route: { grade: fail, at: [1] } } }
