/**
 * A mutex between processes, which is released if its holder dies.
 *
 * A contender adds a file with a name of its own to a folder, and has the lock once it sees no other there. Since no
 * name is used twice, anyone can remove a dead contender's file without a race.
 */

const { readdirSync, rmSync, writeFileSync } = process.getBuiltinModule('node:fs');
const { hostname } = process.getBuiltinModule('node:os');

/** No hook runs for this long. It ends the claim of a process on another machine, or of one whose id was used again. */
const MAX_AGE_MS = 310_000;
const RETRY_MS = 5;

let claims = 0;

function isRunning(pid: number): boolean {
  try {
    // The signal 0 is not sent. It only asks whether the process exists.
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

function isAlive(claim: string, host: string): boolean {
  const [, sinceMs, pid, , theirHost] = claim.split('+');
  return Date.now() - Number(sinceMs) < MAX_AGE_MS && (theirHost !== host || isRunning(Number(pid)));
}

/** `name` must be fit for a file's name. It waits for as long as it takes, so the caller sets the time limit. */
export async function withLock<T>(folder: string, name: string, job: () => T | Promise<T>): Promise<T> {
  const host = encodeURIComponent(hostname());
  const own = [name, Date.now(), process.pid, claims++, host].join('+');
  const remove = (claim: string): void => rmSync(`${folder}/${claim}`, { force: true });
  try {
    for (let isClaiming = true; ; await new Promise((resolve) => setTimeout(resolve, RETRY_MS))) {
      if (isClaiming) writeFileSync(`${folder}/${own}`, '', { mode: 0o600 });
      const others = readdirSync(folder).filter((claim) => claim.startsWith(`${name}+`) && claim !== own);
      const rivals = others.filter((claim) => isAlive(claim, host));
      for (const claim of others) if (!rivals.includes(claim)) remove(claim);
      if (isClaiming && rivals.length === 0) return await job();
      // The earliest contender keeps its claim and the others give way, so that one of them gets through.
      isClaiming = rivals.every((claim) => own < claim);
      if (!isClaiming) remove(own);
    }
  } finally {
    remove(own);
  }
}
