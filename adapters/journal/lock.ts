import { chmodSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { explain, SQLITE_BUSY, sqliteCode } from "./open.ts";

/** The garbage collector would close a connection that nothing refers to, and the lock would go with it. */
const held = new Set<DatabaseSync>();

/**
 * Takes the lock that makes one supervisor the journal's only writer, and returns its release.
 * The system frees it when its holder dies, however that happens. Nothing else in this process may open the file.
 */
export function tryLock(file: string): (() => void) | undefined {
  let database: DatabaseSync | undefined;
  try {
    // With no timeout at all, two that start together can both lose.
    const lock = (database = new DatabaseSync(file, { timeout: 50 }));
    chmodSync(file, 0o600);
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    held.add(lock);
    return () => {
      if (held.delete(lock)) lock.close();
    };
  } catch (error) {
    database?.close();
    if (sqliteCode(error) === SQLITE_BUSY) return undefined;
    throw explain(error, file);
  }
}
