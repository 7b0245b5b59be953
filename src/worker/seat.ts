import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { replaceFile } from "../../adapters/files/replace-file.ts";
import { type Daemon, startDaemon } from "../daemon/start.ts";
import type { Home } from "../home.ts";
import { dialDaemon } from "../socket/reach.ts";

export interface Seat {
  readonly daemon: Daemon;
  readonly state: string;
  /** Follow-ups are addressed to it, so it stays with the journal. */
  readonly name: string;
}

function nameIn(state: string): string {
  const file = join(state, "name");
  if (!existsSync(file))
    replaceFile(file, `${hostname().split(".")[0]!.slice(0, 40)}-${randomBytes(4).toString("hex")}\n`);
  return readFileSync(file, "utf8").trim();
}

/** A look at a stopped worker's journal starts a daemon there, which must not cost the next worker its name. */
async function clearAway(home: Home): Promise<void> {
  const daemon = await dialDaemon({ home });
  if (daemon?.welcome.managed)
    await daemon.control("daemon.stop").then(
      () => daemon.closed,
      () => {},
    );
  await daemon?.close();
}

/**
 * A worker is the daemon of a home of its own, under the user's config: the first that no other worker of the pool has.
 * In the user's daemon, its trees would outlive it.
 */
export async function takeSeat({ state: parent, configFile }: Home, pool: string): Promise<Seat> {
  for (let number = 1; ; number++) {
    const state = join(parent, "workers", `${pool}-${number}`);
    await clearAway({ state, configFile });
    const daemon = await startDaemon({ state, configFile }, { managed: false, signals: [] });
    if (daemon) return { daemon, state, name: nameIn(state) };
  }
}
