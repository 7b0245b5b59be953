import { markSkipped, readIndex } from "./index-entries.ts";
import { OwnConfig } from "./own-config.ts";
import { type OwnRepository, prefixOf, repositoryIn } from "./own-repository.ts";
import type { GitPath } from "./paths.ts";
import type { Store } from "./store.ts";

/** Has git leave these files as they are: `status` and `add` pass them over, and `checkout .` does not restore them. */
export async function overlook(store: Store, top: string, own: OwnRepository, paths: readonly GitPath[]) {
  using git = new OwnConfig(store, repositoryIn(top, own));
  const [index, prefix] = [await readIndex(git), prefixOf(own)];
  const inside = paths.filter((path) => path.startsWith(prefix)).map((path) => path.slice(prefix.length));
  await markSkipped(
    git,
    inside.filter((path) => index.has(path)),
  );
}
