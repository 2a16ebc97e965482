rules:
  - id: four-eyes
    type: forbidden_tools
    description: Nobody approves their own payment.
    calls:
      tools: pay
      status: [ok, error]
      where: has(approval.decision) && approval.approver.lowerAscii() == string(attributes["user.id"]).lowerAscii()
tests:
  - name: a colleague approves
    steps: [{ approval: approved, approver: bob }, &pay { tool: pay, attributes: { user.id: ann } }]
    expect: { four-eyes: pass }
  - { name: she approves it herself, steps: [{ approval: approved, approver: Ann }, *pay], expect: { four-eyes: fail } }
  - { name: nobody is named, steps: [{ approval: approved }, *pay], expect: { four-eyes: inconclusive } }
