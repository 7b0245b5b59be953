import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { replaceFile } from "../../adapters/files/replace-file.ts";
import type { AgentctlError } from "../../machines/domain/failure.ts";
import { acquireDaemon, type RunningDaemon } from "../daemon/daemon.ts";
import type { Home } from "../home.ts";
import { tryAsync, trySync } from "../host/typed-failure.ts";
import { dialDaemon } from "../socket/reach.ts";

export interface OwnHome {
  readonly daemon: RunningDaemon;
  readonly state: string;
  /** Follow-ups are addressed to this name, so the name stays with the journal. */
  readonly name: string;
}

function nameIn(state: string): string {
  const file = join(state, "name");
  if (!existsSync(file))
    replaceFile(file, `${hostname().replace(/\..*/, "").slice(0, 40)}-${randomBytes(4).toString("hex")}\n`);
  return readFileSync(file, "utf8").trim();
}

/** A look at a stopped worker's journal starts a daemon there, which must not cost the next worker its name. */
async function stopManagedDaemon(home: Home): Promise<void> {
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
 * In the user's daemon, the trees would outlive their worker.
 */
export const acquireOwnHome = Effect.fnUntraced(function* (
  { state: parent, configFile }: Home,
  pool: string,
): Effect.fn.Return<OwnHome, AgentctlError, Scope.Scope> {
  for (let number = 1; ; number++) {
    const state = join(parent, "workers", `${pool}-${number}`);
    yield* tryAsync(() => stopManagedDaemon({ state, configFile }));
    const daemon = yield* acquireDaemon({ state, configFile }, { managed: false });
    if (daemon) return { daemon, state, name: yield* trySync(() => nameIn(state)) };
  }
});
