# An OpenTelemetry Collector (contrib) that spreads conversations over independent trailcheck processes:
#
#   agents -> Collector -+-> queue 1 -> trailcheck 1 -> backend
#                        +-> queue 2 -> trailcheck 2 -> backend
#
# The agents put a hash of the conversation id in each trace id, as examples/load-balancing/ does. Traces that lack it
# all go to one process. docs/collector.md has the conditions. In each trailcheck's own config:
#
#   exporters:
#     - { type: otlp, endpoint: "http://backend:4318" }

receivers:
  otlp:
    protocols:
      # With prompts in them, an SDK's 512 spans can pass the default limits of 4 and 20 MiB, and it would drop them.
      grpc: { endpoint: "${env:COLLECTOR_GRPC:-0.0.0.0:4317}", max_recv_msg_size_mib: 30 }
      http: { endpoint: "${env:COLLECTOR_HTTP:-0.0.0.0:4318}", max_request_body_size: 31457280 }
  # The balancer cannot keep a queue on disk for each process. So it sends to these, which lead to exporters that can.
  # A process that is down then holds up no other, and its conversations wait for it.
  otlp/1: { protocols: { grpc: { endpoint: &queue-1 "${env:COLLECTOR_QUEUE_1:-127.0.0.1:24301}", max_recv_msg_size_mib: 64 } } }
  otlp/2: { protocols: { grpc: { endpoint: &queue-2 "${env:COLLECTOR_QUEUE_2:-127.0.0.1:24302}", max_recv_msg_size_mib: 64 } } }

processors:
  memory_limiter: { check_interval: 1s, limit_percentage: 80, spike_limit_percentage: 20 }
  # The route depends on the trace id alone, so no trace is ever split, nor parted from its log records. Do not route
  # on gen_ai.conversation.id: the balancer would send the spans that lack it to another process than those that have it.
  transform/route:
    trace_statements:
      - set(span.attributes["routing.key"], "none")
      - set(span.attributes["routing.key"], Substring(span.trace_id.string, 14, 4)) where IsMatch(span.trace_id.string, "^.{6}7c7c7c7c")
    log_statements:
      - set(log.attributes["routing.key"], "none")
      - set(log.attributes["routing.key"], Substring(log.trace_id.string, 14, 4)) where IsMatch(log.trace_id.string, "^.{6}7c7c7c7c")

exporters:
  load_balancing:
    routing_key: attributes
    routing_attributes: [routing.key]
    # To add a process, give it a receiver, an exporter and two pipelines like the others', and a line in `hostnames`.
    # These names decide who gets a conversation, so give every Collector the same list.
    resolver: { static: { hostnames: [*queue-1, *queue-2] } }
    # With no queue in memory, an agent has its reply only once its spans are on disk.
    sending_queue: { enabled: false }
    protocol:
      otlp:
        tls: { insecure: true }
        compression: none
        wait_for_ready: true
        sending_queue: { enabled: false }
        retry_on_failure: { enabled: false }
  otlp_http/1: &trailcheck
    endpoint: ${env:TRAILCHECK_URL_1:-http://trailcheck-1:4318}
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
      # Once it is full, every request with a span for this process is refused, and its agent told to retry.
      sizer: bytes
      queue_size: 4294967296
      # A request is at most 32 MiB, so four fit in trailcheck's `max_in_flight` and each in its `max_request_size`.
      num_consumers: 4
      batch: { min_size: 1048576, max_size: 33554432 }
  otlp_http/2:
    <<: *trailcheck
    endpoint: ${env:TRAILCHECK_URL_2:-http://trailcheck-2:4318}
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
    traces: { receivers: [otlp], processors: [memory_limiter, transform/route], exporters: [load_balancing] }
    logs: { receivers: [otlp], processors: [memory_limiter, transform/route], exporters: [load_balancing] }
    metrics: { receivers: [otlp], processors: [memory_limiter], exporters: [otlp_http/backend] }
    traces/1: { receivers: [otlp/1], exporters: [otlp_http/1] }
    logs/1: { receivers: [otlp/1], exporters: [otlp_http/1] }
    traces/2: { receivers: [otlp/2], exporters: [otlp_http/2] }
    logs/2: { receivers: [otlp/2], exporters: [otlp_http/2] }
