import { branchRef, findBranch, obstacleToBranch } from "../../../../adapters/git/branches.ts";
import type { GitCaller } from "../../../../adapters/git/git.ts";
import { locateCheckout } from "../../../../adapters/git/locate-checkout.ts";
import { OwnConfig } from "../../../../adapters/git/own-config.ts";
import { moveRef } from "../../../../adapters/git/refs.ts";
import { describeRepository } from "../../../../adapters/git/repository.ts";
import { Store } from "../../../../adapters/git/store.ts";
import { readTaskCommits } from "../../../../adapters/git/task-commits.ts";
import { invalid } from "../../policy/invalid.ts";
import type { Checkouts } from "../checkouts.ts";
import { withWorkspace } from "../open-workspace.ts";
import type { OpenWorkspace } from "../workspace-record.ts";
import type { BranchQuery, PlanBranch } from "./contract.ts";

/** Lends `use` the repository of a checkout, which may be a workspace's. */
async function withRepository<Result>(
  checkouts: Checkouts,
  top: string,
  caller: GitCaller,
  use: (git: OwnConfig) => Promise<Result>,
): Promise<Result> {
  async function lend(): Promise<Result> {
    using git = new OwnConfig(
      new Store(checkouts.snapshotterOf(top).folder, caller),
      await describeRepository(top, caller),
    );
    return await use(git);
  }
  const workspace = checkouts.workspaceWithTop(top);
  return workspace ? withWorkspace(checkouts, workspace, caller, lend) : lend();
}

export async function refuseNewBranch(git: OwnConfig, branch: string): Promise<void> {
  const obstacle = await obstacleToBranch(git, branch);
  if (obstacle) throw invalid(`There can be no branch "${branch}", as ${obstacle}. Name another.`);
}

export async function readPlanBranch(checkouts: Checkouts, query: BranchQuery, caller: GitCaller): Promise<PlanBranch> {
  const { top, commit: start, branch, baseRef } = await locateCheckout(query.cwd, query.base, caller);
  return withRepository(checkouts, top, caller, async (git) => {
    const { tip, checkout } = await findBranch(top, caller, query.branch);
    const beganOn = baseRef ?? branch;
    async function anew(replaces?: string): Promise<PlanBranch> {
      const commits = await readTaskCommits(git, start, start, query.plan);
      return { exists: false, tip: start, replaces, base: start, beganOn, commits };
    }
    if (tip === undefined) return refuseNewBranch(git, query.branch).then(() => anew());
    const [fork] = await git.lines(["merge-base", start, tip], { tolerates: 1 });
    const commits = await readTaskCommits(git, tip, fork, query.plan);
    const isOurs = query.branch.startsWith("agentctl/") && checkout === undefined && commits.at(-1)?.commit === tip;
    if (query.beginsAnew && isOurs && fork === tip) return anew(tip);
    return { exists: true, tip, base: fork ?? tip, beganOn, commits };
  });
}

/** Does nothing if someone else has just made it, or moved it. */
export function makeBranch(
  checkouts: Checkouts,
  top: string,
  branch: string,
  { tip, replaces }: PlanBranch,
  caller: GitCaller,
) {
  return withRepository(checkouts, top, caller, async (git) => {
    // The user may have switched to it while the base was checked.
    if (replaces !== undefined && (await findBranch(top, caller, branch)).checkout !== undefined)
      throw invalid(`${branch} has been checked out meanwhile. Run the plan again.`);
    await moveRef(git, branchRef(branch), replaces, tip).catch(async (error: unknown) => {
      if ((await findBranch(top, caller, branch)).tip === replaces) throw error;
    });
  });
}

export async function branchBegunOn({ record: { beganOn } }: OpenWorkspace): Promise<string | undefined> {
  return beganOn?.replace(/^refs\/heads\//, "");
}
