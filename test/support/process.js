import { onTestFinished } from 'vitest';
import { launch } from './cli.js';
import { clientOf, eventually, writeConfig } from './service.js';

/** The built service in a process of its own, which is killed after the test. `host` is from `network.js`. */
export async function launchService(settings = {}, host = undefined) {
  const { remove, ...files } = writeConfig(settings);
  let running;
  let url;
  const service = {
    ...files,
    ...clientOf(() => url, settings.auth),
    url: () => url,
    pid: () => running.child.pid,
    log: () => running.said.stderr,
    /** Gives the exit code, once it has ended by itself. */
    exited: () => running.exited,
    signal: (name) => running.child.kill(name),
    async start() {
      running = launch(['serve', '--config', files.configFile], { through: host?.through });
      await eventually(() => {
        url = /"url":"([^"]+)".*"msg":"ready"/.exec(service.log())?.[1];
        if (!url && running.child.exitCode === null) throw new Error(`not ready: ${service.log()}`);
      }, 90_000);
      if (!url) throw new Error(`the service exited: ${service.log()}`);
      if (host) url = await host.reach(url);
    },
    /** Gives the exit code. */
    stop(signal = 'SIGKILL') {
      service.signal(signal);
      return running.exited;
    },
  };
  onTestFinished(async () => {
    await service.stop();
    remove();
  });
  await service.start();
  return service;
}
