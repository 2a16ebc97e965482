import { backendContract } from '../contract.js';
import { startNats } from './rig.js';

// This runs on the system's NATS, which in Debian 12 is the oldest that is supported.
// With several partitions, most traces change partition when they learn their conversation.
backendContract(async () => ({
  cluster: { servers: (await startNats(1, { program: 'nats-server' })).urls, partitions: 4, lease: '3s' },
}));
