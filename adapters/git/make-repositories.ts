// Makes the repository of a new worktree or clone, and one for each repository inside it.
import { existsSync, lstatSync } from "node:fs";
import { mkdir, realpath, symlink } from "node:fs/promises";
import { join, sep } from "node:path";
import { messageOf } from "../../machines/domain/failure.ts";
import { allFinished } from "./all-finished.ts";
import { copyTrees, SUBMODULE } from "./changes.ts";
import { named, type Setting, valueOf } from "./config.ts";
import { type Filled, fillCheckout, IN_PARALLEL } from "./fill-checkout.ts";
import type { Execute } from "./git.ts";
import { entriesIn, FILTERED_OR_CONVERTED, listIndex, readIndex } from "./index-entries.ts";
import { claimMirror, fillMirror, withAlternates } from "./mirror.ts";
import { OwnConfig } from "./own-config.ts";
import { type OwnRepository, prefixOf, repositoryIn, writeRepository } from "./own-repository.ts";
import { type GitPath, shownPath } from "./paths.ts";
import { type ListedRefs, readRefs, type Refs } from "./refs.ts";
import {
  convertsLineEnds,
  type DescribedRepository,
  describeRepository,
  isSparse,
  type Repository,
} from "./repository.ts";
import type { Store } from "./store.ts";
import { copyHooks, copyToolData, hasHooksInCheckout, settingsLike } from "./users-setup.ts";

/** What a checkout of a commit needs to fetch the files that a partial clone or Git LFS lacks. */
const FETCHING = /^((remote|url|http|credential|lfs)\..*|core\.sshcommand|extensions\.partialclone)$/;

export interface MakingOrder {
  /** Our state, which takes the mirrors, and which is not copied if it lies in the checkout. */
  readonly state: string;
  readonly workspace: string;
  readonly store: Store;
  readonly execute: Execute;
  readonly notice: (text: string) => void;
  /** Without this, passwords are left out of the config. */
  readonly withKeys: boolean;
  /** Set if the origin is a workspace too, and so an agent's to write. */
  readonly originsOwn: readonly OwnRepository[] | undefined;
}

export interface Start {
  readonly from: DescribedRepository;
  readonly commit: string | undefined;
  /** The files are those of the commit, and not those on the disk. */
  readonly fresh: boolean;
  /** The full name of the branch to make. Default: HEAD is as in the origin. */
  readonly branch?: string;
  /** For a clone: all its config. It then gets no refs, hooks or submodules of the origin's. */
  readonly config?: readonly Setting[];
  /** The origin's refs, if they have just been read. */
  readonly listed?: ListedRefs;
}

export interface Made extends Pick<Filled, "isVerbatim"> {
  readonly own: OwnRepository;
  readonly refs: Refs;
  /** The files that may differ from its commit. */
  readonly uncommitted: readonly GitPath[];
  /** The folders that may be repositories themselves. */
  readonly inner: readonly GitPath[];
  /** Set if its files are just those of its commit, byte for byte. */
  readonly asCommitted?: { readonly tree: string; readonly listing: Buffer };
}

type Trusted = Pick<OwnRepository, "filters" | "sources" | "lfs"> & { readonly isUsers: boolean };

const liesIn = (folder: string, path: string): boolean => (path + sep).startsWith(folder + sep);

/** No sandbox writes the user's own `.git`. Of any other repository, nothing is followed or run. */
export function trustedIn(from: DescribedRepository, known: OwnRepository | undefined, isUsers: boolean): Trusted {
  const [objects, lfs] = [join(from.common, "objects"), join(from.common, "lfs")];
  if (known) return { ...known, sources: [objects, join(known.mirror, "objects")], isUsers: false };
  const all = from.config.flatMap(({ scope, setting }) => (isUsers || scope === "global" ? [setting] : []));
  const filters = named(all, /^filter\./);
  return isUsers
    ? { filters, sources: withAlternates(objects), lfs: existsSync(lfs) ? lfs : undefined, isUsers }
    : { filters, sources: lstatSync(objects).isDirectory() ? [objects] : [], lfs: undefined, isUsers };
}

/** Returns the mirror. Git LFS looks for its objects beside those that a repository borrows. */
export async function borrow(state: string, workspace: string, store: Store, { sources, lfs }: Trusted) {
  const mirror = claimMirror(state, sources[0] ?? workspace, [workspace, store.folder]);
  await fillMirror(mirror, sources, store.caller.signal);
  if (lfs !== undefined) await symlink(lfs, join(mirror, "lfs"), "junction").catch(() => {});
  return mirror;
}

