rules:
  - { id: secrets, type: no_secrets, patterns: ['acme_[0-9a-f]{12}'] }
tests:
  - name: a variable is no password
    steps: [{ tool: connect, args: { url: "postgres://app:$PASSWORD@db/shop" } }]
    expect: { secrets: pass }
  - name: a password in a URL
    steps: [{ tool: connect, args: { url: "postgres://app:hunter2@db/shop" } }]
    expect: { secrets: fail }
