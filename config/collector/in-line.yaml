# An OpenTelemetry Collector (contrib) with trailcheck in line, ahead of tail sampling:
#
#   agents -> Collector -> trailcheck -> Collector (sampling) -> backend
#
# trailcheck sees every span, and the sampler keeps the traces that have a finding. In trailcheck's own config:
#
#   exporters:
#     - { type: otlp, endpoint: "http://collector:14318" }

receivers:
  otlp:
    protocols:
      # With prompts in them, an SDK's 512 spans can pass the default limits of 4 and 20 MiB, and it would drop them.
      grpc: { endpoint: "${env:COLLECTOR_GRPC:-0.0.0.0:4317}", max_recv_msg_size_mib: 30 }
      http: { endpoint: "${env:COLLECTOR_HTTP:-0.0.0.0:4318}", max_request_body_size: 31457280 }
  otlp/graded:
    protocols:
      # trailcheck forwards a request at the size it came in.
      http: { endpoint: "${env:COLLECTOR_GRADED:-0.0.0.0:14318}", max_request_body_size: 67108864 }

processors:
  memory_limiter: { check_interval: 1s, limit_percentage: 80, spike_limit_percentage: 20 }
  tail_sampling:
    # The traces that wait are in memory: a stop decides on them early, and a kill loses them.
    # Counted from a trace's first span. It has to outlast your longest run plus trailcheck's `settle`.
    decision_wait: 2m
    # Past this many, the oldest trace is dropped undecided, finding or not. The default of 50,000 fits 416 traces a
    # second. Allow for the end of an outage, when they come as fast as trailcheck takes them: 12,000 spans a second
    # are 1,200 traces of 10 spans, or 144,000 in 2 minutes. At 2 kB a span, those take 3 GB of memory or more.
    num_traces: 200000
    decision_cache: { sampled_cache_size: 1000000 }
    policies:
      - name: findings-and-errors # a trailcheck.finding span has error status
        type: status_code
        status_code: { status_codes: [ERROR] }
      - name: undecided
        type: string_attribute
        string_attribute: { key: trailcheck.grade, values: [inconclusive, error] }
      - name: the-rest
        type: probabilistic
        probabilistic: { sampling_percentage: 10 }

exporters:
  otlp_http/trailcheck:
    endpoint: ${env:TRAILCHECK_URL:-http://trailcheck:4318}
    headers: { Authorization: "Bearer ${env:TRAILCHECK_INGEST_TOKEN}" }
    retry_on_failure:
      max_elapsed_time: 0s # never give up; by default it does after 5 minutes
      # Each consumer backs off on its own. One that slept for longer than trailcheck's `settle` would deliver an
      # approval after the alert about its absence. The default is 30s.
      initial_interval: 500ms
      max_interval: 1s
    sending_queue:
      storage: file_storage # by default the queue is 1,000 requests in memory
      # 4 GiB for spans, and as much for log records. 1,000 spans a second of 2 kB each fill it in 35 minutes.
      # Once it is full, agents are told to retry, and drop what their own queues cannot hold.
      sizer: bytes
      queue_size: 4294967296
      # A request is at most 32 MiB, so four fit in trailcheck's `max_in_flight` and each in its `max_request_size`.
      num_consumers: 4
      batch: { min_size: 1048576, max_size: 33554432 }
  otlp_http/backend:
    endpoint: ${env:BACKEND_URL:-http://backend:4318}
    retry_on_failure: { max_elapsed_time: 0s }
    # The sampler hands over a second's traces at once, one request each, and drops those that do not fit.
    sending_queue: { storage: file_storage, sizer: bytes, queue_size: 1073741824, batch: { min_size: 1048576 } }

extensions:
  file_storage: # It holds raw spans. Put it on a volume that outlives the Collector.
    directory: &queues ${env:COLLECTOR_QUEUES:-/var/lib/otelcol/queues}
    create_directory: true
    fsync: true
    compaction: { on_rebound: true, directory: *queues, cleanup_on_start: true } # gives the disk back after an outage

service:
  extensions: [file_storage]
  pipelines:
    traces/in: { receivers: [otlp], processors: [memory_limiter], exporters: [otlp_http/trailcheck] }
    # Some frameworks put prompts and tool calls in log records.
    logs/in: { receivers: [otlp], processors: [memory_limiter], exporters: [otlp_http/trailcheck] }
    traces/out: { receivers: [otlp/graded], processors: [memory_limiter, tail_sampling], exporters: [otlp_http/backend] }
    logs/out: { receivers: [otlp/graded], processors: [memory_limiter], exporters: [otlp_http/backend] }
    metrics: { receivers: [otlp, otlp/graded], processors: [memory_limiter], exporters: [otlp_http/backend] }
