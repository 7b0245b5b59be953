import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createState, type Home, xdgFolder } from "../home.ts";

/** SQLite opens no path above 512 bytes, and resolves links before it counts. */
const MAX_FOLDER_BYTES = 480;

export interface Storage {
  readonly journal: string;
  readonly lock: string;
}

/** A home too long for SQLite holds a link to a folder in the usual place for state. */
function linkedFolder(state: string): string {
  const link = join(state, "storage");
  if (!existsSync(link)) {
    const parent = join(xdgFolder(process.env.XDG_STATE_HOME, ".local/state"), "long-homes");
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    const folder = mkdtempSync(join(parent, "home-"));
    try {
      symlinkSync(folder, link);
    } catch (error) {
      rmSync(folder, { recursive: true });
      // Unless a racing start made the link first.
      if (!existsSync(link)) throw error;
    }
  }
  return realpathSync.native(link);
}

export function storageOf(home: Home): Storage {
  createState(home);
  const state = realpathSync.native(home.state);
  const folder = Buffer.byteLength(state) > MAX_FOLDER_BYTES ? linkedFolder(state) : state;
  return { journal: join(folder, "journal.db"), lock: join(folder, "lock.db") };
}
