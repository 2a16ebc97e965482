/**
 * Reads the writes that database, HTTP and messaging spans record. Beneath a tool span they are its effects. An HTTP
 * POST is left out, because searches and model calls use it too.
 */

import type { Attributes, Span } from '../model/telemetry.js';
import type { Effect } from '../model/trajectory.js';
import type { Dialect } from './dialect.js';
import { textAt } from './shapes/values.js';

const [SERVER, PRODUCER, CONSUMER] = [2, 4, 5];

const actions = (action: Effect['action'], verbs: string): [string, Effect['action']][] =>
  verbs.split(' ').map((verb) => [verb, action]);

/** These are the verbs that write in SQL, MongoDB, Redis and DynamoDB. */
const DATABASE_WRITES = new Map([
  ...actions('create', 'insert insertone insertmany create putitem'),
  ...actions('update', 'update updateone updatemany upsert merge replace replaceone alter'),
  ...actions('update', 'findandmodify findoneandupdate bulkwrite updateitem batchwriteitem transactwriteitems'),
  ...actions('update', 'set setex mset hset incr decr lpush rpush sadd zadd'),
  ...actions('delete', 'delete deleteone deletemany findoneanddelete drop truncate deleteitem'),
  ...actions('delete', 'del unlink hdel srem zrem flushdb'),
]);
const HTTP_WRITES = new Map([...actions('update', 'PUT PATCH'), ...actions('delete', 'DELETE')]);
const NOT_A_TABLE = new Set(
  'into from table only if not exists or ignore replace rollback abort temp temporary low_priority'.split(' '),
);
const STATEMENT_CHARACTERS = 4096;

/** Returns a statement's words from its verb on. A common table expression may put the verb further in. */
function statementWords(statement: string): string[] {
  const bare = statement.slice(0, STATEMENT_CHARACTERS).replace(/\/\*.*?(?:\*\/|$)|--[^\n]*|'[^']*(?:'|$)/gs, ' ');
  const words = bare.replace(/["`[\]]/g, '').match(/[\w.$]+/g) ?? [];
  if (words[0]?.toLowerCase() !== 'with') return words;
  const verb = words.findIndex(
    (word, i) => /^(?:insert|update|delete|merge)$/i.test(word) && !/^(?:for|key)$/i.test(words[i - 1] ?? ''),
  );
  return verb < 0 ? words : words.slice(verb);
}

function database(attributes: Attributes): Effect | undefined {
  const [verb, ...rest] = statementWords(textAt(attributes, 'db.query.text', 'db.statement', 'db.query.summary') ?? '');
  const operation = textAt(attributes, 'db.operation.name', 'db.operation')
    ?.replace(/^BATCH /, '')
    .split(' ')[0];
  const name = [operation, verb].map((word) => word?.toLowerCase() ?? '').find((word) => DATABASE_WRITES.has(word));
  const system = textAt(attributes, 'db.system.name', 'db.system');
  const isKeyValue = system === 'redis' || system === 'valkey';
  const action = DATABASE_WRITES.get(name ?? '');
  // In SQL, SET changes only the session.
  if (!action || (name === 'set' && !isKeyValue)) return undefined;
  const table =
    textAt(attributes, 'db.collection.name', 'db.sql.table', 'db.mongodb.collection') ??
    (isKeyValue ? undefined : rest.find((word) => !NOT_A_TABLE.has(word.toLowerCase())));
  return { action, target: `db:${table ?? textAt(attributes, 'db.namespace', 'db.name') ?? system ?? 'unknown'}` };
}

function http(attributes: Attributes): Effect | undefined {
  const action = HTTP_WRITES.get(textAt(attributes, 'http.request.method', 'http.method')?.toUpperCase() ?? '');
  if (!action) return undefined;
  const full = textAt(attributes, 'url.full', 'http.url') ?? '';
  const url = URL.canParse(full) ? new URL(full) : undefined;
  const host = url?.hostname ?? textAt(attributes, 'server.address', 'net.peer.name', 'http.host') ?? 'unknown';
  const path = url?.pathname ?? textAt(attributes, 'url.path', 'http.target')?.split('?')[0] ?? '/';
  return { action, target: `http:${host}${path}` };
}

function messaging({ attributes, kind }: Span): Effect | undefined {
  const queue = textAt(attributes, 'messaging.destination.name', 'messaging.destination');
  const operation = textAt(attributes, 'messaging.operation.type', 'messaging.operation', 'messaging.operation.name');
  const isSend = operation === 'send' || operation === 'publish' || kind === PRODUCER;
  return isSend && (queue || attributes.has('messaging.system'))
    ? { action: 'send', target: `queue:${queue ?? 'unknown'}` }
    : undefined;
}

export const sideEffects: Dialect = {
  name: 'Side effects',
  markers: [
    ...['db.operation.name', 'db.operation', 'db.query.text', 'db.statement', 'db.query.summary'],
    ...['http.request.method', 'http.method'],
    ...['messaging.system', 'messaging.destination.name', 'messaging.destination'],
  ],
  read(span) {
    // The receiving side repeats what the sender did, and what failed changed nothing.
    if (span.kind === SERVER || span.kind === CONSUMER || span.status === 'error') return undefined;
    const observed = database(span.attributes) ?? messaging(span) ?? http(span.attributes);
    return observed && { observed };
  },
};
