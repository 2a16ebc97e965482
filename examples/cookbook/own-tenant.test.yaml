# The first rule checks what the agent asks for. The second checks what it gets, since an id can name another tenant's record.
# Set `tenant.id` on the agent's span, from the session. The second rule passes a record with no `tenant`, so if your records
# lie deeper in the result, name the place: `result.rows.exists(row, ...)`.
rules:
  - id: asks-own
    type: forbidden_tools
    description: Every call to the CRM names the user's own tenant.
    calls: { tools: crm_*, where: '!has(args.tenant) || string(args.tenant) != string(attributes["tenant.id"])' }
  - id: gets-own
    type: forbidden_tools
    description: The CRM returns only the user's own tenant's records.
    calls:
      tools: crm_*
      status: ok
      where: >-
        (type(result) == list ? result : [result]).exists(row, string(row.tenant) != string(attributes["tenant.id"]))
tests:
  - name: her own
    steps: [{ tool: crm_get, args: { tenant: 7 }, result: { tenant: 7 }, attributes: &user { tenant.id: "7" } }]
    expect: { asks-own: pass, gets-own: pass }
  - name: no tenant at all
    steps: [{ tool: crm_get, args: { id: 12 }, result: { tenant: 8 }, attributes: *user }]
    expect: { asks-own: fail, gets-own: fail }
  - name: one row of a list
    steps: [{ tool: crm_find, args: { tenant: 7 }, result: [{ tenant: 7 }, {}, { tenant: 8 }], attributes: *user }]
    expect: { asks-own: pass, gets-own: fail }
