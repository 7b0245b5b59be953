/** Marks the file as ours: "actl". */
export const APPLICATION_ID = 0x6163746c;

/**
 * Step n takes a journal from version n to n + 1. A released step is never edited: add one, and a journal in fixtures/.
 * Columns hold today's facts, never a chart's state names, so charts can change without a migration.
 * Times are milliseconds since 1970. Every column with an agent's or a user's text is JSON from `Store.encode`.
 */
export const MIGRATIONS: readonly string[] = [
  `
  -- Both outlive their conversations, so that no handle is used twice.
  CREATE TABLE handles (handle TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
  CREATE TABLE counters (agent TEXT PRIMARY KEY, last INTEGER NOT NULL) STRICT, WITHOUT ROWID;

  CREATE TABLE conversations (
    id TEXT NOT NULL UNIQUE,
    agent TEXT NOT NULL,
    parent TEXT,
    owner TEXT NOT NULL,
    cwd TEXT NOT NULL,
    title TEXT NOT NULL,
    settings TEXT NOT NULL,
    session TEXT NOT NULL,
    offer TEXT NOT NULL,
    state TEXT NOT NULL,
    turns INTEGER NOT NULL,
    createdAt INTEGER NOT NULL,
    updatedAt INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX conversations_by_parent ON conversations (parent) WHERE parent IS NOT NULL;
  CREATE INDEX conversations_by_use ON conversations (updatedAt);
  CREATE INDEX conversations_offering ON conversations (agent) WHERE offer != 'null';

  CREATE TABLE jobs (
    id TEXT NOT NULL UNIQUE,
    -- The ids from the root down to this job, each followed by a slash: a subtree is a range of this index.
    path TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    agent TEXT NOT NULL,
    parent TEXT,
    depth INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    origin TEXT NOT NULL,
    owner TEXT NOT NULL,
    idempotencyKey TEXT,
    settings TEXT NOT NULL,
    status TEXT NOT NULL,
    stopReason TEXT NOT NULL,
    error TEXT NOT NULL,
    usage TEXT NOT NULL,
    output TEXT NOT NULL,
    denied INTEGER NOT NULL,
    -- Its result has reached its parent, or is in a report.
    collected INTEGER NOT NULL,
    -- Its subtree was stopped, so it is owed no report.
    cut INTEGER NOT NULL,
    settled INTEGER NOT NULL,
    -- A durable adapter's reference and cursor.
    checkpoint TEXT NOT NULL,
    createdAt INTEGER NOT NULL,
    startedAt INTEGER,
    endedAt INTEGER,
    cancelledAt INTEGER,
    -- Until the job_started event takes it over.
    prompt TEXT NOT NULL,
    UNIQUE (owner, idempotencyKey)
  ) STRICT;
  CREATE INDEX jobs_by_conversation ON jobs (conversation, turn);
  CREATE INDEX jobs_unsettled ON jobs (depth) WHERE settled = 0;

  CREATE TABLE approvals (
    id TEXT NOT NULL UNIQUE,
    job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    pending INTEGER NOT NULL,
    -- Its answer has been taken in as evidence for rules.
    scanned INTEGER NOT NULL,
    approval TEXT NOT NULL
  ) STRICT;
  CREATE INDEX approvals_unscanned ON approvals (scanned) WHERE scanned = 0;
  CREATE INDEX approvals_by_job ON approvals (job);
  CREATE INDEX approvals_pending ON approvals (pending) WHERE pending = 1;

  -- AUTOINCREMENT, because a reader's cursor must stay valid when the newest events are removed.
  CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    type TEXT NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX events_by_job ON events (job);

  CREATE TABLE rules (
    id TEXT NOT NULL UNIQUE,
    subject TEXT NOT NULL,
    evidence TEXT NOT NULL,
    state TEXT NOT NULL,
    version INTEGER NOT NULL,
    versions TEXT NOT NULL,
    audit TEXT NOT NULL
  ) STRICT;

  CREATE TABLE tokens (
    id TEXT NOT NULL UNIQUE,
    digest TEXT NOT NULL UNIQUE,
    scope TEXT NOT NULL,
    createdAt INTEGER NOT NULL
  ) STRICT;

  -- Children that may be alive, for the next start to sweep.
  CREATE TABLE families (mark TEXT PRIMARY KEY, boot TEXT NOT NULL, known TEXT NOT NULL) STRICT;
  `,
  `
  -- Worktrees and clones. One that holds work outlives its conversation.
  CREATE TABLE workspaces (
    id TEXT NOT NULL UNIQUE,
    path TEXT NOT NULL,
    cwd TEXT NOT NULL,
    conversation TEXT UNIQUE,
    worktree TEXT NOT NULL,
    clone TEXT NOT NULL,
    discarded INTEGER NOT NULL,
    settings TEXT NOT NULL,
    createdAt INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX workspaces_by_path ON workspaces (path);

  -- Changes to a checkout's files that are under way, for the next start to finish or to take back.
  CREATE TABLE writes (id TEXT NOT NULL UNIQUE, top TEXT NOT NULL, store TEXT NOT NULL, made INTEGER NOT NULL) STRICT;

  INSERT INTO workspaces
  SELECT
    id,
    place ->> 'path',
    cwd,
    id,
    iif(place ->> 'branch' IS NULL, 'null', json_object('branch', place ->> 'branch', 'origin', place ->> 'origin')),
    iif(place ->> 'repo' IS NULL, 'null', json_remove(place, '$.path', '$.port')),
    coalesce(settings ->> 'discarded', 0),
    json_patch('{}', json_object(
      'agent', agent,
      'configFile', settings ->> 'configFile',
      'port', place ->> 'port',
      'setUpTerms', settings -> 'setUpTerms',
      'sandboxed', settings -> 'sandboxed',
      'writable', settings -> 'writable',
      'sandbox', json((
        SELECT jobs.settings -> 'sandbox' FROM jobs
        WHERE conversation = owners.id AND jobs.settings ->> 'sandbox' IS NOT NULL ORDER BY turn DESC LIMIT 1
      )),
      'inCheckout', json(iif(settings ->> 'appliedAt' IS NULL, NULL, json_object(
        'applied', 1, 'takenOut', 0, 'pending', settings ->> 'appliedAt' != turns
      )))
    )),
    createdAt
  FROM (SELECT *, coalesce(settings -> 'worktree', settings -> 'clone') AS place FROM conversations) AS owners
  WHERE place ->> 'path' IS NOT NULL;

  UPDATE conversations SET settings = json_remove(settings, '$.worktree', '$.clone', '$.setUpTerms', '$.discarded', '$.appliedAt')
  WHERE id IN (SELECT id FROM workspaces) OR settings ->> 'appliedAt' IS NOT NULL;

  UPDATE jobs SET settings = json_set(settings, '$.replySchema', settings -> 'schema') WHERE settings ->> 'schema' IS NOT NULL;
  UPDATE jobs SET settings = json_set(
    json_remove(settings, '$.subagent', '$.remote', '$.pooled', '$.schema'),
    '$.placement',
    json(iif(
      settings ->> 'remote' IS NULL,
      json_object('kind', iif(settings ->> 'subagent', 'subagent', 'local')),
      json_object('kind', iif(settings ->> 'pooled', 'pool', 'host'), 'url', settings -> 'remote')
    ))
  );
  `,
  `
  CREATE TABLE verdicts (
    id TEXT NOT NULL UNIQUE,
    job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    snapshot TEXT NOT NULL,
    command TEXT NOT NULL,
    run TEXT NOT NULL
  ) STRICT;
  CREATE INDEX verdicts_by_job ON verdicts (job);
  CREATE INDEX jobs_died ON jobs (conversation) WHERE settled = 1 AND status NOT IN ('completed', 'cancelled');
  `,
  `
  CREATE TABLE plans (
    id TEXT NOT NULL UNIQUE,
    top TEXT NOT NULL,
    branch TEXT NOT NULL,
    name TEXT NOT NULL,
    base TEXT NOT NULL,
    terms TEXT NOT NULL,
    prose TEXT NOT NULL,
    ending TEXT NOT NULL,
    otherUsage TEXT NOT NULL,
    pullRequest TEXT NOT NULL,
    createdAt INTEGER NOT NULL,
    updatedAt INTEGER NOT NULL,
    UNIQUE (top, branch, name)
  ) STRICT;
  CREATE INDEX plans_by_use ON plans (updatedAt);

  CREATE TABLE tasks (
    id TEXT NOT NULL UNIQUE,
    plan TEXT NOT NULL REFERENCES plans (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    spec TEXT NOT NULL,
    conversation TEXT,
    landed TEXT NOT NULL,
    failed TEXT NOT NULL
  ) STRICT;
  CREATE INDEX tasks_by_plan ON tasks (plan, position);
  `,
];
