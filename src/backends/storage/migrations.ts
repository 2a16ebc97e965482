/**
 * The store's format version is the number of these that have run. It covers the journal's layout and the JSON in
 * `src/contracts/records.ts` as well as the tables. Add to the end; an entry that has been released never changes.
 */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE progress (
    partition_id INTEGER PRIMARY KEY,
    position INTEGER NOT NULL
  );

  CREATE TABLE traces (
    trace_id TEXT NOT NULL,
    partition_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    first_position INTEGER NOT NULL,
    closed INTEGER NOT NULL,
    graded_here INTEGER NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (trace_id, partition_id)
  );
  CREATE INDEX traces_by_key ON traces (key);
  CREATE INDEX traces_by_age ON traces (first_position);
  CREATE INDEX open_traces ON traces (partition_id) WHERE NOT closed;

  CREATE TABLE conversations (
    key TEXT NOT NULL UNIQUE,
    partition_id INTEGER NOT NULL,
    wake_ms INTEGER,
    unconsulted INTEGER NOT NULL,
    expired INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    outcome_id INTEGER NOT NULL,
    service TEXT,
    agent TEXT,
    version TEXT,
    record TEXT NOT NULL
  );
  CREATE INDEX conversations_by_start ON conversations (start_ms, key, outcome_id, service, agent, version);
  CREATE INDEX conversations_by_wake ON conversations (partition_id, wake_ms) WHERE wake_ms IS NOT NULL;
  CREATE INDEX conversations_to_consult ON conversations (partition_id) WHERE unconsulted;

  CREATE TABLE tombstones (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE
  );

  CREATE TABLE outcomes (
    id INTEGER PRIMARY KEY,
    grades TEXT NOT NULL UNIQUE
  );

  CREATE TABLE outbox (
    feed TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    position INTEGER NOT NULL,
    queued_ms INTEGER NOT NULL,
    trace_id TEXT NOT NULL,
    notice TEXT NOT NULL,
    UNIQUE (feed, sequence)
  );

  -- In a cluster: the messages of the state stream that speak of each trace, for an erasure to delete.
  CREATE TABLE mentions (
    sequence INTEGER NOT NULL,
    trace_id TEXT NOT NULL,
    PRIMARY KEY (sequence, trace_id)
  ) WITHOUT ROWID;

  CREATE TABLE marks (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, name)
  ) WITHOUT ROWID;
  `,
  `
  CREATE TABLE wordings (
    id INTEGER PRIMARY KEY,
    wording TEXT NOT NULL UNIQUE
  );
  `,
  // Verdicts are stored without their ids. Rows that have them are read as they are.
  'SELECT 1',
  `
  ALTER TABLE conversations ADD COLUMN end_ms INTEGER NOT NULL DEFAULT 0;
  UPDATE conversations
  SET end_ms = start_ms + max(0, CAST(ifnull(iif(json_valid(record), record ->> '$.summary.duration_ms', 0), 0) AS INTEGER));
  CREATE INDEX conversations_by_end ON conversations (end_ms, key, outcome_id, service, agent, version);

  CREATE TABLE findings (
    id TEXT NOT NULL UNIQUE,
    key TEXT NOT NULL,
    group_id INTEGER NOT NULL,
    at_ms INTEGER NOT NULL,
    digest TEXT,
    record TEXT NOT NULL
  );
  CREATE INDEX findings_by_key ON findings (key);

  CREATE TABLE finding_groups (
    id INTEGER PRIMARY KEY,
    ruleset TEXT NOT NULL,
    rule TEXT NOT NULL,
    mode TEXT NOT NULL,
    severity TEXT NOT NULL,
    status TEXT NOT NULL,
    tool TEXT NOT NULL,
    service TEXT NOT NULL,
    agent TEXT NOT NULL,
    version TEXT NOT NULL,
    UNIQUE (ruleset, rule, mode, severity, status, tool, service, agent, version)
  );

  CREATE TABLE finding_index (
    label INTEGER NOT NULL,
    group_id INTEGER NOT NULL,
    at_ms INTEGER NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (label, group_id, at_ms, id)
  ) WITHOUT ROWID;

  CREATE TABLE finding_counts (
    label INTEGER NOT NULL,
    group_id INTEGER NOT NULL,
    period_ms INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    findings INTEGER NOT NULL,
    PRIMARY KEY (label, group_id, period_ms, start_ms)
  ) WITHOUT ROWID;

  CREATE TABLE reviews (
    sequence INTEGER PRIMARY KEY,
    finding_id TEXT NOT NULL,
    notice_due INTEGER NOT NULL,
    record TEXT NOT NULL
  );
  CREATE INDEX reviews_by_finding ON reviews (finding_id);
  CREATE INDEX reviews_to_announce ON reviews (finding_id) WHERE notice_due;

  CREATE TABLE review_aliases (
    finding_id TEXT NOT NULL,
    alias TEXT NOT NULL,
    PRIMARY KEY (finding_id, alias)
  ) WITHOUT ROWID;
  CREATE INDEX reviewed_by_alias ON review_aliases (alias);

  CREATE TABLE quotas (
    id INTEGER PRIMARY KEY,
    record TEXT NOT NULL
  );

  CREATE TABLE contributions (
    quota_id INTEGER NOT NULL,
    group_hash TEXT NOT NULL,
    at_us INTEGER NOT NULL,
    trace_id TEXT NOT NULL,
    ordinal INTEGER NOT NULL,
    key TEXT NOT NULL,
    amount TEXT,
    sure INTEGER NOT NULL,
    standing TEXT,
    judged_by TEXT,
    expired INTEGER NOT NULL,
    PRIMARY KEY (quota_id, group_hash, at_us, trace_id, ordinal)
  ) WITHOUT ROWID;
  CREATE INDEX contributions_by_trace ON contributions (trace_id);
  CREATE INDEX contributions_by_key ON contributions (key);
  CREATE INDEX contributions_by_time ON contributions (quota_id, expired, at_us, trace_id, ordinal);

  CREATE TABLE quota_sweeps (
    quota_id INTEGER NOT NULL,
    group_hash TEXT NOT NULL,
    cause TEXT NOT NULL,
    from_us INTEGER NOT NULL,
    to_us INTEGER NOT NULL,
    PRIMARY KEY (quota_id, group_hash, cause)
  ) WITHOUT ROWID;

  -- The findings of the runs that are stored already are filled in after the start, in the order of their keys.
  INSERT INTO marks SELECT 'findings', 'backfill', '""' FROM conversations LIMIT 1;
  `,
];

/** An older store that is opened only to be read has no table of findings. */
export const FORMAT_WITH_FINDINGS = 4;

/** The oldest format that can be read as it is, by a command that may not upgrade it. */
export const OLDEST_READABLE = 1;
