import { existsSync, watch } from "node:fs";
import { dirname } from "node:path";

/** Calls `react` once, when any of the files has been deleted. Returns the function that ends the watch. */
export function onRemoval(files: readonly string[], react: () => void): () => void {
  const watchers = files.flatMap((file) => {
    const look = (change: string): void => {
      if (change !== "rename" || existsSync(file)) return;
      stop();
      react();
    };
    try {
      return watch(dirname(file), { persistent: false }, look).on("error", () => {});
    } catch {
      // The system is out of watches, or this is a named pipe on Windows. All else works without.
      return [];
    }
  });
  const stop = (): void => watchers.forEach((watcher) => watcher.close());
  return stop;
}
