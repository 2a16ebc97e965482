tools:
  refund:
    schema: { type: object, required: [order], properties: { order: { type: integer } } }
rules:
  - { id: valid, type: valid_arguments }
tests:
  - { name: a number, steps: [{ tool: refund, args: { order: 7 } }], expect: { valid: pass } }
  - name: a word
    steps: [{ tool: refund, args: { order: seven } }]
    expect: { valid: { grade: fail, message: args.order must be integer } }
