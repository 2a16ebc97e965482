import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { freePorts } from './ports.js';

export const NATS_SERVER = process.env.TRAILCHECK_NATS ?? 'nats-server';

/**
 * Real NATS servers, clustered if there are several. They are on loopback, or each on one of `hosts` (see `network.js`).
 * Each is the caller's to start and to kill.
 */
export async function natsServers(count, folder, { args = [], hosts = [], program = NATS_SERVER } = {}) {
  const ports = await freePorts(2 * count);
  const addressOf = (i) => hosts[i]?.address ?? '127.0.0.1';
  const routes = ports.slice(count).map((port, i) => `nats://${addressOf(i)}:${port}`);
  return ports.slice(0, count).map((port, i) => {
    const clustering = count > 1 ? ['--cluster_name', 'test', '--cluster', routes[i], '--routes', routes.join()] : [];
    const own = ['-js', '-a', addressOf(i), '-p', `${port}`, '-n', `n${i}`, '-sd', `${folder}/n${i}`];
    const [command, ...words] = [...(hosts[i]?.through ?? []), program, ...own, ...clustering, ...args];
    let child;
    let exited;
    return {
      name: `n${i}`,
      url: `nats://${addressOf(i)}:${port}`,
      host: hosts[i],
      pid: () => child.pid,
      async start() {
        child = spawn(command, words, { stdio: 'ignore' });
        await once(child, 'spawn');
        exited = once(child, 'exit');
      },
      async kill(signal = 'SIGKILL') {
        child?.kill(signal);
        await exited;
      },
    };
  });
}
