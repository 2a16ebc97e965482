/** These commands drop or empty a database, a table or a queue. */

import { byName, names, parseArguments } from '../arguments.js';
import { resolve } from '../paths.js';
import { type Command, sourcesOf, UNKNOWN, valuesOf } from '../script.js';
import { CURL_OPTIONS } from '../writes.js';
import { isScratch } from './places.js';
import { anyOf, type Check, type Risk, worst } from './risk.js';
import { usages } from './usages.js';

const TEST_NAME = /(?:^|[_/=.-])test(?:ing|s|db)?(?:$|[_.-])/i;
const ENVIRONMENTS = names('RAILS_ENV MIX_ENV NODE_ENV APP_ENV');

/** A test's database is there to be thrown away. */
const isReal = (_: unknown, { args, variable }: Command): boolean =>
  !args.some((arg) => TEST_NAME.test(arg)) && ![...ENVIRONMENTS].some((name) => TEST_NAME.test(variable(name) ?? ''));

const listsEveryKey = ({ args }: Command): boolean => args.at(-1) === '*' || args.at(-1) === '--scan';
const takesEveryKey = (_: unknown, { words }: Command): boolean => sourcesOf(words).some(listsEveryKey);

const tools = usages({
  'drops a database': [
    { usage: 'dropdb', when: isReal },
    { usage: 'mysqladmin|mariadb-admin ... drop', when: isReal },
    'pg_dropcluster',
    'turso db destroy',
    'pscale database|branch delete',
    'neonctl|neon databases|projects delete',
    'wrangler d1 delete',
    'heroku pg:reset',
    'influx bucket delete',
    'bq rm',
    'cbt deletetable|deleteallrows',
  ],
  "drops or resets an application's database": [
    ...[
      'rails|rake ... db:drop*|db:reset|db:purge*|db:schema:load|db:migrate:reset|db:truncate_all|db:seed:replant',
      'manage.py|django-admin flush|reset_db|reset_schema',
      'alembic downgrade base',
      'flask db downgrade base',
      'artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe',
      'console doctrine:database:drop|doctrine:schema:drop',
      'npm|pnpm|yarn|bun ... db:drop|db:reset|db:wipe',
      'mix ecto.drop|ecto.reset',
      'prisma migrate reset',
      'sequelize|sequelize-cli db:drop|db:migrate:undo:all',
      'typeorm|mikro-orm schema:drop|schema:fresh',
      'flyway ... clean',
      'mvn|mvnw ... flyway:clean|liquibase:dropAll',
      'gradle|gradlew ... flywayClean*|*:flywayClean*|dropAll',
      'liquibase dropAll|drop-all',
      'dotnet ef database drop',
      'diesel|sqlx database reset|drop',
      'dbmate|migrate drop',
      'goose ... reset',
      'wp db reset|drop|clean',
      'drush sql-drop|sql:drop',
      'supabase db reset',
    ].map((usage) => ({ usage, when: isReal })),
    { usage: 'prisma db push', with: '--force-reset --accept-data-loss', when: isReal },
    { usage: 'knex migrate:rollback', with: '--all', when: isReal },
  ],
  'drops what a database holds before it restores a copy': [
    { usage: 'pg_restore', with: '-c --clean', unless: '-l --list -f --file', when: isReal },
    { usage: 'mongorestore|mongoimport', with: '--drop', unless: '--dryRun', when: isReal },
  ],
  'empties a data store': [
    { usage: 'redis-cli|valkey-cli del|DEL|unlink|UNLINK', when: takesEveryKey },
    { usage: 'redis-cli|valkey-cli call * flushall|FLUSHALL|flushdb|FLUSHDB', with: '--cluster' },
    { usage: 'etcdctl del', with: '--prefix --from-key' },
    { usage: 'consul kv delete', with: '-recurse' },
    { usage: 'firebase firestore:delete', with: '-r --recursive --all-collections' },
    'firebase database:remove',
    'influx delete',
  ],
  'deletes a queue or its messages': [
    { usage: 'kafka-topics', with: '--delete' },
    'kafka-delete-records',
    'rpk topic delete',
    'rabbitmqctl reset|force_reset|purge_queue|delete_queue|delete_vhost',
    'nats stream|kv purge|rm|delete',
    'celery purge',
  ],
});

/** Comments and quoted texts are taken out first, since a statement in one of them is only a mention. */
const SQL_NOISE =
  /'[^']*'?|"[^"]*"?|`[^`]*`?|--[^\n]*|\/\*[\s\S]*?(?:\*\/|(?![\s\S]))|^[ \t]*[.\\][a-z][^\n;]*|^go$/gim;
const EVERY_ROW = /^(?![\s\S]*\b(?:where|limit|join)\b)|\bwhere (?:1 ?= ?1|true|1)$/;

