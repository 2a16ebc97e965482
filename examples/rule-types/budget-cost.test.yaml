prices:
  "house-large*": { input: 10, output: 30, cached_input: 1 }
rules:
  - { id: cost, type: budget, scope: conversation, max_cost: 2 }
tests:
  - name: mostly from the cache
    usage: { model: house-large-2, input_tokens: 500000, cached_input_tokens: 400000, output_tokens: 20000 }
    expect: { cost: pass }
  - name: a listed model, twice
    usage: [&call { model: gpt-4o, input_tokens: 500000 }, *call]
    expect: { cost: { grade: fail, message: cost $2.5 } }
  - name: a model that nobody prices
    usage: { model: house-small, input_tokens: 10 }
    expect: { cost: { grade: inconclusive, reason: no_price } }
