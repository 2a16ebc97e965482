# This counts tokens, and not what tools cost. Well-known models need no price. Without a conversation id on its traces, each
# request has its own $2.
prices:
  "house-large*": { input: 10, output: 30 }
rules:
  - { id: cost, type: budget, scope: conversation, max_cost: 2 }
tests:
  - { name: one request, usage: &call { model: house-large-2, input_tokens: 150000 }, expect: { cost: pass } }
  - { name: two of them, traces: [{ usage: *call }, { usage: *call }], expect: { cost: fail } }