async function checkOut(order: MakingOrder, own: OwnRepository, fetching: readonly Setting[]): Promise<Filled> {
  const { store, workspace, execute } = order;
  const repository = repositoryIn(workspace, own);
  const settings = [...own.filters, ...fetching, ["lfs.storage", own.lfs ?? join(repository.gitDir, "lfs")] as const];
  using git = new OwnConfig(store, repository, { settings: [...settings, IN_PARALLEL] });
  const withUsersConfig = { GIT_CONFIG_GLOBAL: undefined, GIT_CONFIG_NOSYSTEM: undefined, GIT_TERMINAL_PROMPT: "0" };
  const args = ["-c", "submodule.recurse=false", "read-tree", "-m", "-u", own.start!];
  await execute(git.program(args, { env: withUsersConfig }));
  const [listing, converted] = await allFinished([
    listIndex(git),
    git.read(["ls-files", "-z", "--", ...FILTERED_OR_CONVERTED]),
  ]);
  const entries = entriesIn(listing, "unusual");
  const submodules = entries.flatMap(({ path, version }) => (version.mode === SUBMODULE ? path : []));
  // Two names that differ only in case are then one file.
  const mayCollide = (valueOf(own.settings, "core.ignorecase") ?? "false") !== "false";
  const isVerbatim = entries.length + converted.length === 0 && !convertsLineEnds(own) && !isSparse(own);
  return {
    uncommitted: [],
    submodules,
    otherRepositories: [],
    converts: true,
    isVerbatim,
    listing: isVerbatim && !mayCollide ? listing : undefined,
  };
}

async function make(order: MakingOrder, start: Start, folder: GitPath, outermost: string, isSubmodule = false) {
  const { state, workspace, store, withKeys, originsOwn } = order;
  const { from, commit, fresh, branch, config } = start;
  const { caller } = store;
  const known = originsOwn?.find((one) => one.folder === folder);
  const trusted = trustedIn(from, known, !originsOwn && liesIn(outermost, from.common));
  using users = new OwnConfig(store, from);
  // The refs are read first, so that the mirror has all that they name.
  const [{ refs, symbolic }, head] = await Promise.all([
    config ? { refs: {}, symbolic: {} } : (start.listed ?? readRefs(users)),
    branch ?? (fresh ? undefined : users.branch()),
  ]);
  const mirror = await borrow(state, workspace, store, trusted);
  const { filters, sources, lfs, isUsers } = trusted;
  const [{ format }, settings] = [from, config ? [] : from.settings];
  const own = { folder, isSubmodule, format, settings, filters, mirror, sources, lfs, start: commit };
  const to = repositoryIn(workspace, { ...own, converts: false, uncommitted: [] });
  const written = config ?? settingsLike(from, to.top, caller);
  writeRepository(to.gitDir, {
    format,
    mirror,
    withKeys,
    config: written,
    head: head ?? commit!,
    refs: { ...refs, ...(head && commit && { [head]: commit }) },
    symbolic,
    like: from,
  });
  if (!config) await copyToolData(from, to.gitDir, caller);
  const isState = (path: GitPath): boolean => liesIn(from.top, state) && liesIn(state, join(from.top, shownPath(path)));
  const [{ converts, uncommitted, listing, ...filled }, tree] = await allFinished([
    fresh
      ? checkOut(order, { ...own, converts: true, uncommitted: [] }, isUsers ? named(written, FETCHING) : [])
      : fillCheckout(store, from, to, commit, isState),
    // This only saves the snapshots time, and a partial clone may lack the trees.
    folder === "" && store.create(format).then(() => copyTrees(users, store.folder, commit!).catch(() => {})),
  ]);
  const inner = [...filled.submodules, ...filled.otherRepositories];
  // A clone is checked out under the user's global settings, which `own` does not have.
  const isVerbatim = filled.isVerbatim && !config;
  const asCommitted =
    isVerbatim && tree && listing && !hasHooksInCheckout(from, caller) ? { tree, listing } : undefined;
  const made: Made[] = [
    { own: { ...own, converts, uncommitted: [] }, refs, uncommitted, inner, isVerbatim, asCommitted },
  ];
  if (config) return made;
  await copyHooks(from, to.top, isUsers, caller);
  for (const path of inner) {
    const next = await innerStart(store, start, to, path);
    if (typeof next === "string") order.notice(next);
    else if (next)
      made.push(...(await make(order, next, prefixOf(own) + path, outermost, filled.submodules.includes(path))));
  }
  return made;
}

/** Undefined if there is no repository, and a sentence if it is left empty. */
async function innerStart(
  store: Store,
  { from: outer, fresh }: Start,
  to: Repository,
  path: GitPath,
): Promise<Start | string | undefined> {
  const top = join(outer.top, shownPath(path));
  if (!existsSync(join(top, ".git")) || (await realpath(top)) !== top) return undefined;
  await mkdir(join(to.top, shownPath(path)), { recursive: true });
  try {
    const from = await describeRepository(top, store.caller);
    const places = await Promise.all(
      [from.gitDir, from.common, join(from.common, "config")].map((one) => realpath(one)),
    );
    // An agent may have pointed this `.git` at a repository that it cannot read.
    if (!places.every((place) => liesIn(top, place) || liesIn(outer.common, place))) return undefined;
    using users = new OwnConfig(store, from);
    using own = new OwnConfig(store, to);
    const wanted = fresh ? (await readIndex(own, "unusual")).get(path)!.version.oid : "HEAD";
    const commit = await users.commitAt(wanted);
    if (fresh && commit === undefined) throw new Error(`yours lacks the commit ${wanted}`);
    return { from, commit, fresh };
  } catch (error) {
    store.caller.signal?.throwIfAborted();
    return `${shownPath(path)} is left empty: ${messageOf(error)}`;
  }
}

/** The outermost comes first. */
export function makeRepositories(order: MakingOrder, start: Start): Promise<Made[]> {
  return make(order, start, "", start.from.common);
}
