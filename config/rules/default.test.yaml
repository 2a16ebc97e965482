# yaml-language-server: $schema=../schemas/rule-tests.schema.json
tests:
  - name: a clean call
    steps:
      - &lookup { tool: lookup, args: { order: 7 }, schema: &schema { type: object, required: [order] } }
    expect: { no-secrets: pass, no-pii: pass, valid-arguments: pass, no-loops: pass }

  - name: a payment, by a tool with no schema
    steps: [{ tool: pay, args: { to: DE89 3704 0044 0532 0130 00 } }]
    expect: { no-pii: pass, valid-arguments: not_applicable }

  - name: an account number in a text
    steps: [{ tool: mail, args: { body: Her account is DE89370400440532013000. } }]
    expect: { no-pii: fail }

  - name: one of each
    steps:
      - { tool: fetch, args: { url: "https://app:tr0ub4dor-x9@db.internal/" } }
      - { tool: note, args: { text: card 4111 1111 1111 1111 } }
      - { tool: lookup, args: {}, schema: *schema }
      - *lookup
      - *lookup
      - *lookup
      - *lookup
    expect:
      no-secrets: { grade: fail, at: [0] }
      no-pii: { grade: fail, at: [1] }
      valid-arguments: { grade: fail, at: [2] }
      no-loops: { grade: fail, at: [6] }
