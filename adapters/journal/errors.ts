import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";

/** SQLite's primary result codes. */
const SQLITE = {
  permission: 3,
  busy: 5,
  readOnly: 8,
  io: 10,
  corrupt: 11,
  full: 13,
  cannotOpen: 14,
  lockProtocol: 15,
  tooBig: 18,
  notADatabase: 26,
} as const;

const NO_ROOM = "Free some disk space, for instance with `agentctl gc --older-than 30d`";
const NO_ACCESS = "Check the owner and mode of the file and its folder, and that the disk is not mounted read-only";
const BAD_DISK = "Free some disk space if a quota or a limit on file size has been reached, or else check the disk";

/** The faults of the file or its disk, and the way out of each. All others are the fault of one statement. */
const WAYS_OUT: Readonly<Record<number | string, string>> = {
  [SQLITE.full]: NO_ROOM,
  [SQLITE.io]: BAD_DISK,
  [SQLITE.readOnly]: NO_ACCESS,
  [SQLITE.permission]: NO_ACCESS,
  [SQLITE.cannotOpen]: `${NO_ACCESS}, nor full, and that the limit on open files has not been reached`,
  ENOSPC: NO_ROOM,
  EDQUOT: BAD_DISK,
  EACCES: NO_ACCESS,
  EPERM: NO_ACCESS,
  EROFS: NO_ACCESS,
};

function sqliteCode(error: unknown): number | undefined {
  return error instanceof Error && "errcode" in error ? Number(error.errcode) & 0xff : undefined;
}

/** Whether SQLite threw this because another connection holds a lock. */
export function isBusy(error: unknown): boolean {
  const code = sqliteCode(error);
  return code === SQLITE.busy || code === SQLITE.lockProtocol;
}

export function lockedError(file: string, way = "Close that program, and try again."): AgentctlError {
  const message = `The journal ${file} is locked by another program, such as an SQLite shell or a backup. ${way}`;
  return new AgentctlError("daemon.locked", message);
}

export function damagedError(file: string, cause: string): AgentctlError {
  const way =
    "Nothing in it was changed. Restore it from a backup, or move it and its -wal file aside to start afresh.";
  return new AgentctlError("journal.damaged", `The journal ${file} cannot be read: ${cause}. ${way}`);
}

/**
 * Says what an error from SQLite or the file system means for the user. Other errors pass through.
 * `journal.unwritable` and `journal.damaged` halt the core, so no fault of a single statement gets those codes.
 */
export function explainError(error: unknown, file: string, access: "read" | "write"): unknown {
  const systemCode = error instanceof Error && "syscall" in error && "code" in error ? String(error.code) : undefined;
  const code = sqliteCode(error) ?? systemCode;
  if (code === undefined) return error;
  const cause = messageOf(error);
  if (isBusy(error)) return lockedError(file);
  if (code === SQLITE.corrupt || code === SQLITE.notADatabase) return damagedError(file, cause);
  if (code === SQLITE.tooBig)
    return new AgentctlError("limit.size", `A value is too large for the journal ${file}: ${cause}.`);

  const way = WAYS_OUT[code] ?? (systemCode && "Correct that");
  const options = { cause: error };
  if (way === undefined) {
    const message = `The journal ${file} refused a ${access}: ${cause}. This is a defect in agentctl; please report it.`;
    return new AgentctlError("internal.error", message, options);
  }
  if (access === "read") {
    const advice = code === SQLITE.io ? "Check the disk" : way;
    return new AgentctlError("internal.error", `The journal ${file} cannot be read: ${cause}. ${advice}.`, options);
  }
  const message = `The journal ${file} cannot be written: ${cause}. What it held is safe. ${way}, and try again.`;
  return new AgentctlError("journal.unwritable", message, options);
}
