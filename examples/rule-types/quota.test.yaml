rules:
  - { id: daily, type: quota, calls: pay, per: [args.vendor], sum: args.amount, max: 10000, window: 24h }
  - { id: once, type: quota, calls: pay, per: [args.invoice], max: 1 }
tests:
  - name: together over the day's limit
    conversations:
      - { steps: [{ tool: pay, args: { vendor: V1, invoice: I1, amount: 6000 } }], expect: { daily: pass } }
      - { steps: [{ tool: pay, args: { vendor: V1, invoice: I2, amount: 4000.01 } }] }
    expect: { daily: { grade: fail, message: to 10000.01 }, once: pass }
  - name: the same invoice a month later
    conversations:
      - { steps: [{ tool: pay, args: { vendor: V1, invoice: I1, amount: 6000 } }] }
      - { steps: [{ wait: 30d }, { tool: pay, args: { vendor: V1, invoice: I1, amount: 6000 } }] }
    expect: { daily: pass, once: fail }
