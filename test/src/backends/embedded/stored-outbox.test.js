import { expect, onTestFinished, test } from 'vitest';
import { StoredOutbox } from '../../../../src/backends/embedded/stored-outbox.js';
import { Database } from '../../../../src/backends/storage/database.js';
import { scratch } from '../../../support/scratch.js';
import { alert } from '../../export/exporters/rig.js';

test('a watch waits for the alerts before it, queued or parked, and not for those that are parked later', async () => {
  const database = Database.open(scratch().path);
  onTestFinished(() => database.close());
  const outbox = new StoredOutbox(database, {});
  const [queue, state] = [outbox.queue('slack', 'alerts', { items: 10 }, () => {}), outbox.stateOf('slack')];
  outbox.write({ alerts: [alert('a')], evaluations: [] })();
  const isDelivered = outbox.watchDelivery();
  expect(isDelivered()).toBe(false);

  await state.set('parked/0', '{}');
  await (await queue.peek({ items: 1, bytes: 2 ** 20 }, new AbortController().signal)).done();
  expect(isDelivered()).toBe(false);

  await state.set('parked/1', '{}');
  await state.delete('parked/0');
  expect(isDelivered()).toBe(true);
});
