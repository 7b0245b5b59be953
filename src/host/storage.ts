import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { createState, type Home } from "../home.ts";

/** SQLite opens no path above 512 bytes, and resolves links before it counts. */
const MAX_FOLDER_BYTES = 480;

export interface Storage {
  readonly journal: string;
  readonly lock: string;
}

/** For a home too long for SQLite, earlier versions put the journal elsewhere and left a link to it. */
function linkedFolder(state: string): string {
  const link = join(state, "storage");
  if (existsSync(link)) return realpathSync.native(link);
  throw new AgentctlError(
    "config.invalid",
    `The state folder's path is longer than the ${MAX_FOLDER_BYTES} bytes that SQLite can open. Set AGENTCTL_HOME to a shorter one.`,
  );
}

export function storageOf(home: Home): Storage {
  createState(home);
  const state = realpathSync.native(home.state);
  const folder = Buffer.byteLength(state) > MAX_FOLDER_BYTES ? linkedFolder(state) : state;
  return { journal: join(folder, "journal.db"), lock: join(folder, "lock.db") };
}
