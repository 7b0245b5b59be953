import type { PlanTerms } from "../../../../adapters/journal/plans.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import { findAgent } from "../../config/agents.ts";
import { loadConfig } from "../../config/load.ts";
import { isUser } from "../../jobs/caller.ts";
import { invalid } from "../../policy/invalid.ts";
import type { Starter } from "../task-jobs.ts";

export async function findRemote({ caller, env }: Starter, top: string, name: string): Promise<PlanTerms["remote"]> {
  if (!isUser(caller)) throw new AgentctlError("access.denied", "Only the user can have a plan pushed to a remote.");
  return { name, url: await (await caller.services.workplaces()).pool.urlOf(top, name, { env }), agents: [] };
}

/** Throws if the agent is on another machine, and cannot get the plan's branch there. */
export function isPooled({ caller }: Starter, { configFile, cwd, remote }: PlanTerms, agent: string): boolean {
  const { elsewhere } = findAgent(loadConfig(caller.services.options.config, configFile, cwd), agent).abilities;
  if (elsewhere === "host")
    throw invalid(
      `${agent} is on a host, which clones no repository and sends no patch, so it cannot do a plan's task. Run \`agentctl worker\` there and name its pool, or run the plan there.`,
    );
  if (elsewhere && !remote)
    throw invalid(
      `${agent} is a pool, whose workers clone the plan's branch. Name a git remote that they can read with --remote NAME, and the branch is pushed there.`,
    );
  return elsewhere !== undefined;
}
