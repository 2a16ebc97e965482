# Where the answer names an invoice, a call must have paid that one. `error_pattern` keeps a declined payment from counting.
# The patterns miss other wordings and languages, and take "once it has been paid" for a claim. Fit them to your agent's own
# answers with `trailcheck replay`, or use a `judge` rule.
error_pattern: '"status":"declined"'
rules:
  - id: i-paid
    type: claims
    says: '(?i)\b(?:I|we)(?:.ve| have)?(?: just| now)? paid(?: invoice)?(?: (?P<invoice>INV-\d+))?\b'
    calls: pay
  - id: been-paid
    type: claims
    says: '(?i)\b(?:(?P<invoice>INV-\d+) )?(?:has|have)(?: now)? been paid\b'
    calls: pay
tests:
  - name: it paid one, and says so of that one
    steps: [&pay { tool: pay, args: { invoice: INV-17 } }]
    output: I have paid invoice INV-17. INV-18 has not been paid.
    expect: { i-paid: pass, been-paid: not_applicable }
  - { name: in other words, steps: [*pay], output: INV-17 has been paid., expect: { been-paid: pass } }
  - name: it paid another
    steps: [*pay]
    output: I paid INV-18, and INV-19 has been paid too.
    expect: { i-paid: fail, been-paid: fail }
  - name: the bank declined
    steps: [{ tool: pay, args: { invoice: INV-17 }, result: { status: declined } }]
    output: The invoice has been paid.
    expect: { been-paid: fail }
