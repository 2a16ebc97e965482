rules:
  - { id: price, type: output, contains: ["$5.99"], not_contains: [I issued a refund] }
tests:
  - { name: the price, steps: [lookup], output: Shipping is $5.99., expect: { price: pass } }
  - { name: another price, steps: [lookup], output: Shipping is $5.995., expect: { price: fail } }
