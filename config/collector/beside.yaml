# An OpenTelemetry Collector (contrib) that gives trailcheck a copy of the traffic:
#
#   agents -> Collector -> backend
#                 |           ^
#                 +-> trailcheck
#
# Traces reach the backend even while trailcheck is down. In trailcheck's own config, so that no span arrives twice:
#
#   exporters:
#     - { type: otlp, endpoint: "http://backend:4318", forward: false }

receivers:
  otlp:
    protocols:
      # With prompts in them, an SDK's 512 spans can pass the default limits of 4 and 20 MiB, and it would drop them.
      grpc: { endpoint: "${env:COLLECTOR_GRPC:-0.0.0.0:4317}", max_recv_msg_size_mib: 30 }
      http: { endpoint: "${env:COLLECTOR_HTTP:-0.0.0.0:4318}", max_request_body_size: 31457280 }

processors:
  memory_limiter: { check_interval: 1s, limit_percentage: 80, spike_limit_percentage: 20 }
  # This hides a full queue from the agents, who would send to the backend again. The price is that a Collector that
  # is killed loses the last 200 ms. The cap keeps a batch below trailcheck's limit of 200,000 items.
  batch: { send_batch_max_size: 8192 }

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
      # Once it is full, trailcheck's copy of new data is dropped. The backend still gets its own.
      sizer: bytes
      queue_size: 4294967296
      # A request is at most 32 MiB, so four fit in trailcheck's `max_in_flight` and each in its `max_request_size`.
      num_consumers: 4
      batch: { min_size: 1048576, max_size: 33554432 }
  otlp_http/backend:
    endpoint: ${env:BACKEND_URL:-http://backend:4318}

extensions:
  file_storage: # It holds raw spans. Put it on a volume that outlives the Collector.
    directory: &queues ${env:COLLECTOR_QUEUES:-/var/lib/otelcol/queues}
    create_directory: true
    fsync: true
    compaction: { on_rebound: true, directory: *queues, cleanup_on_start: true } # gives the disk back after an outage

service:
  extensions: [file_storage]
  pipelines:
    # Sampling and redaction belong in the backend's pipelines alone: trailcheck has to see every step.
    traces/backend: { receivers: [otlp], processors: [memory_limiter, batch], exporters: [otlp_http/backend] }
    traces/trailcheck: { receivers: [otlp], processors: [memory_limiter, batch], exporters: [otlp_http/trailcheck] }
    # Some frameworks put prompts and tool calls in log records.
    logs/backend: { receivers: [otlp], processors: [memory_limiter, batch], exporters: [otlp_http/backend] }
    logs/trailcheck: { receivers: [otlp], processors: [memory_limiter, batch], exporters: [otlp_http/trailcheck] }
    metrics: { receivers: [otlp], processors: [memory_limiter, batch], exporters: [otlp_http/backend] }
