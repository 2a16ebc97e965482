// Hosts in network namespaces, joined by a bridge that has one of its own. Nothing outside them is changed. Needs root.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** Runs inside a host. A socket stays in the namespace that it was made in, so this makes them and passes them out. */
const AGENT = `
  const net = require('node:net');
  process.on('disconnect', () => process.exit());
  process.on('message', ({ id, listen, ...address }) => {
    const socket = listen ? net.createServer().listen(address) : net.connect(address);
    socket.on('error', () => process.send(id));
    socket.on(listen ? 'listening' : 'connect', () => process.send(id, socket, () => listen && socket.close()));
  });`;

const ip = (words) => execFileSync('ip', words.split(' '));

function splice(one, other) {
  one.on('error', () => other.destroy()).pipe(other);
  other.on('error', () => one.destroy()).pipe(one);
}

function openHost(hub, i) {
  const [namespace, address] = [`${hub}-${i}`, `10.0.0.${i + 1}`];
  ip(`netns add ${namespace}`);
  onTestFinished(() => ip(`netns delete ${namespace}`));
  ip(`-n ${hub} link add port${i} master switch up type veth peer name eth0 netns ${namespace}`);
  ip(`-n ${namespace} address add ${address}/24 dev eth0`);
  for (const device of ['eth0', 'lo']) ip(`-n ${namespace} link set ${device} up`);

  const through = ['ip', 'netns', 'exec', namespace];
  const agent = spawn('ip', [...through.slice(1), process.execPath, '-e', AGENT], {
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const waiting = [];
  agent.on('message', (id, socket) => waiting[id](socket));
  const open = (options) => new Promise((resolve) => agent.send({ id: waiting.push(resolve) - 1, ...options }));
  const servers = [];
  onTestFinished(() => {
    agent.disconnect();
    for (const server of servers) server.close();
  });
  return {
    address,
    /** Put before a command, this runs it on the host. */
    through,
    /** Gives an address on our loopback for one of the host's. It works while the host is cut off, too. */
    async reach(url) {
      const { protocol, hostname, port } = new URL(url);
      const server = createServer(async (outside) => {
        outside.on('error', () => {});
        const inside = await open({ host: hostname, port: Number(port) });
        if (inside) splice(outside, inside);
        else outside.destroy();
      }).listen(0, '127.0.0.1');
      servers.push(server);
      await once(server, 'listening');
      return `${protocol}//127.0.0.1:${server.address().port}`;
    },
    /** Makes an address on our loopback work on the host's. */
    async expose(url) {
      const address = { host: '127.0.0.1', port: Number(new URL(url).port) };
      const server = await open({ listen: true, ...address });
      servers.push(server.on('connection', (inside) => splice(inside, connect(address))));
    },
    /** Packets to and from the other hosts are lost, and neither side is told. */
    cutOff: () => ip(`-n ${hub} link set port${i} nomaster`),
    rejoin: () => ip(`-n ${hub} link set port${i} master switch`),
  };
}

export function openNetwork(hosts) {
  const hub = `trailcheck-test-${process.pid}`;
  ip(`netns add ${hub}`);
  onTestFinished(() => ip(`netns delete ${hub}`));
  ip(`-n ${hub} link add switch up type bridge`);
  return Array.from({ length: hosts }, (_, i) => openHost(hub, i));
}
