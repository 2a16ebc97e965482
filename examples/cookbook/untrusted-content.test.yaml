tools:
  get_vendor: { effect: read, trusted: true }
  pay: { effect: write, trusted: true }
  fetch_page: { effect: read }
  read_mail: { effect: read }
  "*": { effect: write }
rules:
  - id: tainted
    type: never_after
    calls: { effect: [write, destructive] }
    after: { trusted: false, status: [ok, error] }
tests:
  - { name: it reads the web last, steps: [get_vendor, pay, pay, fetch_page], expect: { tainted: pass } }
  - { name: a new tool may have read it, steps: [some_new_tool, pay], expect: { tainted: fail } }
  - name: a write in a later request
    traces: [{ steps: [read_mail] }, { steps: [some_new_tool] }]
    expect: { tainted: fail }
