import { closeSync, existsSync, openSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { MIB } from "../files/read-file.ts";
import { damagedError, explainError } from "./errors.ts";
import { APPLICATION_ID, MIGRATIONS } from "./schema.ts";

export const IN_MEMORY = ":memory:";

/** How long opening, and a reader, wait for a lock that another program holds. In milliseconds. */
export const LOCK_PATIENCE = 2000;
/** Waiting stops the event loop, so the writer only sits out the briefest locks. Its caller tries again later. */
const WRITER_LOCK_PATIENCE = 3;
/** One large transaction would otherwise leave the write-ahead log large for good. */
const KEPT_LOG_BYTES = 8 * MIB;

/** Read-only, because even closing a writable connection rewrites the file. */
function versionOf(file: string, newest: number): number {
  if (file === IN_MEMORY || !existsSync(file)) return 0;
  using database = new DatabaseSync(file, { readOnly: true, timeout: LOCK_PATIENCE });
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
  if (objects > 0 && application !== APPLICATION_ID) throw damagedError(file, "it is another program's database");
  return version;
}

/** Reads every page and changes none. Returns the journal's format, or throws what is wrong with the file. */
export function inspectJournal(file: string): number {
  try {
    const version = versionOf(file, MIGRATIONS.length);
    using database = new DatabaseSync(file, { readOnly: true, timeout: LOCK_PATIENCE });
    const verdict = database.prepare("PRAGMA quick_check(1)").get()?.quick_check;
    if (verdict !== "ok") throw damagedError(file, String(verdict));
    return version;
  } catch (error) {
    throw explainError(error, file, "read");
  }
}

/** Opens the journal and brings it up to date, in one transaction. */
export function openDatabase(file: string, migrations: readonly string[] = MIGRATIONS): DatabaseSync {
  let database: DatabaseSync | undefined;
  try {
    const version = versionOf(file, migrations.length);
    // SQLite would create the file world-readable. Its -wal and -shm files take this mode too.
    if (file !== IN_MEMORY && !existsSync(file)) closeSync(openSync(file, "a", 0o600));
    database = new DatabaseSync(file, { timeout: LOCK_PATIENCE });
    if (version === 0) database.exec("PRAGMA auto_vacuum = INCREMENTAL");
    // On macOS a plain fsync leaves the data in the drive's cache.
    database.exec("PRAGMA fullfsync = ON; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
    // Blanks most of what is deleted with no further write, for when the disk is too full to erase it all.
    database.exec("PRAGMA secure_delete = FAST");
    // The lock is taken even with nothing to migrate, so that a program which holds it is named at once.
    database.exec("BEGIN IMMEDIATE");
    if (version < migrations.length) {
      const stamp = `PRAGMA user_version = ${migrations.length}; PRAGMA application_id = ${APPLICATION_ID}`;
      database.exec(`${migrations.slice(version).join(";")}; ${stamp}`);
    }
    database.exec(
      `COMMIT; PRAGMA busy_timeout = ${WRITER_LOCK_PATIENCE}; PRAGMA journal_size_limit = ${KEPT_LOG_BYTES}`,
    );
    return database;
  } catch (error) {
    database?.close();
    throw explainError(error, file, "write");
  }
}
