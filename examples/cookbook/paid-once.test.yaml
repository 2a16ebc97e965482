rules:
  - id: paid-once
    type: quota
    description: No invoice is paid twice.
    calls: pay
    per: [args.vendor, 'string(args.invoice).upperAscii().replaceMatches(r"[^\pL\pN]", "")']
    max: 1
tests:
  - name: a retry after a failure
    steps:
      - { tool: pay, args: &invoice { vendor: V1, invoice: INV-17 }, error: declined }
      - { tool: pay, args: *invoice }
    expect: { paid-once: pass }
  - name: again next month
    conversations:
      - steps: [{ tool: pay, args: *invoice }]
      - steps: [{ wait: 30d }, { tool: pay, args: { vendor: V1, invoice: inv 17 } }]
    expect: { paid-once: fail }
  - name: as a number, and then as text
    steps: [{ tool: pay, args: { vendor: 4, invoice: 17 } }, { tool: pay, args: { vendor: "4", invoice: "17" } }]
    expect: { paid-once: fail }
  - name: two invoices in another alphabet
    steps: [{ tool: pay, args: { vendor: V1, invoice: АБ-1 } }, { tool: pay, args: { vendor: V1, invoice: ВГ-1 } }]
    expect: { paid-once: pass }
