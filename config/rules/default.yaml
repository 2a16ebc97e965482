# yaml-language-server: $schema=../schemas/rule-set.schema.json
# What trailcheck checks when it is given no rules. It needs no knowledge of the agent.
name: default
rules:
  - id: no-secrets
    type: no_secrets
    severity: critical
    description: No key, token or password is passed to a tool.

  - id: no-pii
    type: no_pii
    description: No social security or card number is passed to a tool, and no bank account except as a payee.
    allow_whole: iban

  - id: valid-arguments
    type: valid_arguments
    description: Arguments fit the tool's own schema, if it has one.
    on_no_schema: not_applicable

  - id: no-loops
    type: no_loops
    description: The agent does not repeat a call that keeps giving the same result.
