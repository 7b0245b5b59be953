import { FORMATS } from "../../../adapters/agents/cli/formats.ts";
import { locateCheckout } from "../../../adapters/git/worktree.ts";
import { formatDuration } from "../../../machines/domain/duration.ts";
import type { Results } from "../../api/backend.ts";
import type { Checked } from "../../api/requests.ts";
import { estimateFor } from "../policy/cost.ts";
import { expectation } from "../structured.ts";
import type { Caller } from "./caller.ts";
import { sourceOf } from "./clones.ts";
import { checkPrompt } from "./plan.ts";
import { vet } from "./vet.ts";

/** Every check of `start` but that of consent to a price, and none of its changes. */
export async function preview(caller: Caller, request: Checked<"preview">): Promise<Results["preview"]> {
  checkPrompt(request);
  if (request.schema) await expectation(request.schema);
  const vetted = caller.supervisor.interpreter.request(() => vet(caller, request));
  const { planned, tree, command, depth, existing } = vetted;
  const { agent, cwd, settings, notices } = planned;
  if (request.worktree) await locateCheckout(cwd, tree.env!);
  sourceOf(caller, request, vetted);

  const { approve, model, effort, budget, limits } = settings;
  const program = { command, args: agent.args, cwd, env: {} };
  const call = {
    ...agent,
    program,
    approve,
    model,
    effort,
    tools: null,
    resume: undefined,
    host: { file: (name: string) => name },
  };
  const flags = agent.protocol === "cli" ? FORMATS[agent.format].args(call) : [];
  const shown = Object.entries(limits).map(([name, value]) => [
    name,
    /timeout|grace/i.test(name) ? formatDuration(value) : value,
  ]);
  return {
    agent: agent.name,
    protocol: agent.protocol,
    remote: agent.abilities.elsewhere !== undefined,
    conversation: existing?.id ?? null,
    command,
    args: [...agent.args, ...flags],
    cwd,
    worktree: request.worktree ?? false,
    depth,
    approve,
    mayWrite: !agent.asks || approve === "all" || (approve === "ask" && agent.abilities.relaysApprovals),
    model,
    effort,
    budget,
    cost: agent.price && { price: agent.price, estimate: estimateFor(agent.price, request.prompt) },
    limits: Object.fromEntries(shown) as Record<string, string | number>,
    notices,
  };
}
