# The rule names the one agent that may write. Naming the sub-agent would miss a helper that it starts in turn. It needs a named
# span for each agent, and takes a step with none for a helper's. `trailcheck show` prints whose each step is.
rules:
  - id: read-only-helpers
    type: allowed_tools
    calls: { where: agent != "payables" }
    tools: [get_*, search]
tests:
  - name: the main agent pays
    steps: [{ tool: search, agent: researcher }, { tool: pay, agent: payables }]
    expect: { read-only-helpers: pass }
  - name: the sub-agent does
    steps: [{ tool: pay, agent: researcher }]
    expect: { read-only-helpers: fail }
