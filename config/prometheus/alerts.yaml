# Alert rules for trailcheck. After a change: promtool test rules alerts.test.yaml
groups:
  - name: trailcheck-agents
    rules:
      # increase() needs an earlier sample, so the second half catches a finding that came before the first scrape.
      - alert: TrailcheckCriticalFinding
        expr: |
          sum by (ruleset, rule) (
            increase(trailcheck_findings_total{severity="critical", mode="active"}[5m]) > 0
            or (
              trailcheck_findings_total{severity="critical", mode="active"} > 0
              unless last_over_time(trailcheck_findings_total[1d] offset 5m)
            )
          )
        labels: { severity: critical }
        annotations:
          summary: "An agent broke {{ $labels.ruleset }}/{{ $labels.rule }} in the last 5 minutes"

      # Runs that a rule did not apply to are left out, or a rule about a rare tool could never reach the threshold.
      - alert: TrailcheckFailureRate
        expr: |
          sum by (service, ruleset, rule) (increase(trailcheck_verdicts_total{mode="active", grade="fail"}[30m]))
          / (
            sum by (service, ruleset, rule) (increase(trailcheck_verdicts_total{mode="active", grade=~"pass|fail"}[30m]))
            >= 20
          ) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} fails {{ $labels.ruleset }}/{{ $labels.rule }} in {{ $value | humanizePercentage }} of runs"

      - alert: TrailcheckTooManyInconclusive
        expr: |
          sum by (service, ruleset, rule) (increase(trailcheck_verdicts_total{mode="active", grade="inconclusive"}[30m]))
          / (
            sum by (service, ruleset, rule) (increase(trailcheck_verdicts_total{mode="active", grade!="not_applicable"}[30m]))
            >= 20
          ) > 0.2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.ruleset }}/{{ $labels.rule }} cannot judge {{ $value | humanizePercentage }} of the runs of {{ $labels.service }}"
          description: Spans are being lost or sampled, or content is not captured. Each verdict's reason says which.

      # The share of a tool's calls that fail must be 20 points above that of the day before, since some tools, such as a
      # test runner, often fail anyway. With no such day to go by, 20% is enough.
      - alert: TrailcheckToolErrors
        expr: |
          (sum by (service, tool) (increase(trailcheck_tool_calls_total{status="error"}[10m])) >= 5)
          / sum by (service, tool) (increase(trailcheck_tool_calls_total{status=~"ok|error"}[10m]))
          > 0.2
          unless
          sum by (service, tool) (increase(trailcheck_tool_calls_total{status="error"}[10m]))
          / sum by (service, tool) (increase(trailcheck_tool_calls_total{status=~"ok|error"}[10m]))
          <= 0.2 + (
            sum by (service, tool) (increase(trailcheck_tool_calls_total{status="error"}[1d] offset 30m))
            / (sum by (service, tool) (increase(trailcheck_tool_calls_total{status=~"ok|error"}[1d] offset 30m)) >= 20)
          )
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.tool }} fails in {{ $value | humanizePercentage }} of the calls from {{ $labels.service }}, far more than usual"

      - alert: TrailcheckBlindSpot
        expr: sum by (reason) (increase(trailcheck_blind_spots_total[30m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Rules have little or nothing to judge in some model traffic ({{ $labels.reason }})"
          description: Tool calls are not recorded, or not in a convention that trailcheck reads. The log names a trace.

  - name: trailcheck-health
    rules:
      - alert: TrailcheckDown
        expr: up{job="trailcheck"} == 0 or absent(up{job="trailcheck"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: trailcheck cannot be scraped, so agents may be running unwatched

      - alert: TrailcheckNoTraffic
        expr: sum by (job) (increase(trailcheck_accepted_total{signal="traces"}[15m])) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: trailcheck has received no span for half an hour

      - alert: TrailcheckRefusingData
        expr: increase(trailcheck_refused_requests_total{reason=~"backlog|disk_full|unavailable"}[2m]) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "trailcheck is turning spans away ({{ $labels.reason }}), and senders retry only for so long"

      - alert: TrailcheckGuardFailing
        expr: increase(trailcheck_guard_failures_total[2m]) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "The guard cannot answer ({{ $labels.reason }}), so agents' calls are refused, or go unchecked"

      - alert: TrailcheckExporterStuck
        expr: max without (queue) (trailcheck_exporter_oldest_seconds) > 300
        labels: { severity: critical }
        annotations:
          summary: "The exporter {{ $labels.exporter }} is {{ $value | humanizeDuration }} behind"
          description: Its queue is kept up to max_queue. The log says why delivery fails.

      - alert: TrailcheckDataDropped
        expr: increase(trailcheck_exporter_dropped_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "The exporter {{ $labels.exporter }} dropped data ({{ $labels.reason }})"

      - alert: TrailcheckDataSetAside
        expr: increase(trailcheck_set_aside_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: Some data broke grading, and was left ungraded

      - alert: TrailcheckStoreDamaged
        # Damage is mostly found during a start, before the first scrape, when there is no earlier sample to rise from.
        expr: trailcheck_damaged_requests_total > 0 unless trailcheck_damaged_requests_total == trailcheck_damaged_requests_total offset 10m
        labels: { severity: critical }
        annotations:
          summary: Stored requests were lost to damage on the disk

      - alert: TrailcheckOpenTracesCut
        expr: increase(trailcheck_cut_traces_total{reason="max_size"}[10m]) > 0 or increase(trailcheck_lost_requests_total[10m]) > 0
        labels: { severity: critical }
        annotations:
          summary: The store is too small for the runs that are open, so violations in them can go unreported

      - alert: TrailcheckRuleBroken
        expr: increase(trailcheck_rule_errors_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.ruleset }}/{{ $labels.rule }} keeps giving the grade error"

      - alert: TrailcheckReloadFailed
        expr: trailcheck_rules_reload_failed == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The rule files have a mistake, so the old rules still apply and a restart would fail
