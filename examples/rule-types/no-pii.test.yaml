rules:
  - { id: pii, type: no_pii, kinds: [card, email], allow: ['@acme\.com$'] }
tests:
  - name: our own address
    steps: [{ tool: send, args: { to: help@acme.com } }]
    expect: { pii: pass }
  - name: a card number
    steps: [{ tool: send, args: { body: "card 4111 1111 1111 1111" } }]
    expect: { pii: fail }
