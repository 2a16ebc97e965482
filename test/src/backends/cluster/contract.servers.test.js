import { backendContract } from '../contract.js';
import { startNats } from './nats.js';

// With several partitions, most traces change partition when they learn their conversation.
backendContract(async () => ({ cluster: { servers: (await startNats(1)).urls, partitions: 4, lease: '3s' } }));
