// What a sandbox has of git's own files. An agent may have written any `.git`, so each is checked from both ends.
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isPlaceholder } from "../../../../adapters/files/placeholders.ts";
import { readBoundedFile } from "../../../../adapters/files/read-file.ts";
import { withoutKeys } from "../../../../adapters/git/config.ts";
import type { WorkspaceSettings } from "../../../../adapters/journal/workspaces.ts";
import type { PathRule } from "../../../../machines/domain/sandbox.ts";
import { realPathIfUsable } from "../../policy/paths.ts";

export interface GitFolders {
  /** The checkout's own, and the one that it shares with other worktrees. */
  readonly gitDir: string;
  readonly common: string;
}

export interface GitOfWorkspace {
  readonly path: string;
  readonly settings: Pick<WorkspaceSettings, "mirrors" | "lfs">;
}

const textOf = (file: string): string =>
  lstatSync(file, { throwIfNoEntry: false })?.isFile() ? readBoundedFile(file).toString() : "";
const pointedAt = (path: string | undefined, from: string): string | undefined =>
  path ? realPathIfUsable(resolve(from, path.trim()), "/") : undefined;

export function gitFoldersAt(top: string): GitFolders | undefined {
  const marker = join(top, ".git");
  if (lstatSync(marker, { throwIfNoEntry: false })?.isDirectory()) return { gitDir: marker, common: marker };
  const gitDir = pointedAt(/^gitdir: (.*)/.exec(textOf(marker))?.[1], top);
  if (gitDir === undefined || !existsSync(join(gitDir, "HEAD"))) return undefined;
  if (basename(dirname(gitDir)) === "worktrees" && pointedAt(textOf(join(gitDir, "gitdir")), gitDir) === marker)
    return { gitDir, common: dirname(dirname(gitDir)) };
  const isSubmodule = pointedAt(/^\s*worktree = (.*)/m.exec(textOf(join(gitDir, "config")))?.[1], gitDir) === top;
  return isSubmodule ? { gitDir, common: gitDir } : undefined;
}

const guarded = (path: string): PathRule => ({ path, access: "read", why: "git" });

/** The user's repository is never written in a sandbox. */
export const usersGitRules = ({ gitDir, common }: GitFolders): PathRule[] => [gitDir, common].map(guarded);

/** A workspace's own repository is, and it reads the objects that it borrows. */
export function workspaceGitRules({ path, settings: { mirrors = [], lfs = [] } }: GitOfWorkspace): PathRule[] {
  const borrowed = [...mirrors, ...lfs.map((folder) => join(folder, "objects"))];
  return [{ path: join(path, ".git"), access: "write", why: "git" }, ...borrowed.map(guarded)];
}

/** The repository's config by its path, if that has a password or a token. */
export function gitConfigWithoutKeys(top: string): Record<string, string> {
  const common = gitFoldersAt(top)?.common;
  const text = common === undefined ? "" : textOf(join(common, "config"));
  return withoutKeys(text) === text ? {} : { [join(common!, "config")]: withoutKeys(text) };
}

/** The folders of other repositories whose objects this one uses, as after `git clone --reference`. */
export const borrowedObjectsOf = ({ common }: GitFolders): string[] =>
  (textOf(join(common, "objects/info/alternates")).match(/^[^#\n].*\/objects$/gm) ?? []).map((path) =>
    resolve(common, "objects", path),
  );

/** The `.git` of each submodule, and of each repository directly in the folder. */
export function nestedRepositoriesIn(folder: string): PathRule[] {
  const submodules = [...textOf(join(folder, ".gitmodules")).matchAll(/^\s*path\s*=\s*(.*\S)/gm)].map(
    ([, path]) => path!,
  );
  const children = readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? entry.name : [],
  );
  return [...submodules, ...children]
    .map((name) => join(folder, name, ".git"))
    .filter((marker) => existsSync(marker) && !isPlaceholder(marker))
    .map(guarded);
}
