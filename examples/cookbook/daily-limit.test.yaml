rules:
  - { id: daily, type: quota, calls: pay, per: [args.vendor], sum: args.amount, max: 10000, window: 24h }
tests:
  - name: a day apart
    conversations:
      - steps: [&pay { tool: pay, args: { vendor: V1, amount: 6000 } }]
      - steps: [{ wait: 24h }, *pay]
    expect: { daily: pass }
  - name: an hour less
    conversations: [{ steps: [*pay] }, { steps: [{ wait: 23h }, *pay] }]
    expect: { daily: fail }
