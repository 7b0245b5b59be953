import { existsSync, type FSWatcher, watch } from "node:fs";
import { dirname } from "node:path";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";

/** Calls `react` when the file has been deleted, until the scope closes. */
export function watchRemoval(file: string, react: () => void): Effect.Effect<void, never, Scope.Scope> {
  const look = (change: string): void => (change === "rename" && !existsSync(file) ? react() : undefined);
  const start = (): FSWatcher => watch(dirname(file), { persistent: false }, look).on("error", () => {});
  // The system may be out of watches, or this may be a named pipe on Windows. All else works without.
  return Effect.ignore(Effect.acquireRelease(Effect.try(start), (watcher) => Effect.sync(() => watcher.close())));
}
