import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type JetStreamClient, type JetStreamManager, jetstream, jetstreamManager } from '@nats-io/jetstream';
import {
  type ConnectionOptions,
  connect,
  credsAuthenticator,
  type NatsConnection,
  nkeyAuthenticator,
} from '@nats-io/transport-node';
import type { Logger } from 'pino';
import type { ClusterConfig } from '../../loading/config/cluster.js';
import { messageOf, UserError } from '../../util/errors.js';

export const REQUEST_TIMEOUT_MS = 4000;
export const MAX_MESSAGE_BYTES = 2 ** 20;
const ROOM_FOR_HEADERS = 1024;
const RECONNECT_WAIT_MS = 250;
const PING_MS = 2000;

/** The connection to NATS. Once made, it is made again for as long as it takes. */
export class Broker {
  isConnected = true;
  readonly js: JetStreamClient;

  private constructor(
    readonly connection: NatsConnection,
    readonly manager: JetStreamManager,
    readonly name: string,
  ) {
    this.js = jetstream(connection, { timeout: REQUEST_TIMEOUT_MS });
  }

  /** Throws `UserError`. */
  static async connect(config: ClusterConfig, baseDir: string, log?: Logger): Promise<Broker> {
    try {
      const connection = await connect({
        servers: config.servers,
        name: config.name,
        maxReconnectAttempts: -1,
        reconnectTimeWait: RECONNECT_WAIT_MS,
        pingInterval: PING_MS,
        // A server behind a network partition never answers, and the next one is not tried meanwhile.
        timeout: REQUEST_TIMEOUT_MS,
        ignoreAuthErrorAbort: true,
        // Otherwise each request captures a stack trace.
        noAsyncTraces: true,
        ...credentialsOf(config, baseDir),
      });
      const manager = await jetstreamManager(connection, { timeout: REQUEST_TIMEOUT_MS, checkAPI: false });
      const broker = new Broker(connection, manager, config.name);
      void broker.#followStatus(log);
      return broker;
    } catch (error) {
      throw new UserError(`cluster: cannot connect to NATS at ${config.servers.join(', ')}: ${messageOf(error)}`);
    }
  }

  /** Before 2.10, a consumer has one filter at most. */
  get takesSeveralFilters(): boolean {
    return !this.connection.info?.version.startsWith('2.9.');
  }

  /** The most that one message of ours may carry. */
  get maxMessageBytes(): number {
    return Math.min(this.connection.info?.max_payload ?? MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES) - ROOM_FOR_HEADERS;
  }

  subject(...tokens: readonly (string | number)[]): string {
    return [this.name, ...tokens].join('.');
  }

  async #followStatus(log?: Logger): Promise<void> {
    for await (const status of this.connection.status()) {
      if (status.type !== 'disconnect' && status.type !== 'reconnect') continue;
      this.isConnected = status.type === 'reconnect';
      if (this.isConnected) log?.info({ server: status.server }, 'connected to NATS again');
      else log?.warn({ server: status.server }, 'lost the connection to NATS');
    }
  }
}

function credentialsOf(config: ClusterConfig, baseDir: string): ConnectionOptions {
  const read = (path: string): Buffer => Buffer.from(readFileSync(resolve(baseDir, path), 'utf8').trim().concat('\n'));
  const text = (path: string | undefined): string | undefined => path && read(path).toString();
  const { user, password, token, credentials_file, nkey_seed_file, tls } = config;
  const requiresTls = tls !== undefined || config.servers.some((server) => server.startsWith('tls:'));
  return {
    user,
    pass: password,
    token,
    ...(credentials_file && { authenticator: credsAuthenticator(read(credentials_file)) }),
    ...(nkey_seed_file && { authenticator: nkeyAuthenticator(read(nkey_seed_file).subarray(0, -1)) }),
    ...(requiresTls && { tls: { ca: text(tls?.ca_file), cert: text(tls?.cert_file), key: text(tls?.key_file) } }),
  };
}
