import { closeSync, existsSync, openSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { APPLICATION_ID, MIGRATIONS } from "./schema.ts";

export const IN_MEMORY = ":memory:";
export const SQLITE_BUSY = 5;
const SQLITE = { corrupt: 11, notADatabase: 26 };

/** The primary result code, if SQLite threw this. */
export function sqliteCode(error: unknown): number | undefined {
  return error instanceof Error && "errcode" in error ? Number(error.errcode) & 0xff : undefined;
}

function damaged(file: string, cause: string): AgentctlError {
  const way =
    "Nothing in it was changed. Restore it from a backup, or move it and its -wal file aside to start afresh.";
  return new AgentctlError("journal.damaged", `The journal ${file} cannot be read: ${cause}. ${way}`);
}

/** Says what an error from SQLite or the file system means for the user. Other errors pass through. */
export function explain(error: unknown, file: string): unknown {
  const code = sqliteCode(error);
  if (code === SQLITE.corrupt || code === SQLITE.notADatabase) return damaged(file, messageOf(error));
  if (code === undefined && !(error instanceof Error && "syscall" in error)) return error;
  const way = "What it held is safe. Free some disk space, or check its permissions, and try again.";
  return new AgentctlError("journal.unwritable", `The journal ${file} cannot be written: ${messageOf(error)}. ${way}`);
}

/** Read-only, because even closing a writable connection rewrites the file. */
function versionOf(file: string, newest: number): number {
  if (file === IN_MEMORY || !existsSync(file)) return 0;
  using database = new DatabaseSync(file, { readOnly: true });
  const query = `SELECT user_version AS version, application_id AS application, (SELECT count(*) FROM sqlite_schema) AS objects
                 FROM pragma_user_version, pragma_application_id`;
  const { version, application, objects } = database.prepare(query).get() as Record<
    "version" | "application" | "objects",
    number
  >;
  if (version > newest) {
    const message = `The journal ${file} is in format ${version}, and this agentctl reads up to ${newest}. It was left untouched. Upgrade agentctl, or use another AGENTCTL_HOME.`;
    throw new AgentctlError("journal.too_new", message);
  }
  if (objects > 0 && application !== APPLICATION_ID) throw damaged(file, "it is another program's database");
  return version;
}

/** Reads every page and changes none. Returns its format, or throws what is wrong with it. */
export function inspectJournal(file: string): number {
  try {
    const version = versionOf(file, MIGRATIONS.length);
    using database = new DatabaseSync(file, { readOnly: true, timeout: 2000 });
    const verdict = database.prepare("PRAGMA quick_check(1)").get()!.quick_check;
    if (verdict !== "ok") throw damaged(file, String(verdict));
    return version;
  } catch (error) {
    throw explain(error, file);
  }
}

/** Opens the journal and brings it up to date, in one transaction. */
export function openDatabase(file: string, migrations: readonly string[] = MIGRATIONS): DatabaseSync {
  let database: DatabaseSync | undefined;
  try {
    const version = versionOf(file, migrations.length);
    // SQLite would create it world-readable. Its -wal and -shm files take this mode too.
    if (file !== IN_MEMORY && !existsSync(file)) closeSync(openSync(file, "a", 0o600));
    database = new DatabaseSync(file, { timeout: 2000 });
    if (version === 0) database.exec("PRAGMA auto_vacuum = INCREMENTAL");
    database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
    if (version < migrations.length) {
      const stamp = `PRAGMA user_version = ${migrations.length}; PRAGMA application_id = ${APPLICATION_ID}`;
      database.exec(`BEGIN IMMEDIATE; ${migrations.slice(version).join(";")}; ${stamp}; COMMIT`);
    }
    return database;
  } catch (error) {
    database?.close();
    throw explain(error, file);
  }
}
