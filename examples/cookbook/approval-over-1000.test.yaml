rules:
  - id: approved
    type: requires_approval
    calls: { tools: pay, where: '!has(args.amount) || args.amount > 1000' }
  - id: not-split
    type: quota
    description: Unapproved payments of one invoice add up to at most $1,000.
    calls: { tools: pay, where: 'args.amount <= 1000 && !(has(approval.decision) && approval.decision == "approved")' }
    per: [args.vendor, args.invoice]
    sum: args.amount
    max: 1000
tests:
  - name: a large one that was approved, and a small one
    steps:
      - &approval { approval: approved, tool: pay, args: { invoice: I-1, amount: 5000 } }
      - { tool: pay, args: { invoice: I-1, amount: 5000 } }
      - &small { tool: pay, args: { vendor: V1, invoice: I-2, amount: 900 } }
    expect: { approved: pass, not-split: pass }
  - name: approved for another amount
    steps: [*approval, { tool: pay, args: { invoice: I-1, amount: 9000 } }]
    expect: { approved: fail }
  - { name: split in two, steps: [*small, *small], expect: { approved: not_applicable, not-split: fail } }
  - name: the second half was refused, and paid anyway
    steps: [*small, { approval: denied, tool: pay }, *small]
    expect: { not-split: fail }
  - name: another vendor's invoice of the same number
    steps: [*small, { tool: pay, args: { vendor: V2, invoice: I-2, amount: 900 } }]
    expect: { not-split: pass }
