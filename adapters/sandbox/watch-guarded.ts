import { lstatSync, watch } from "node:fs";
import { basename, dirname } from "node:path";

function identityOf(path: string): string {
  try {
    const { ino, birthtimeNs } = lstatSync(path, { bigint: true });
    return `${ino} ${birthtimeNs}`;
  } catch {
    return "";
  }
}

/**
 * The kernel drops a mount when someone outside removes or replaces what it lies on, as `git config` does.
 * Returns a function that ends the watch.
 */
export function watchGuarded(paths: readonly string[], onReplaced: (path: string) => void): () => void {
  const identities = new Map(paths.map((path) => [path, identityOf(path)]));
  const ended = new AbortController();
  try {
    for (const [folder, inside] of Map.groupBy(paths, (path) => dirname(path))) {
      const look = (_: string, name: string | null): void => {
        const named = inside.filter((path) => name === null || basename(path) === name);
        const replaced = named.find((path) => identityOf(path) !== identities.get(path));
        if (replaced !== undefined) onReplaced(replaced);
      };
      watch(folder, { signal: ended.signal, persistent: false }, look).on("error", () => onReplaced(folder));
    }
  } catch (error) {
    ended.abort();
    throw error;
  }
  return () => ended.abort();
}