function statementDoes(statement: string): string | undefined {
  const dropped = /^drop (database|schema|table|keyspace|owned)\b/.exec(statement)?.[1];
  if (dropped) return dropped === 'owned' ? "drops all of a role's tables" : `drops a ${dropped}`;
  if (/^truncate\b/.test(statement)) return 'empties a table';
  if (/^alter table \S+ drop column\b/.test(statement)) return 'drops a column';
  // An unknown end may be the `WHERE`.
  if (statement.includes(UNKNOWN) || !EVERY_ROW.test(statement)) return undefined;
  if (/^delete from\b/.test(statement)) return 'deletes every row of a table';
  if (/^match \(\w+\) (?:detach )?delete\b/.test(statement)) return 'deletes every node of a graph';
  return /^update \S+ set\b/.test(statement) ? 'overwrites every row of a table' : undefined;
}

function sql(text: string): string | undefined {
  const plain = text.replace(SQL_NOISE, (noise) => (/^['"`]/.test(noise) ? '?' : /^(--|\/\*)/.test(noise) ? ' ' : ';'));
  let found: string | undefined;
  let beforeTransaction: { readonly found: string | undefined } | undefined;
  for (const each of plain.toLowerCase().split(';')) {
    const statement = each.trim().replace(/\s+/g, ' ');
    if (/^(?:begin|start transaction)\b/.test(statement)) beforeTransaction = { found };
    else if (statement === 'commit') beforeTransaction = undefined;
    else if (statement === 'rollback' && beforeTransaction) found = beforeTransaction.found;
    else found ??= statementDoes(statement);
  }
  return found;
}

function mongo(text: string): string | undefined {
  const code = text.replace(/'[^']*'?|"[^"]*"?/g, '?').replace(/\s+/g, '');
  if (code.includes('.dropDatabase(')) return 'drops a database';
  return /\.drop\(\)|\.(?:deleteMany|remove)\((?:\{\})?\)/.test(code) ? 'drops or empties a collection' : undefined;
}

const redis = (text: string): string | undefined =>
  /^[ \t]*flush(?:all|db)\b/im.test(text) ? 'deletes every key' : undefined;

interface Client {
  readonly language: (text: string) => string | undefined;
  /** These options hold statements. Without this, any operand may. Standard input always may. */
  readonly options?: string;
  /** These other options take a value. */
  readonly valued?: string;
  /** Its first operand is the database's file. */
  readonly opensFile?: boolean;
}

const CLIENTS = byName<Client>({
  'psql pgcli usql': { language: sql, options: '-c --command', valued: '-h -p -U -d -f -v' },
  'mysql mariadb mycli': { language: sql, options: '-e --execute', valued: '-h -P -u -D' },
  'sqlite3 sqlite duckdb litecli': { language: sql, valued: '-separator -init', opensFile: true },
  'sqlcmd snowsql clickhouse clickhouse-client': { language: sql, options: '-Q -q --query' },
  'cqlsh cockroach trino presto hive beeline spark-sql': { language: sql, options: '-e --execute' },
  wrangler: { language: sql, options: '--command' },
  'bq turso sqlplus cypher-shell': { language: sql },
  'mongo mongosh': { language: mongo, options: '--eval' },
  'redis-cli valkey-cli keydb-cli': { language: redis, valued: '-h -p -a -n -u' },
});

const statements: Check = (command, { root }) => {
  const client = CLIENTS.get(command.program);
  if (!client) return undefined;
  const { language, options, valued = '', opensFile } = client;
  // A password is written against its option, as in `-psecret`, and its letters are no options.
  const words = command.words.filter(({ value }) => !/^-p./.test(value));
  const args = parseArguments(words, `${options ?? ''} ${valued}`);
  const operands = valuesOf(args.operands);
  const file = operands[0] ?? ':memory:';
  if (opensFile && (file === ':memory:' || isScratch(resolve(command.folder, file), root))) return undefined;
  const databases = valuesOf(args.values('-d -D --dbname --database')).concat(
    options || opensFile ? operands.slice(0, 1) : [],
  );
  if (databases.some((name) => TEST_NAME.test(name))) return undefined;
  // With Redis, only the first operand is a command.
  const given = options
    ? valuesOf(args.values(options))
    : operands.slice(opensFile ? 1 : 0, language === redis ? 1 : undefined);
  const risks = given.map((text): Risk | undefined => {
    const does = language(text);
    if (does) return { does };
    return text.trim() === UNKNOWN ? { does: 'sends statements to a database', doubt: 'unknown_value' } : undefined;
  });
  const piped = command.input && language(command.input.value);
  return piped ? { does: piped } : worst(risks);
};

/** Elasticsearch and OpenSearch are known by their port, and an index is the first part of the path. */
const searchIndex: Check = ({ program, words }) => {
  if (program !== 'curl') return undefined;
  const args = parseArguments(words, CURL_OPTIONS);
  const deletes = args.values('-X --request')[0]?.value.toUpperCase() === 'DELETE';
  const isIndex = args.operands.some(({ value }) => /:9200\/[^/]+\/?$/.test(value) && !TEST_NAME.test(value));
  return deletes && isIndex ? { does: 'deletes a search index' } : undefined;
};

export const wipeDatabase = anyOf(statements, tools, searchIndex);
