import { editsBetween, isSame } from "./changes.ts";
import { valueOf } from "./config.ts";
import { markSkipped, putInIndex, readIndex } from "./index-entries.ts";
import { OwnConfig } from "./own-config.ts";
import { statsOf } from "./paths.ts";
import type { Repository } from "./repository.ts";
import type { Store } from "./store.ts";

/** Takes a repository whose files have been changed already to the commit that they are of. */
export interface HeadMove {
  readonly repository: Repository;
  readonly from: string;
  readonly to: string;
  /** The branch stays where it is, as under `git submodule update`. */
  readonly detaches: boolean;
}

/** It can be repeated. What is staged stays so, and nothing happens if HEAD has gone elsewhere. */
export async function moveHead(store: Store, { repository, from, to, detaches }: HeadMove): Promise<void> {
  using git = new OwnConfig(store, repository);
  if ((await git.commitAt("HEAD")) !== from) return;
  const index = await readIndex(git);
  const all = await editsBetween(git, from, to);
  const edits = all.filter(({ path, before }) => isSame(index.get(path)?.version ?? null, before));
  await putInIndex(git, edits);
  const isSparse = valueOf(repository.settings, "core.sparsecheckout") === "true";
  const skipped = [];
  for (const { path, before, after } of edits)
    if (after && (before ? index.get(path)!.isSkipped : isSparse && !(await statsOf(repository.top, path))))
      skipped.push(path);
  await markSkipped(git, skipped);
  await git.read(["update-ref", "-m", "agentctl", ...(detaches ? ["--no-deref"] : []), "HEAD", to, from]);
}
