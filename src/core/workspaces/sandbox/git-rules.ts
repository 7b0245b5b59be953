// What a commit needs, less what git would later run. An agent may have written any `.git`, so each is checked from both ends.
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isPlaceholder } from "../../../../adapters/files/placeholders.ts";
import { readBoundedFile } from "../../../../adapters/files/read-file.ts";
import type { PathRule } from "../../../../machines/domain/sandbox.ts";
import { realPathIfUsable } from "../../policy/paths.ts";

export interface GitFolders {
  /** The checkout's own, and the one that it shares with other worktrees. */
  readonly gitDir: string;
  readonly common: string;
}

export interface GitRules {
  readonly grants: readonly PathRule[];
  readonly limits: readonly PathRule[];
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

const writable = (path: string, placeholder?: "folder"): PathRule => ({
  path,
  access: "write",
  why: "git",
  placeholder,
});
const guarded = (path: string, placeholder?: PathRule["placeholder"]): PathRule => ({
  path,
  access: "read",
  why: "git",
  placeholder,
});

/** `branch` is that of a worktree of ours, which may move only the branches in the same folder. */
export function gitRules({ gitDir, common }: GitFolders, branch: string | undefined): GitRules {
  const ownSettings = guarded(join(gitDir, "config.worktree"), { text: "" });
  if (gitDir === common) {
    const limits = [
      ownSettings,
      guarded(join(gitDir, "config"), { text: "" }),
      // This file would make git take its config and hooks from another folder.
      guarded(join(gitDir, "commondir"), { text: "./\n" }),
      ...["hooks", "worktrees"].map((name) => guarded(join(gitDir, name), "folder")),
      guarded(join(gitDir, "modules")),
    ];
    return { grants: [writable(gitDir)], limits };
  }
  const branches = dirname(join("refs/heads", branch ?? "any"));
  const refs = existsSync(join(common, "reftable"))
    ? [writable(join(common, "reftable"))]
    : [branches, join("logs", branches)].map((name) => writable(join(common, name), "folder"));
  return {
    grants: [writable(gitDir), ...["objects", "lfs"].map((name) => writable(join(common, name))), ...refs],
    limits: [
      ownSettings,
      ...["commondir", "gitdir"].map((name) => guarded(join(gitDir, name))),
      ...["objects/pack", "objects/info"].map((name) => guarded(join(common, name))),
    ],
  };
}

/** The repository's config by its path, if that has a password in a URL, or a header such as a CI's checkout leaves. */
export function gitConfigWithoutKeys(top: string): Record<string, string> {
  const common = gitFoldersAt(top)?.common;
  const text = common === undefined ? "" : textOf(join(common, "config"));
  const cleaned = text.replace(/(?<=https?:\/\/)[^\s/]*@|^\s*extraheader\s*=.*$/gim, "");
  return cleaned === text ? {} : { [join(common!, "config")]: cleaned };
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
    .map((marker) => guarded(marker));
}
