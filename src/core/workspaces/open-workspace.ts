import { existsSync } from "node:fs";
import { mkdtemp, mkdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { OwnConfig } from "../../../adapters/git/own-config.ts";
import { makeSafeToUse, repositoryIn, writeRepository } from "../../../adapters/git/own-repository.ts";
import { Store } from "../../../adapters/git/store.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { Checkouts } from "./checkouts.ts";
import { filtersFor } from "./confinement.ts";
import { remainsOf } from "./find-workspace.ts";
import { gitFor } from "./git-caller.ts";
import { type OpenWorkspace, RECORD, type WorkspaceRecord } from "./workspace-record.ts";

export interface Opener {
  readonly env: Environment;
  readonly signal?: AbortSignal;
}

/** An agent has deleted or broken `.git`. Its files are still its work, and the user's branch has its commits so far. */
async function restoreRepository({ row, path, store, record }: OpenWorkspace): Promise<void> {
  const [own] = record.repositories;
  const [repository, { format, mirror, start, settings, filters }] = [repositoryIn(path, own!), own!];
  await mkdir(remainsOf(row), { recursive: true });
  await rename(repository.gitDir, join(await mkdtemp(join(remainsOf(row), "broken-")), ".git")).catch(() => {});
  const [head, commit] = [row.worktree && `refs/heads/${row.worktree.branch}`, start!];
  const refs = { ...record.given, ...(head && { [head]: commit }) };
  const config = [...settings, ...filters];
  writeRepository(repository.gitDir, { format, mirror, config, withKeys: false, head: head ?? commit, refs });
  using git = new OwnConfig(store, repository);
  await git.read(["read-tree", commit]);
}

/** For a workspace whose turn the caller has. */
export async function opened(checkouts: Checkouts, id: string, { env, signal }: Opener): Promise<OpenWorkspace> {
  const { services } = checkouts;
  const rowNow = (): WorkspaceRow => services.journal.workspaces.get(id)!;
  const caller = gitFor(rowNow(), env, signal);
  if (!rowNow().settings.mirrors) await (await import("./migrate.ts")).migrate(checkouts, rowNow(), caller);
  const { path, settings, conversation } = rowNow();
  const store = new Store(checkouts.snapshotterOf(path).folder, caller, settings.mirrors?.slice(0, 1));
  const stored = await store.load<WorkspaceRecord>(RECORD);
  if (!stored) throw new Error(`${path} is gone, or its record in ${store.folder} is`);
  let record = stored;
  return {
    checkouts,
    path,
    store,
    handle: conversation ?? id,
    runFilters: filtersFor(services, id, caller.env, signal),
    get row() {
      return rowNow();
    },
    get record() {
      return record;
    },
    amend: (change) => store.save(RECORD, (record = { ...record, ...change })),
  };
}

/** Lends `use` the workspace, once it is of today's kind and our git can safely work on its repository. */
export function withWorkspace<Result>(
  checkouts: Checkouts,
  { id, path }: Pick<WorkspaceRow, "id" | "path">,
  opener: Opener,
  use: (workspace: OpenWorkspace) => Promise<Result>,
): Promise<Result> {
  return checkouts.queueOf(path).pass(async () => {
    const workspace = await opened(checkouts, id, opener);
    const [own] = workspace.record.repositories;
    if (own && existsSync(path) && !(await makeSafeToUse(repositoryIn(path, own), own)))
      await restoreRepository(workspace);
    return use(workspace);
  }, opener.signal);
}
