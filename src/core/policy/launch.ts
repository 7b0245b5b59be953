import type { PermissionRequest } from "../../../adapters/agents/adapter.ts";
import { type ContentBlock, textOf } from "../../../machines/domain/content.ts";
import type { LiveJob } from "../actors/job.ts";
import { type AgentSpec, findAgent } from "../config/agents.ts";
import { describeCost } from "./cost.ts";

/** Outside a sandbox, an agent that never asks can do anything once it runs. So the question is whether it may run at all. */
export function isUngoverned({ asks, entry }: AgentSpec, settings: LiveJob["settings"], nested: boolean): boolean {
  const isConfined = settings.sandboxed !== undefined && !entry.own;
  return nested && !asks && settings.approve !== "all" && !isConfined;
}

export function launchRequest(
  { config, row, settings: { cost }, conversation: { cwd } }: LiveJob,
  blocks: readonly ContentBlock[],
): PermissionRequest {
  const agent = findAgent(config, row.agent);
  const program = [agent.command, ...agent.args].join(" ");
  const prompt = textOf(blocks);
  const reasons = [
    cost?.by === "gate" && `costs ${describeCost(cost.price, cost.estimate)}`,
    !agent.asks && "may act without asking",
  ];
  return {
    kind: "launch",
    title: `start ${agent.name}, which ${reasons.filter(Boolean).join(" and ")}: ${program} in ${cwd}, with the prompt: ${prompt.slice(0, 2000)}`,
    command: null,
    paths: [],
    input: { program, cwd, prompt, price: cost?.price },
    content: [],
  };
}
