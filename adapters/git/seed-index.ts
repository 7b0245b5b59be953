import { copyFile, rename, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { git, type GitCaller } from "./git.ts";
import { CONVERTED, entriesIn, FILTERED, indexInfoOf } from "./index-entries.ts";
import { joinRecords, splitRecords } from "./paths.ts";
import { convertsLineEnds, type Repository } from "./repository.ts";
import type { Store } from "./store.ts";

export async function copyIndex(
  { gitDir }: Repository,
  to: string,
  amend = async (): Promise<void> => {},
): Promise<void> {
  const { mtime } = await stat(join(gitDir, "index"));
  await copyFile(join(gitDir, "index"), to);
  await amend();
  // Git distrusts an entry that is as new as its index, so the copy gets that time back once it is written.
  await utimes(to, mtime, mtime);
}

/**
 * Starts a store's index from the checkout's, so that a file which git has already is neither read nor copied.
 * An entry that may not stand for the bytes on the disk loses its times, which makes git compare it, or is left out.
 */
export async function seedIndex(store: Store, repository: Repository, caller: GitCaller): Promise<void> {
  const { top } = repository;
  const list = (...args: string[]): Promise<Buffer> => git(top, caller, ["ls-files", "-z", ...args]);
  const [all, filtered, staged] = await Promise.all([
    list("--stage", "-v"),
    list("--", ...FILTERED),
    // Git may prune what was staged and never committed. Before the first commit, that is everything.
    git(top, caller, ["diff-index", "--cached", "--name-only", "-z", "HEAD", "--"]).catch(() => list()),
  ]);
  const unusual = entriesIn(all, "unusual").map(({ path }) => path);
  const leftOut = [...unusual, ...splitRecords(filtered), ...splitRecords(staged)];
  const removals = joinRecords(leftOut.map((path) => indexInfoOf(repository, path, null)));

  await store.withScratch(async (index) => {
    async function enterWithoutTimes(pathspec: readonly string[]): Promise<void> {
      const input = Buffer.concat([await list("--stage", "--", ...pathspec), removals]);
      await store.write(["update-index", "--force-write-index", "-z", "--index-info"], { index, input });
    }
    try {
      await copyIndex(repository, index, () => enterWithoutTimes(convertsLineEnds(repository) ? ["."] : CONVERTED));
    } catch {
      // A split or a sparse index cannot be read away from its repository.
      await rm(index, { force: true });
      await enterWithoutTimes(["."]);
    }
    await rename(index, store.path("index"));
  });
}
