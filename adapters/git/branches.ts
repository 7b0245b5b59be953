// A branch of the user's that work lands on.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type GitCaller, gitText } from "./git.ts";
import { contentOf, type OwnConfig } from "./own-config.ts";
import type { Repository } from "./repository.ts";

export interface BranchPlace {
  /** Undefined if there is no such branch. */
  readonly tip: string | undefined;
  /** The top of the checkout that has it checked out. */
  readonly checkout: string | undefined;
}

export const branchRef = (branch: string): string => `refs/heads/${branch}`;

export async function findBranch(top: string, caller: GitCaller, branch: string): Promise<BranchPlace> {
  const format = "--format=%(refname) %(objectname) %(worktreepath)";
  const listed = (await gitText(top, caller, ["for-each-ref", format, branchRef(branch)])).split("\n");
  const [, tip, checkout] = listed.flatMap((line) =>
    line.startsWith(`${branchRef(branch)} `) ? /^\S+ (\w+) (.*)/.exec(line)! : [],
  );
  return { tip, checkout: checkout || undefined };
}

/** A rebase puts its branch back when it is aborted, and so would drop a commit that has come meanwhile. */
export function isBeingRebased({ common }: Pick<Repository, "common">, branch: string): boolean {
  const linked = existsSync(join(common, "worktrees")) ? readdirSync(join(common, "worktrees")) : [];
  return [common, ...linked.map((name) => join(common, "worktrees", name))]
    .flatMap((folder) => ["rebase-merge", "rebase-apply"].map((name) => join(folder, name, "head-name")))
    .some((file) => contentOf(file).toString().trim() === branchRef(branch));
}

/** Why git would make no branch of this name, if it would not. */
export async function obstacleToBranch(git: OwnConfig, branch: string): Promise<string | undefined> {
  const isName = await git.read(["check-ref-format", branchRef(branch)]).then(
    () => true,
    () => false,
  );
  if (!isName || branch.startsWith("-") || branch === "HEAD") return "git takes no such name";
  const names = await git.lines(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]);
  const other = names.find((name) => name.startsWith(`${branch}/`) || branch.startsWith(`${name}/`));
  return other && `the branch ${other} is in its way`;
}
