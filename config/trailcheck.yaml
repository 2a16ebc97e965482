# yaml-language-server: $schema=schemas/config.schema.json
#
# Every key, at its default. Keys that have no default are commented out, with an example.
# Copy this file, keep what you change, and run `trailcheck serve --config trailcheck.yaml`.
# Paths are relative to the file. Any value may hold ${env:NAME} or ${env:NAME:-fallback}.

# Rule sets. With no rules and no cases, the built-in set applies.
rules: []
# Files of cases: what a run of a known task should do.
cases: []

receivers:
  http: # OTLP/HTTP, the API, the page, /metrics, /healthz and /readyz
    host: 127.0.0.1
    port: 4318 # 0 picks a free port
    allowed_hosts: [] # more names to accept in the Host header, such as a proxy's
    # tls: { cert_file: server.crt, key_file: server.key, client_ca_file: agents.crt }
  grpc: # OTLP/gRPC; `grpc: false` turns it off
    host: 127.0.0.1
    port: 4317
    # tls: { cert_file: server.crt, key_file: server.key, client_ca_file: agents.crt }
  max_request_size: 64MiB # after decompression
  max_in_flight: 128MiB # of one listener's unanswered requests; past it, senders are told to retry
  request_timeout: 60s # for a request to arrive whole

# Listening beyond loopback needs both ingest_token and read_token, or `auth: none`.
auth:
  # ingest_token: ${env:TRAILCHECK_INGEST_TOKEN} # opens OTLP
  # read_token: ${env:TRAILCHECK_READ_TOKEN} # opens the API, the page's data and /metrics
  # review_token: ${env:TRAILCHECK_REVIEW_TOKEN} # reads too, and opens reviews, which are refused without it if any token is set
  # admin_token: ${env:TRAILCHECK_ADMIN_TOKEN} # opens erasure, which is refused without one

assembly:
  settle: 10s # how long a trace that has ended must be quiet before it closes
  idle: 5m # the same, for a trace with no end
  conversation_idle: 30m # how long a conversation must be quiet to be over
  clock_skew: 1s # how far two services' clocks may differ
  max_steps: 50000 # of one trajectory; older steps are dropped
  max_memory: 128MiB # for open conversations; the rest wait on disk
  sampled_services: [] # services whose traces are sampled before they get here
  keep_attributes: [] # attributes for comparisons; those that a rule names are kept anyway
  conversation_namespace: [] # attributes, such as tenant.id, that keep conversations with one id apart
  # conversation_keys: [app.thread_id] # attributes that hold the conversation id; the first found wins

storage:
  path: .trailcheck
  retention: 7d # of traffic and verdicts
  max_size: 10GiB # past it, the oldest closed trajectories go

# Where spans, verdicts and alerts go. Below the address, each value shown is the default.
exporters:
  # - type: otlp
  #   endpoint: http://127.0.0.1:14318
  #   encoding: protobuf # or json
  #   compression: none # or gzip
  #   signals: [traces, logs, metrics]
  #   forward: true # pass on what was received, beside trailcheck's own telemetry
  #   redact: false # mask secrets and personal data in what is passed on
  #   metrics_interval: 30s
  #   timeout: 10s # this key and the next two suit any exporter, as do `name` and `tls`
  #   max_queue: 1GiB # a size, or a count
  #   headers: {}
  # - type: webhook # with a `secret`, each request is signed
  #   url: http://127.0.0.1:9000/hook
  #   min_severity: warning
  #   format: json # or slack
  # - type: alertmanager
  #   url: http://127.0.0.1:9093
  #   min_severity: warning
  #   resolve_after: 1h
  #   resend_interval: 1m

# Makes this process one node of a cluster on NATS JetStream.
cluster:
  # servers: [nats://127.0.0.1:4222]
  # name: trailcheck # starts the name of each stream, bucket and subject
  # partitions: 16 # the most nodes that can grade; fixed once in use
  # lease: 5s # how long a silent node keeps its partitions; fixed once in use
  # replicas: 3 # if left out, 3 on a NATS cluster and 1 on a single server
  # user: trailcheck # with password; or else token, credentials_file or nkey_seed_file
  # password: ${env:NATS_PASSWORD}
  # tls: { ca_file: nats-ca.crt, cert_file: nats.crt, key_file: nats.key }

page:
  # url: https://trailcheck.example.com # where people reach this service, for the links in alerts
  # trace_url: https://traces.example.com/trace/{trace_id} # a trace in your own backend

log_level: info # debug, info, warn, error or silent
