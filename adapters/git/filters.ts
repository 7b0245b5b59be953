// Between the files in a commit and those on the disk. The user's filters are the only programs that our git ever runs.
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Program } from "../process/supervised.ts";
import type { Edit, Version } from "./changes.ts";
import { putInIndex, withAttribute } from "./index-entries.ts";
import { OwnConfig } from "./own-config.ts";
import { type OwnRepository, repositoryIn } from "./own-repository.ts";
import { type GitPath, joinRecords } from "./paths.ts";
import { readPresent } from "./present-files.ts";
import type { Store } from "./store.ts";

/** Runs git in the workspace's sandbox, if it has one. `folder` must be writable there. */
export type RunFilters = (program: Program, input: Buffer, folder: string) => Promise<void>;

export interface FilterSite {
  readonly path: string;
  readonly store: Store;
  readonly runFilters: RunFilters;
}

/** Runs a command that takes paths. Only those that have a filter are given to a git that knows of filters. */
export async function runOnFiles(
  { path, store, runFilters }: FilterSite,
  own: OwnRepository,
  paths: readonly GitPath[],
  use: (git: OwnConfig, run: (args: readonly string[], index?: string) => Promise<void>) => Promise<void>,
  lfsStorage?: string,
): Promise<void> {
  const repository = repositoryIn(path, own);
  const settings = [...own.filters, ...(lfsStorage === undefined ? [] : [["lfs.storage", lfsStorage] as const])];
  using plain = new OwnConfig(store, repository);
  using filtering = new OwnConfig(store, repository, { settings, lenders: [own.mirror] });
  const filtered = own.filters.length > 0 ? await withAttribute(plain, paths, "filter") : new Set<GitPath>();
  const others = paths.filter((one) => !filtered.has(one));
  await use(filtering, async (args, index) => {
    const words = [...args, "-z", "--stdin"];
    if (others.length > 0) await plain.read(words, { index, input: joinRecords(others) });
    if (filtered.size > 0)
      await runFilters(filtering.program(words, { index }), joinRecords([...filtered]), filtering.folder);
  });
}

/** What a checkout would put on the disk for these versions. Their content is then in the site's store. */
export async function asCheckedOut(
  site: FilterSite,
  own: OwnRepository,
  files: readonly Pick<Edit, "path" | "after">[],
): Promise<Map<GitPath, Version>> {
  const found = new Map<GitPath, Version>(files.map(({ path }) => [path, null]));
  const wanted = files.filter(({ after }) => after).map((file) => ({ ...file, before: file.after }));
  if (wanted.length === 0) return found;
  const paths = wanted.map(({ path }) => path);
  await runOnFiles(site, own, paths, async (git, run) => {
    const [index, folder] = [git.path("index"), git.path("files")];
    await mkdir(folder);
    await putInIndex(git, wanted, { index });
    await run(["checkout-index", `--prefix=${join(folder, "/")}`], index);
    for (const [path, { version }] of await readPresent(site.store, folder, wanted)) found.set(path, version);
  });
  return found;
}
