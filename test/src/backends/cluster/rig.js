import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, onTestFinished } from 'vitest';
import { natsServers } from '../../../support/nats.js';
import { launchService } from '../../../support/process.js';
import { scratch } from '../../../support/scratch.js';
import { eventually } from '../../../support/service.js';
import { SHOP } from '../../../support/shop.js';
import { openSink } from '../../../support/sink.js';

/** Servers that are ready for JetStream, and are killed after the test. */
export async function startNats(count, { client = {}, folder = scratch(), ...options } = {}) {
  const servers = await natsServers(count, folder.path, options);
  const urls = servers.map((server) => server.url);
  let connection;
  onTestFinished(() => Promise.all([connection?.close(), ...servers.map((server) => server.kill())]));
  for (const server of servers) await server.start();
  const reached = await Promise.all(servers.map(({ url, host }) => host?.reach(url) ?? url));
  const staying = { maxReconnectAttempts: -1, ignoreClusterUpdates: true };
  connection = await eventually(() => connect({ servers: reached, ...staying, ...client }));
  const manager = await eventually(() => jetstreamManager(connection, { timeout: 2000 }), 60_000);
  const leaderOf = async (stream) => {
    const { cluster } = await manager.streams.info(stream);
    return servers.find((server) => server.name === cluster.leader);
  };
  return { urls, servers, connection, manager, leaderOf, folder: folder.path };
}

const PARTITIONS = 16;
export const MINUTES = 60_000;

export async function openCluster(servers, settings = {}, natsOptions = {}) {
  const nats = await startNats(servers, natsOptions);
  const sink = await openSink();
  const config = {
    rules: SHOP,
    exporters: [sink.otlp, sink.webhook],
    ...settings,
    cluster: { servers: nats.urls, partitions: PARTITIONS, ...settings.cluster },
    storage: { max_size: '512MiB', ...settings.storage },
  };
  return { nats, sink, config, addNode: (host) => launchService(config, host) };
}

/** Waits until these nodes have all the partitions between them, in even shares. */
export const balanced = (nodes) =>
  eventually(async () => {
    const shares = await Promise.all(nodes.map((node) => node.metric('trailcheck_partitions')));
    expect(shares.reduce((sum, share) => sum + share)).toBe(PARTITIONS);
    expect(Math.max(...shares) - Math.min(...shares)).toBeLessThanOrEqual(1);
  }, 2 * MINUTES);

export const total = async (nodes, ...parts) =>
  (await Promise.all(nodes.map((node) => node.metric(...parts)))).reduce((sum, each) => sum + each);

export const filesHolding = (text, ...folders) =>
  folders
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => statSync(path).isFile() && readFileSync(path).includes(text));
