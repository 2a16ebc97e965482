# The image's /etc/trailcheck/trailcheck.yaml: one process, with the built-in rules. Mount your own over it.
receivers:
  http: { host: 0.0.0.0, port: 4318 }
  grpc: { host: 0.0.0.0, port: 4317 }

auth:
  ingest_token: ${env:TRAILCHECK_INGEST_TOKEN}
  read_token: ${env:TRAILCHECK_READ_TOKEN}
  review_token: ${env:TRAILCHECK_REVIEW_TOKEN:-}

storage:
  path: /var/lib/trailcheck/store

page:
  url: ${env:TRAILCHECK_PAGE_URL:-http://localhost:4318}
