// What another process has used, from /proc, and the statistics that the benchmarks share. Linux only.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const TICKS_PER_SECOND = 100;

/** User and system time of all its threads. */
export function cpuSeconds(pid) {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const [user, system] = stat.slice(stat.lastIndexOf(')')).split(' ').slice(12);
  return (Number(user) + Number(system)) / TICKS_PER_SECOND;
}

/** The CPU seconds that the processes spend, together, while `work` runs. */
export async function cpuDuring(pids, work) {
  const used = () => sum(pids.map(cpuSeconds));
  const before = used();
  await work();
  return used() - before;
}

/** The CPU time of this process for each run of `job`, which must give something truthy. */
export async function cpuMicros(job, times) {
  const before = process.cpuUsage();
  for (let done = 0; done < times; done++) assert.ok(await job());
  const { user, system } = process.cpuUsage(before);
  return (user + system) / times;
}

/** The most resident memory that it has had. */
export const peakMiB = (pid) => /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(share * values.length) - 1)];

export const median = (values) => percentile(values, 0.5);

/** Polls until `probe` gives something truthy, and gives that. */
export async function until(what, probe, timeoutMs = 120_000, everyMs = 20) {
  for (const deadlineMs = Date.now() + timeoutMs; Date.now() < deadlineMs; await sleep(everyMs)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}
