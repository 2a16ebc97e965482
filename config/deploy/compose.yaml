# Three NATS servers and three nodes on one machine, for trying the cluster. See docs/deployment.md.
name: trailcheck

x-nats: &nats
  image: nats:2.15-alpine
  command: [--config, /etc/nats/nats.conf]
  restart: unless-stopped
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
    interval: 5s
    start_period: 60s
  configs:
    - { source: nats, target: /etc/nats/nats.conf }

x-nats-environment: &nats-environment
  NATS_QUOTED_PASSWORD: '"${NATS_PASSWORD:?}"'
  NATS_ROUTES: >-
    ["nats://route:${NATS_PASSWORD}@nats-0.nats:6222",
    "nats://route:${NATS_PASSWORD}@nats-1.nats:6222",
    "nats://route:${NATS_PASSWORD}@nats-2.nats:6222"]

x-node: &node
  build: ../..
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  environment:
    TRAILCHECK_INGEST_TOKEN: ${TRAILCHECK_INGEST_TOKEN:?}
    TRAILCHECK_READ_TOKEN: ${TRAILCHECK_READ_TOKEN:?}
    TRAILCHECK_PAGE_URL: ${TRAILCHECK_PAGE_URL:-http://localhost:4318}
    NATS_PASSWORD: ${NATS_PASSWORD:?}
  configs:
    - { source: node, target: /etc/trailcheck/trailcheck.yaml }
    - { source: rules, target: /etc/trailcheck/rules.yaml }
  networks:
    default: { aliases: [trailcheck] }
    nats: {}
  depends_on:
    nats-0: { condition: service_healthy }
    nats-1: { condition: service_healthy }
    nats-2: { condition: service_healthy }

services:
  nats-0:
    <<: *nats
    environment: { <<: *nats-environment, NATS_NAME: nats-0 }
    networks: { nats: { aliases: [nats-0.nats] } }
    volumes: ["nats-0:/data"]
  nats-1:
    <<: *nats
    environment: { <<: *nats-environment, NATS_NAME: nats-1 }
    networks: { nats: { aliases: [nats-1.nats] } }
    volumes: ["nats-1:/data"]
  nats-2:
    <<: *nats
    environment: { <<: *nats-environment, NATS_NAME: nats-2 }
    networks: { nats: { aliases: [nats-2.nats] } }
    volumes: ["nats-2:/data"]

  node-0:
    <<: *node
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
    volumes: ["node-0:/var/lib/trailcheck"]
  node-1:
    <<: *node
    ports: ["127.0.0.1:4327:4317", "127.0.0.1:4328:4318"]
    volumes: ["node-1:/var/lib/trailcheck"]
  node-2:
    <<: *node
    ports: ["127.0.0.1:4337:4317", "127.0.0.1:4338:4318"]
    volumes: ["node-2:/var/lib/trailcheck"]

configs:
  nats: { file: nats.conf }
  node: { file: node.yaml }
  rules: { file: rules.yaml }

networks:
  nats: { internal: true }

volumes:
  nats-0:
  nats-1:
  nats-2:
  node-0:
  node-1:
  node-2:
