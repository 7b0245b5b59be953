// Gives a new checkout the files of the user's, as they are on the disk, but for the ignored ones.
import { rm, rmdir } from "node:fs/promises";
import { allFinished } from "./all-finished.ts";
import { SUBMODULE } from "./changes.ts";
import { copyFiles } from "./copy-files.ts";
import { CONVERTED, entriesIn, FILTERED, listIndex, markSkipped, putInIndex, readIndex } from "./index-entries.ts";
import { OwnConfig } from "./own-config.ts";
import { foldersAbove, type GitPath, inBatches, onDisk, splitRecords, statsOf } from "./paths.ts";
import { convertsLineEnds, isSparse, type Repository } from "./repository.ts";
import { AS_ON_THE_DISK, type Store } from "./store.ts";

/** In a submodule, git would go by a config that an agent may have written. */
const STATUS = ["status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=all"];

/** As many processes write the files as there are cores. */
export const IN_PARALLEL = ["checkout.workers", "0"] as const;

export const statusOf = async (git: OwnConfig): Promise<string[]> =>
  splitRecords(await git.read(["--no-optional-locks", ...STATUS]));

export interface Filled {
  /** The files that may differ from the commit. */
  readonly uncommitted: readonly GitPath[];
  /** The folders that may be repositories themselves. */
  readonly submodules: readonly GitPath[];
  readonly otherRepositories: readonly GitPath[];
  readonly converts: boolean;
  /** The index has only files, and each entry that has times stands for the very bytes on the disk. */
  readonly isVerbatim: boolean;
  /** Set if it also has the files of its commit and no others: what `listIndex` gives for those. */
  readonly listing?: Buffer;
}

async function survey(users: OwnConfig) {
  const list = async (...args: string[]) => splitRecords(await users.read(args));
  const [status, listing, filtered, converted] = await Promise.all([
    statusOf(users),
    listIndex(users),
    list("ls-files", "-z", "--", ...FILTERED),
    list("ls-files", "-z", "--", ...(convertsLineEnds(users.repository) ? ["."] : CONVERTED)),
  ]);
  return { status, listing, unusual: entriesIn(listing, "unusual"), filtered, converted };
}

async function removeFiles(top: string, paths: readonly GitPath[]): Promise<void> {
  await inBatches(paths, (path) => rm(onDisk(top, path), { force: true }));
  const folders = [...new Set(paths.flatMap(foldersAbove))].sort((a, b) => b.length - a.length);
  for (const folder of folders) await rmdir(onDisk(top, folder)).catch(() => {});
}

/** Git writes the commit's files, which is fastest. Those that differ on the disk are then copied, so no filter has to run. */
export async function fillCheckout(
  store: Store,
  from: Repository,
  to: Repository,
  commit: string | undefined,
  isLeftOut: (path: GitPath) => boolean,
): Promise<Filled> {
  using users = new OwnConfig(store, from);
  using verbatim = new OwnConfig(store, to, { attributes: AS_ON_THE_DISK, settings: [IN_PARALLEL] });
  using own = new OwnConfig(store, to);
  const written = commit && verbatim.read(["read-tree", "-m", "-u", commit]);
  const [{ status, listing, unusual, filtered, converted }, folders] = await allFinished([
    survey(users),
    commit && own.text(["ls-tree", "-r", "-d", commit]),
    written,
  ]);
  const listed = status.map((entry) => entry.slice(3)).filter((path) => !isLeftOut(path));
  const [otherRepositories, changed] = [true, false].map((is) => listed.filter((path) => path.endsWith("/") === is));
  const { submodules = [], overlooked = [] } = Object.groupBy(unusual, ({ version }) =>
    version.mode === SUBMODULE ? "submodules" : "overlooked",
  );
  const skipped = new Set(overlooked.flatMap(({ path, isSkipped }) => (isSkipped ? path : [])));
  const sizeIn = async ({ top }: Repository, path: GitPath) => (await statsOf(top, path))?.size;
  const having = async (paths: readonly GitPath[], fits: (path: GitPath) => Promise<boolean>) =>
    (await inBatches(paths, async (path) => ((await fits(path)) ? [path] : []))).flat();
  const resized = await having(converted, async (path) => (await sizeIn(from, path)) !== (await sizeIn(to, path)));
  const absent = new Set(await having([...skipped], async (path) => (await sizeIn(from, path)) === undefined));
  const uncommitted = [...new Set([...changed!, ...overlooked.map(({ path }) => path)]).difference(absent)];

  const replaced = [...new Set([...uncommitted, ...filtered, ...resized, ...absent])];
  if (replaced.length > 0) {
    const index = await readIndex(own);
    const committed = replaced.flatMap((path) => index.get(path) ?? []);
    const files = committed.filter(({ version }) => version.mode !== SUBMODULE);
    const isCopied = ({ path }: { readonly path: GitPath }): boolean => !absent.has(path);
    const pathsOf = (entries: typeof files): GitPath[] => entries.map(({ path }) => path);
    await removeFiles(to.top, pathsOf(files));
    // What `git rm --cached` has taken out is untracked if it is listed as that too, and else ignored.
    const untracked = new Set(status.flatMap((entry) => (entry.startsWith("??") ? entry.slice(3) : [])));
    const dropped = new Set(status.flatMap((entry) => (entry.startsWith("D ") ? entry.slice(3) : []))).difference(
      untracked,
    );
    await copyFiles(
      from.top,
      to.top,
      [...new Set(replaced).difference(dropped).difference(absent)],
      store.caller.signal,
    );
    await putInIndex(
      own,
      files.filter(isCopied).map(({ path, version }) => ({ path, after: version })),
    );
    await markSkipped(own, pathsOf(files.filter((entry) => !isCopied(entry) && !entry.isSkipped)));
    if (resized.length > 0)
      await own.read(["update-index", "-q", "--ignore-submodules", "--refresh"], { tolerates: 1 });
  }
  const isVerbatim =
    resized.length + unusual.length === 0 && !isSparse(to) && !`\n${folders}`.includes(`\n${SUBMODULE} `);
  return {
    uncommitted,
    submodules: submodules.map(({ path }) => path),
    otherRepositories: otherRepositories!.map((path) => path.slice(0, -1)),
    converts: converted.length > 0,
    isVerbatim,
    listing: commit && isVerbatim && listed.length + replaced.length === 0 ? listing : undefined,
  };
}
