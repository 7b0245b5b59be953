import type { PermissionRequest } from "../../../adapters/agents/adapter.ts";
import { type ContentBlock, textOf } from "../../../machines/domain/content.ts";
import type { AgentSpec } from "../config/agents.ts";
import { describeCost } from "./cost.ts";
import type { JobSpec } from "./job-spec.ts";

/** Outside a sandbox, an agent that never asks can do anything once it runs. So the question is whether it may run at all. */
export function isUngoverned({ asks, entry }: AgentSpec, settings: JobSpec, nested: boolean): boolean {
  const isConfined = settings.sandboxed !== undefined && !entry.own;
  return nested && !asks && settings.approve !== "all" && !isConfined;
}

export function launchRequest(
  agent: AgentSpec,
  { cost }: JobSpec,
  cwd: string,
  blocks: readonly ContentBlock[],
): PermissionRequest {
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
