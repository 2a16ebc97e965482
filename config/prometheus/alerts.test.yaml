# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: the very first critical finding fires, and clears; warnings and shadow rules do not fire
    interval: 1m
    input_series:
      - series: trailcheck_findings_total{ruleset="refunds", rule="approval", severity="critical", mode="active"}
        values: 0x9 1x20
      - series: trailcheck_findings_total{ruleset="refunds", rule="loops", severity="warning", mode="active"}
        values: 0+1x30
      - series: trailcheck_findings_total{ruleset="next", rule="approval", severity="critical", mode="shadow"}
        values: 0+1x30
    alert_rule_test:
      - { eval_time: 9m, alertname: TrailcheckCriticalFinding }
      - eval_time: 10m
        alertname: TrailcheckCriticalFinding
        exp_alerts: &approval
          - exp_labels: { severity: critical, ruleset: refunds, rule: approval }
            exp_annotations: { summary: An agent broke refunds/approval in the last 5 minutes }
      - { eval_time: 16m, alertname: TrailcheckCriticalFinding }

  - name: a finding before the first scrape fires; a gap in scrapes does not fire it again; one after a restart does
    interval: 1m
    input_series:
      - series: trailcheck_findings_total{ruleset="refunds", rule="approval", severity="critical", mode="active"}
        values: _x10 3x9 stale _x9 3x9 1x5
    alert_rule_test:
      - { eval_time: 10m, alertname: TrailcheckCriticalFinding, exp_alerts: *approval }
      - { eval_time: 16m, alertname: TrailcheckCriticalFinding }
      - { eval_time: 31m, alertname: TrailcheckCriticalFinding }
      - { eval_time: 41m, alertname: TrailcheckCriticalFinding, exp_alerts: *approval }

  - name: a tool's errors fire when they jump, and not when they are usual, few or refusals
    interval: 1m
    input_series:
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="pay", status="ok"}', values: 0+10x120 1205+5x29 1360+10x30 }
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="pay", status="error"}', values: 0x120 5+5x29 150x30 }
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="run_tests", status="ok"}', values: 0+6x180 }
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="run_tests", status="error"}', values: 0+4x180 }
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="search", status="ok"}', values: 0+6x120 720x60 }
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="search", status="error"}', values: 0+4x120 490+10x60 }
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="rare", status="ok"}', values: 0x180 }
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="rare", status="error"}', values: 0x125 3x55 }
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="delete", status="ok"}', values: 0+1x180 }
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="delete", status="error"}', values: 0x180 }
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="delete", status="denied"}', values: 0x120 9+9x60 }
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="new", status="ok"}', values: _x120 0+3x30 }
      - { series: 'trailcheck_tool_calls_total{service="shop", agent="a", tool="new", status="error"}', values: _x120 0+1x30 }
    alert_rule_test:
      - { eval_time: 120m, alertname: TrailcheckToolErrors }
      - eval_time: 140m
        alertname: TrailcheckToolErrors
        exp_alerts:
          - exp_labels: { severity: warning, service: shop, tool: pay }
            exp_annotations: { summary: "pay fails in 50% of the calls from shop, far more than usual" }
          - exp_labels: { severity: warning, service: shop, tool: search }
            exp_annotations: { summary: "search fails in 100% of the calls from shop, far more than usual" }
          - exp_labels: { severity: warning, service: shop, tool: new }
            exp_annotations: { summary: "new fails in 25% of the calls from shop, far more than usual" }
      - eval_time: 175m
        alertname: TrailcheckToolErrors
        exp_alerts:
          - exp_labels: { severity: warning, service: shop, tool: search }
            exp_annotations: { summary: "search fails in 100% of the calls from shop, far more than usual" }

  - name: rates count only the runs that a rule applied to, and need 20 of them
    interval: 1m
    input_series:
      - { series: 'trailcheck_verdicts_total{service="shop", ruleset="r", rule="a", mode="active", grade="fail"}', values: 0+1x60 }
      - { series: 'trailcheck_verdicts_total{service="shop", ruleset="r", rule="a", mode="active", grade="pass"}', values: 0+9x60 }
      - { series: 'trailcheck_verdicts_total{service="shop", ruleset="r", rule="a", mode="active", grade="inconclusive"}', values: 0+10x60 }
      - { series: 'trailcheck_verdicts_total{service="shop", ruleset="r", rule="a", mode="active", grade="not_applicable"}', values: 0+900x60 }
      - { series: 'trailcheck_verdicts_total{service="fine", ruleset="r", rule="a", mode="active", grade="fail"}', values: 0+1x60 }
      - { series: 'trailcheck_verdicts_total{service="fine", ruleset="r", rule="a", mode="active", grade="pass"}', values: 0+99x60 }
      - { series: 'trailcheck_verdicts_total{service="fine", ruleset="r", rule="a", mode="active", grade="inconclusive"}', values: 0+10x60 }
      - { series: 'trailcheck_verdicts_total{service="quiet", ruleset="r", rule="a", mode="active", grade="fail"}', values: 0x19 2x40 }
      - { series: 'trailcheck_verdicts_total{service="quiet", ruleset="r", rule="a", mode="active", grade="inconclusive"}', values: 0x19 2x40 }
    alert_rule_test:
      - eval_time: 40m
        alertname: TrailcheckFailureRate
        exp_alerts:
          - exp_labels: { severity: warning, service: shop, ruleset: r, rule: a }
            exp_annotations: { summary: shop fails r/a in 10% of runs }
      - eval_time: 40m
        alertname: TrailcheckTooManyInconclusive
        exp_alerts:
          - exp_labels: { severity: warning, service: shop, ruleset: r, rule: a }
            exp_annotations:
              summary: r/a cannot judge 50% of the runs of shop
              description: Spans are being lost or sampled, or content is not captured. Each verdict's reason says which.

  - name: no traffic means no spans on any instance
    interval: 1m
    input_series:
      - { series: 'trailcheck_accepted_total{job="trailcheck", instance="a", signal="traces"}', values: 0+5x20 100x60 }
      - { series: 'trailcheck_accepted_total{job="trailcheck", instance="b", signal="traces"}', values: 0x80 }
      - { series: 'trailcheck_accepted_total{job="trailcheck", instance="a", signal="metrics"}', values: 0+1x80 }
    alert_rule_test:
      - { eval_time: 45m, alertname: TrailcheckNoTraffic }
      - eval_time: 51m
        alertname: TrailcheckNoTraffic
        exp_alerts:
          - exp_labels: { severity: warning, job: trailcheck }
            exp_annotations: { summary: trailcheck has received no span for half an hour }

  - name: an exporter is stuck when its oldest item ages, not when its queue is merely busy
    interval: 1m
    input_series:
      - { series: 'trailcheck_exporter_oldest_seconds{exporter="otlp", queue="received"}', values: 0+60x10 0x5 }
      - { series: 'trailcheck_exporter_oldest_seconds{exporter="otlp", queue="alerts"}', values: 0+50x10 0x5 }
      - { series: 'trailcheck_exporter_oldest_seconds{exporter="webhook", queue="alerts"}', values: 20x16 }
      - { series: 'trailcheck_exporter_dropped_total{exporter="otlp", reason="queue_full"}', values: 0x8 40x20 }
    alert_rule_test:
      - { eval_time: 5m, alertname: TrailcheckExporterStuck }
      - eval_time: 10m
        alertname: TrailcheckExporterStuck
        exp_alerts:
          - exp_labels: { severity: critical, exporter: otlp }
            exp_annotations:
              summary: The exporter otlp is 10m 0s behind
              description: Its queue is kept up to max_queue. The log says why delivery fails.
      - { eval_time: 12m, alertname: TrailcheckExporterStuck }
      - { eval_time: 8m, alertname: TrailcheckDataDropped }
      - eval_time: 9m
        alertname: TrailcheckDataDropped
        exp_alerts:
          - exp_labels: { severity: warning, exporter: otlp, reason: queue_full }
            exp_annotations: { summary: The exporter otlp dropped data (queue_full) }

  - name: a blip is no alert, and lasting trouble is
    interval: 1m
    input_series:
      - { series: 'up{job="trailcheck"}', values: 1 0 1x8 0x20 }
      - { series: trailcheck_rules_reload_failed, values: 0 1 1 0x7 1x20 }
      - { series: 'trailcheck_refused_requests_total{reason="disk_full"}', values: 0 1x9 2+1x20 }
      - { series: 'trailcheck_guard_failures_total{reason="backlog"}', values: 0 1x9 2+1x20 }
      - { series: 'trailcheck_rule_errors_total{ruleset="r", rule="a"}', values: 0 1x9 2+1x20 }
      - { series: trailcheck_set_aside_total, values: 0x19 1x10 }
      - { series: trailcheck_damaged_requests_total, values: _x20 1x20 }
      - { series: 'trailcheck_cut_traces_total{reason="max_size"}', values: 0x19 3x10 }
      - { series: 'trailcheck_cut_traces_total{reason="retention"}', values: 0+1x30 }
      - { series: 'trailcheck_blind_spots_total{reason="no_run"}', values: 0x9 1+1x20 }
      - { series: 'trailcheck_blind_spots_total{reason="no_steps"}', values: 0x30 }
    alert_rule_test:
      - { eval_time: 1m, alertname: TrailcheckDown }
      - { eval_time: 2m, alertname: TrailcheckReloadFailed }
      - { eval_time: 2m, alertname: TrailcheckRefusingData }
      - { eval_time: 2m, alertname: TrailcheckGuardFailing }
      - { eval_time: 2m, alertname: TrailcheckRuleBroken }
      - { eval_time: 2m, alertname: TrailcheckDataSetAside }
      - { eval_time: 5m, alertname: TrailcheckOpenTracesCut }
      - { eval_time: 35m, alertname: TrailcheckStoreDamaged }
      - eval_time: 25m
        alertname: TrailcheckStoreDamaged
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: Stored requests were lost to damage on the disk }
      - eval_time: 25m
        alertname: TrailcheckOpenTracesCut
        exp_alerts:
          - exp_labels: { severity: critical, reason: max_size }
            exp_annotations:
              summary: The store is too small for the runs that are open, so violations in them can go unreported
      - eval_time: 25m
        alertname: TrailcheckDown
        exp_alerts:
          - exp_labels: { severity: critical, job: trailcheck }
            exp_annotations: { summary: "trailcheck cannot be scraped, so agents may be running unwatched" }
      - eval_time: 25m
        alertname: TrailcheckReloadFailed
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "The rule files have a mistake, so the old rules still apply and a restart would fail" }
      - eval_time: 25m
        alertname: TrailcheckRefusingData
        exp_alerts:
          - exp_labels: { severity: critical, reason: disk_full }
            exp_annotations: { summary: "trailcheck is turning spans away (disk_full), and senders retry only for so long" }
      - eval_time: 25m
        alertname: TrailcheckGuardFailing
        exp_alerts:
          - exp_labels: { severity: critical, reason: backlog }
            exp_annotations: { summary: "The guard cannot answer (backlog), so agents' calls are refused, or go unchecked" }
      - eval_time: 25m
        alertname: TrailcheckRuleBroken
        exp_alerts:
          - exp_labels: { severity: warning, ruleset: r, rule: a }
            exp_annotations: { summary: r/a keeps giving the grade error }
      - eval_time: 25m
        alertname: TrailcheckDataSetAside
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Some data broke grading, and was left ungraded" }
      - eval_time: 25m
        alertname: TrailcheckBlindSpot
        exp_alerts:
          - exp_labels: { severity: warning, reason: no_run }
            exp_annotations:
              summary: Rules have little or nothing to judge in some model traffic (no_run)
              description: Tool calls are not recorded, or not in a convention that trailcheck reads. The log names a trace.
