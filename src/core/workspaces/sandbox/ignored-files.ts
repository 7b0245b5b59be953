// What a sandbox in the user's own checkout hides of it. Git ignores a file because it is made from others, or because it is private.
import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { GENERATED_NAMES } from "../../../../adapters/dependencies/names.ts";
import { git, type GitCaller } from "../../../../adapters/git/git.ts";
import { foldersAbove, shownPath, splitRecords } from "../../../../adapters/git/paths.ts";
import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import { namedBy } from "../../../../adapters/process/variable-patterns.ts";
import { AgentctlError, messageOf } from "../../../../machines/domain/failure.ts";
import { covers } from "../../../../machines/domain/sandbox.ts";
import { invalid } from "../../policy/invalid.ts";
import { nestedRepositoriesIn } from "./git-rules.ts";
import { RESERVED_NAMES, words } from "./places.ts";

/** Each is a mount, and each mount makes the next one slower. */
const MAX_HIDDEN = 500;

const isNeeded = namedBy([
  ...Object.values(GENERATED_NAMES).flat(),
  // Hooks, and agents' settings and instructions.
  ...RESERVED_NAMES,
  ...words(".husky .agentctl-sandbox CLAUDE*.md AGENTS*.md GEMINI.md"),
]);

async function listIgnored(top: string, caller: GitCaller): Promise<string[]> {
  const args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"] as const;
  const listed = splitRecords(await git(top, caller, args)).map(shownPath);
  // Git also lists a folder that is not ignored itself, if all its files are.
  const holdingOthers = new Set(listed.flatMap(foldersAbove));
  const isVenv = (folder: string): boolean => existsSync(join(top, folder, "pyvenv.cfg"));
  return listed
    .map((path) => path.replace(/\/$/, ""))
    .filter((path) => !holdingOthers.has(path) && !path.split("/").some(isNeeded))
    .filter((path) => ![...foldersAbove(path), path].some(isVenv))
    .map((path) => join(top, path));
}

export interface IgnoredOrder {
  readonly top: string;
  readonly cwd: string;
  /** What the user has listed to read or to write. */
  readonly listed: readonly string[];
  /** The conversation's last job in a sandbox. */
  readonly before: JobRow | undefined;
}

export async function ignoredToHide({ top, cwd, listed, before }: IgnoredOrder, caller: GitCaller): Promise<string[]> {
  // An agent may have left a repository inside that git cannot read.
  const nested = nestedRepositoriesIn(top).map(({ path }) => listIgnored(dirname(path), caller).catch(() => []));
  const own = listIgnored(top, caller).catch((error: unknown) => {
    const cause = `A sandbox hides the files that git ignores, and git cannot list them in ${top}: ${messageOf(error)}`;
    throw new AgentctlError("sandbox.unavailable", cause);
  });
  const found = (await Promise.all([own, ...nested])).flat();
  // An agent can edit the list of what git ignores, so what was hidden stays so. What it has made itself stays in sight.
  const hidden = before?.settings.sandbox!.paths.flatMap(({ path, why }) => (why === "ignored" ? path : [])) ?? [];
  const inSightUntil = before ? (before.endedAt ?? Infinity) : 0;
  const isNew = (path: string): boolean => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return stats?.isSymbolicLink() === false && (stats.birthtimeMs || Infinity) >= inSightUntil;
  };
  const paths = [...new Set([...hidden, ...found.filter(isNew)])].filter(
    (path) => !covers(path, cwd) && !listed.some((shown) => covers(shown, path)),
  );
  if (paths.length <= MAX_HIDDEN) return paths;
  throw invalid(
    `${top} has ${paths.length} files that git ignores, such as ${paths[0]}, and a sandbox can hide ${MAX_HIDDEN}. Use --worktree, or list their folders in "sandbox.read".`,
  );
}
