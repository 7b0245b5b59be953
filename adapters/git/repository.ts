import { existsSync, lstatSync } from "node:fs";
import { join, resolve } from "node:path";
import { listConfig, named, type ScopedSetting, type Setting, valueOf } from "./config.ts";
import { type GitCaller, gitText } from "./git.ts";

/** The settings that decide what git sees in a checkout. */
export const SEEING = /^core\.(filemode|symlinks|ignorecase|precomposeunicode|excludesfile)$/;
/** With these, git also converts and writes files as it does for the user. None names a program. */
const CONVERTING = /^core\.(autocrlf|eol|attributesfile|sparsecheckout|sparsecheckoutcone|sharedrepository|longpaths)$/;

export type ObjectFormat = "sha1" | "sha256";

export interface Repository {
  readonly top: string;
  /** The checkout's own folder of git, and the one that it shares with its worktrees. */
  readonly gitDir: string;
  readonly common: string;
  readonly format: ObjectFormat;
  /** Those that our git takes over. */
  readonly settings: readonly Setting[];
}

export interface DescribedRepository extends Repository {
  readonly config: readonly ScopedSetting[];
}

export const convertsLineEnds = ({ settings }: Pick<Repository, "settings">): boolean =>
  (valueOf(settings, "core.autocrlf") ?? "false") !== "false";

export const isSparse = ({ settings }: Pick<Repository, "settings">): boolean =>
  (valueOf(settings, "core.sparsecheckout") ?? "false") !== "false";

export const noObjectIn = ({ format }: Pick<Repository, "format">): string => "0".repeat(format === "sha1" ? 40 : 64);

/** For `rev-parse`, which answers each with a line. */
export const PLACES = ["--absolute-git-dir", "--git-common-dir", "--show-object-format"];

/** For the top of a checkout, or a bare repository. */
export async function describeRepository(top: string, caller: GitCaller): Promise<DescribedRepository> {
  const asked = ["rev-parse", ...PLACES, "--show-cdup"] as const;
  const [places, config] = await Promise.all([gitText(top, caller, asked), listConfig(top, caller)]);
  const lines = places.split("\n");
  if (lines[PLACES.length]) throw new Error(`${top} is no longer the top of a checkout`);
  return describedBy(top, "", lines, config);
}

/** From the answers to `PLACES` in the directory `prefix`. */
export function describedBy(
  top: string,
  prefix: string,
  [gitDir, common, format]: readonly string[],
  config: readonly ScopedSetting[],
): DescribedRepository {
  const all = config.map(({ setting }) => setting);
  return {
    top,
    gitDir: gitDir!,
    common: resolve(top, prefix, common!),
    format: format as ObjectFormat,
    settings: [...named(all, SEEING), ...named(all, CONVERTING)],
    config,
  };
}

/** Whether all of the repository is in the checkout's own `.git`, so that no git need be asked where it is. */
export function hasPlainGitFolder(top: string): boolean {
  const gitDir = join(top, ".git");
  const isFolder = lstatSync(gitDir, { throwIfNoEntry: false })?.isDirectory() === true;
  return isFolder && existsSync(join(gitDir, "HEAD")) && !existsSync(join(gitDir, "commondir"));
}

const UNFINISHED = {
  "rebase-merge": "a rebase",
  "rebase-apply": "a rebase",
  MERGE_HEAD: "a merge",
  CHERRY_PICK_HEAD: "a cherry-pick",
  REVERT_HEAD: "a revert",
};

/** What the checkout is in the middle of, whose `--abort` would throw its changes away. */
export const unfinishedIn = ({ gitDir }: Pick<Repository, "gitDir">): string | undefined =>
  Object.entries(UNFINISHED).find(([name]) => existsSync(join(gitDir, name)))?.[1];
