import { chmodSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { explainError, isBusy } from "./errors.ts";
import { releaseReserveIfFull } from "./reserve.ts";

/** The garbage collector would close a connection that nothing refers to, and the lock would go with it. */
const held = new Set<DatabaseSync>();

/**
 * Takes the lock that makes one supervisor the journal's only writer, and returns its release.
 * The system frees the lock when its holder dies, however that happens. Nothing else in this process may open the file.
 */
export function tryLock(file: string): (() => void) | undefined {
  let database: DatabaseSync | undefined;
  try {
    // With no timeout at all, two supervisors that start together can both lose.
    const lock = (database = new DatabaseSync(file, { timeout: 50 }));
    chmodSync(file, 0o600);
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    // Before the supervisor needs room for its run folder and for recovery's writes.
    releaseReserveIfFull(dirname(file));
    held.add(lock);
    return () => {
      if (held.delete(lock)) lock.close();
    };
  } catch (error) {
    database?.close();
    if (isBusy(error)) return undefined;
    throw explainError(error, file, "write");
  }
}
