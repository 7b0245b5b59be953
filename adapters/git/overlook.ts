import { dirname, join, relative } from "node:path";
import { findCheckout } from "./find-checkout.ts";
import { git, type GitCaller } from "./git.ts";
import { type GitPath, gitPathOf, joinRecords, shownPath, splitRecords } from "./paths.ts";

/** Has git leave these files as they are: `status` and `add` pass them over, and `checkout .` does not restore them. */
export async function overlook(top: string, paths: readonly GitPath[], caller: GitCaller): Promise<void> {
  const byRepository = Map.groupBy(paths, (path) => findCheckout(dirname(join(top, shownPath(path)))) ?? top);
  for (const [repository, own] of byRepository) {
    const prefix = repository === top ? "" : `${gitPathOf(relative(top, repository))}/`;
    const tracked = new Set(splitRecords(await git(repository, caller, ["ls-files", "-z"])));
    const input = joinRecords(own.map((path) => path.slice(prefix.length)).filter((path) => tracked.has(path)));
    await git(repository, caller, ["update-index", "--skip-worktree", "-z", "--stdin"], { input });
  }
}
