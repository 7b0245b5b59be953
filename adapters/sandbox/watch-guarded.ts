import { lstatSync, watch } from "node:fs";
import { basename, dirname } from "node:path";
import type { PathRules } from "../../machines/domain/sandbox.ts";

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
export function watchGuarded(rules: PathRules, onReplaced: (path: string) => void): () => void {
  const paths = rules.map(({ path }) => path);
  const identities = new Map(paths.map((path) => [path, identityOf(path)]));
  // An editor's swap file comes and goes, and there is nothing to read while it is gone.
  const mayGo = new Set(rules.flatMap(({ path, why }) => (why === "ignored" ? path : [])));
  const isReplaced = (path: string): boolean => {
    const identity = identityOf(path);
    return identity !== identities.get(path) && !(identity === "" && mayGo.has(path));
  };
  const ended = new AbortController();
  try {
    for (const [folder, inside] of Map.groupBy(paths, (path) => dirname(path))) {
      const look = (_: string, name: string | null): void => {
        const named = inside.filter((path) => name === null || basename(path) === name);
        const replaced = named.find(isReplaced);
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
