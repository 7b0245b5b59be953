// The repository of a worktree or a clone, or of a submodule in one. All in its `.git` is the agent's to write.
import { existsSync, mkdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { replaceFile } from "../files/replace-file.ts";
import type { Edit } from "./changes.ts";
import { configText, type Setting, withoutKeys } from "./config.ts";
import { contentOf } from "./own-config.ts";
import { bytesOf, type GitPath, shownPath } from "./paths.ts";
import type { Refs } from "./refs.ts";
import type { ObjectFormat, Repository } from "./repository.ts";

/** What we know of it, which is kept out of the agent's reach. */
export interface OwnRepository {
  /** From the top of the workspace. Empty for the outermost. */
  readonly folder: GitPath;
  readonly isSubmodule: boolean;
  readonly format: ObjectFormat;
  readonly settings: readonly Setting[];
  /** The user's own definitions. */
  readonly filters: readonly Setting[];
  /** Git converts the line ends of some of its files. */
  readonly converts: boolean;
  readonly mirror: string;
  /** The folders of objects that fill the mirror, and the user's folder of Git LFS. */
  readonly sources: readonly string[];
  readonly lfs: string | undefined;
  /** The user's commit that it began at. */
  readonly start: string | undefined;
  /** The commit on top of that with the user's uncommitted work, and how the two differ. */
  readonly base?: string;
  readonly uncommitted: readonly Edit[];
}

export const prefixOf = ({ folder }: Pick<OwnRepository, "folder">): GitPath => folder && `${folder}/`;

export function repositoryIn(workspace: string, { folder, format, settings }: OwnRepository): Repository {
  const top = join(workspace, shownPath(folder));
  return { top, gitDir: join(top, ".git"), common: join(top, ".git"), format, settings };
}

export interface Contents {
  readonly format: ObjectFormat;
  readonly mirror: string;
  readonly config: readonly Setting[];
  readonly withKeys: boolean;
  /** A commit, or the full name of a branch. */
  readonly head: string;
  readonly refs: Refs;
  readonly symbolic?: Refs;
  /** Its lists of ignored files, attributes, sparse patterns and cut-off commits are taken over. */
  readonly like?: Pick<Repository, "gitDir" | "common">;
}

const alternatesFor = (mirror: string): string => `${join(mirror, "objects")}\n`;

/** By hand, since `git init` would take the user's templates, and each ref a file. */
export function writeRepository(gitDir: string, contents: Contents): void {
  const { format, mirror, config, withKeys, head, refs, symbolic = {}, like } = contents;
  function put(name: string, content: string | Buffer): void {
    mkdirSync(dirname(join(gitDir, name)), { recursive: true });
    writeFileSync(join(gitDir, name), content);
  }
  for (const name of ["objects/pack", "refs/heads", "refs/tags", "hooks", "info"])
    mkdirSync(join(gitDir, name), { recursive: true });
  const extensions: Setting[] = format === "sha1" ? [] : [["extensions.objectformat", format]];
  const text = configText([["core.repositoryformatversion", "1"], ["core.bare", "false"], ...extensions, ...config]);
  put("config", withKeys ? text : withoutKeys(text));
  put("objects/info/alternates", alternatesFor(mirror));
  const lines = Object.entries(refs).map(([name, oid]) => `${oid} ${name}\n`);
  put("packed-refs", bytesOf(lines.join("")));
  for (const [name, target] of Object.entries(symbolic)) put(shownPath(name), bytesOf(`ref: ${target}\n`));
  for (const name of like ? ["info/exclude", "info/attributes", "shallow", "info/sparse-checkout"] : []) {
    const content = contentOf(join(name.includes("sparse") ? like!.gitDir : like!.common, name));
    if (content.length > 0) put(name, content);
  }
  put("HEAD", head.startsWith("refs/") ? `ref: ${head}\n` : `${head}\n`);
}

const USED_BY_US = /^(\w*HEAD|(shared)?index.*|packed-refs.*|shallow|objects|refs|reftable|logs|info|lfs)$/;

async function removeLinks(folder: string, isUsed: (name: string) => boolean = () => true): Promise<void> {
  const entries = (await readdir(folder, { withFileTypes: true }).catch(() => [])).filter(({ name }) => isUsed(name));
  const removals = entries.map(async (entry) => {
    if (entry.isDirectory()) await removeLinks(join(folder, entry.name));
    else if (!entry.isFile()) await rm(join(folder, entry.name), { force: true });
  });
  await Promise.all(removals);
}

/** Takes out whatever would lead our git to another place. False if no repository is left there. */
export async function makeSafeToUse({ gitDir }: Repository, { mirror }: OwnRepository): Promise<boolean> {
  if (!existsSync(join(gitDir, "HEAD")) || realpathSync.native(gitDir) !== gitDir) return false;
  await removeLinks(gitDir, (name) => USED_BY_US.test(name));
  rmSync(join(gitDir, "commondir"), { force: true, recursive: true });
  const alternates = join(gitDir, "objects/info/alternates");
  if (contentOf(alternates).toString() !== alternatesFor(mirror)) {
    mkdirSync(dirname(alternates), { recursive: true });
    replaceFile(alternates, alternatesFor(mirror));
  }
  return ["HEAD", "refs"].every((name) => existsSync(join(gitDir, name)));
}
