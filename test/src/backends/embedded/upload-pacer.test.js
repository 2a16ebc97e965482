import { expect, onTestFinished, test, vi } from 'vitest';
import { UploadPacer } from '../../../../src/backends/embedded/upload-pacer.js';
import { trace } from '../../../support/spans.js';
import { openRig } from '../contract.js';

const MiB = 2 ** 20;

/** `upload` sends a body at once, a MiB at a time, and gives the time at which the last of it was read. */
function open() {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => vi.useRealTimers());
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, Math.ceil(ms), true));
  const pacer = new UploadPacer({ nowMs: Date.now, monotonicMs: Date.now, sleep });
  async function upload(mebibytes) {
    for (let read = 0; read < mebibytes; read++) await pacer.pace(read * MiB, (read + 1) * MiB);
    return Date.now();
  }
  async function uploadTogether(sizes) {
    const times = Promise.all(sizes.map(upload));
    await vi.runAllTimersAsync();
    return times;
  }
  return { pacer, upload, uploadTogether };
}

test('large uploads take turns by their size, and small ones do not wait for them', async () => {
  expect(await open().uploadTogether([16, 8, 8, 4, 1])).toEqual([0, 500, 750, 0, 0]);
});

test('a quiet time saves up no turns', async () => {
  const { uploadTogether } = open();
  await vi.advanceTimersByTimeAsync(60_000);
  expect(await uploadTogether([8, 8])).toEqual([60_000, 60_250]);
});

test('a sender that stalls in its turn holds up no other', async () => {
  const { pacer, uploadTogether } = open();
  await pacer.pace(0, 8 * MiB);
  expect(await uploadTogether([8])).toEqual([250]);
});

test('no upload waits over two seconds, and a flood is forgotten as soon', async () => {
  const { upload, uploadTogether } = open();
  expect(Math.max(...(await uploadTogether(Array(50).fill(64))))).toBe(2000);
  await vi.advanceTimersByTimeAsync(2000);
  expect(await upload(64)).toBe(4000);
});

test('the watermark stays behind an upload that had to wait, until that has had time to arrive', async () => {
  const { pacer, upload } = open();
  await upload(64);
  await vi.advanceTimersByTimeAsync(100);
  expect(pacer.watermarkMs(100)).toBe(100);
  void upload(8);
  expect([await vi.runAllTimersAsync().then(() => pacer.watermarkMs(2500)), pacer.watermarkMs(3100)]).toEqual([
    100, 3100,
  ]);
});

test('an approval whose upload waits for longer than `settle` is not taken for missing', async () => {
  const rig = await openRig({});
  const [approval, ...rest] = trace(['approve', 'refund'], { conversation: 'c1' }).spans;
  await rig.backend.pace(0, 64 * MiB);
  const turn = rig.backend.pace(0, 8 * MiB);
  await rig.send(rest);
  await turn;
  await rig.send([approval]);
  await rig.reaches('c1', 'approval', 'pass');
  expect(rig.queues.alerts.backlog().items).toBe(0);
});
