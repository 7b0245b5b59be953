import { resolve } from "node:path";
import { git, type GitCaller, gitText } from "./git.ts";

/** The settings that decide what git sees in a checkout. */
const MIRRORED = /^core\.(filemode|symlinks|ignorecase|precomposeunicode|excludesfile)$/;

export type ObjectFormat = "sha1" | "sha256";

export interface Repository {
  readonly top: string;
  /** The checkout's own folder of git, and the one that it shares with its worktrees. */
  readonly gitDir: string;
  readonly common: string;
  readonly format: ObjectFormat;
  /** As options of git. */
  readonly settings: readonly string[];
  readonly convertsLineEnds: boolean;
}

export async function describeRepository(top: string, caller: GitCaller): Promise<Repository> {
  const [places, config] = await Promise.all([
    gitText(top, caller, [
      "rev-parse",
      "--absolute-git-dir",
      "--git-common-dir",
      "--show-object-format",
      "--show-cdup",
    ]),
    git(top, caller, ["config", "--list", "-z"]),
  ]);
  const [gitDir, common, format, wayUp] = places.split("\n");
  if (wayUp !== "") throw new Error(`${top} is no longer the top of a checkout`);
  const entries = config
    .toString()
    .split("\0")
    .map((entry) => entry.split("\n"));
  const autocrlf = entries.findLast(([key]) => key === "core.autocrlf");
  return {
    top,
    gitDir: gitDir!,
    common: resolve(top, common!),
    format: format as ObjectFormat,
    settings: entries.filter(([key]) => MIRRORED.test(key!)).flatMap((entry) => ["-c", entry.join("=")]),
    convertsLineEnds: autocrlf !== undefined && autocrlf[1] !== "false",
  };
}
