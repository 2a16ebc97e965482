import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { openNetwork } from '../../../support/network.js';
import { eventually } from '../../../support/service.js';
import { request } from '../../../support/spans.js';
import { conversation, expectGraded, ORDERS } from './orders.js';
import { balanced, MINUTES, openCluster } from './rig.js';

const SENDERS = 12;
const PATIENCE_MS = 1000;

test.skipIf(process.getuid?.() !== 0)(
  'three nodes on three servers survive a kill, a newcomer, a pause, a network partition and the loss of a stream leader',
  async () => {
    const hosts = openNetwork(3);
    const { nats, sink, addNode } = await openCluster(3, { assembly: { settle: '6s' } }, { hosts });
    for (const host of hosts) await host.expose(sink.otlp.endpoint);
    const nodes = await Promise.all(hosts.map(addNode));
    await balanced(nodes);

    // Like an SDK behind a load balancer: any node, even one that is cut off, and another if that fails or takes long.
    let turn = 0;
    const send = (spans) => {
      let next = turn++;
      const attempt = () => nodes[next++ % nodes.length].send(request(spans));
      const impatience = () => sleep(PATIENCE_MS).then(() => Promise.reject(new Error('no answer')));
      return eventually(() => Promise.race([attempt(), impatience()]), 2 * MINUTES);
    };
    const sent = [];
    let [begun, wanted] = [0, 0];
    const load = async (isOver) => {
      while (begun < wanted || !isOver()) {
        const requests = conversation(begun++);
        sent.push(...requests.flat());
        for (const spans of requests) {
          await send(spans);
          // The next span comes before or after this one is committed, by turns.
          await sleep((turn % 4) * 60);
        }
      }
    };
    /** Sends every order, and goes on until the partitions are with the nodes that `fault` gives. */
    const underLoad = async (fault) => {
      wanted = begun + ORDERS;
      let isOver = false;
      const senders = Array.from({ length: SENDERS }, () => load(() => isOver));
      await sleep(500);
      await balanced(await fault()).finally(() => {
        isOver = true;
      });
      await Promise.all(senders);
    };

    await underLoad(() => nodes[0].stop('SIGKILL').then(() => nodes.slice(1)));
    await underLoad(async () => {
      nodes[0] = await addNode(hosts[0]);
      await balanced(nodes);
      nodes[1].signal('SIGSTOP');
      await balanced(nodes.toSpliced(1, 1));
      nodes[1].signal('SIGCONT');
      return nodes;
    });
    await underLoad(async () => {
      const { host } = await eventually(() => nats.leaderOf('trailcheck_spans'));
      const at = hosts.indexOf(host);
      host.cutOff();
      await eventually(async () => expect(await nodes[at].metric('trailcheck_partitions')).toBe(0), MINUTES);
      await balanced(nodes.toSpliced(at, 1));
      host.rejoin();
      return nodes;
    });
    await underLoad(async () => {
      await (await eventually(() => nats.leaderOf('trailcheck_spans'))).kill();
      return nodes;
    });

    expect((await expectGraded(sent, nodes, sink)).length).toBeGreaterThan(ORDERS);
  },
  15 * MINUTES,
);
