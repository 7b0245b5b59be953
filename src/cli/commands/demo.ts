import { SETTINGS } from "../../api/settings.ts";
import type { Command } from "../command.ts";
import { flagsFor } from "../setting-flags.ts";
import { jobTree } from "../terminal/tree.ts";
import { runTurn } from "../turn.ts";

export const demo: Command = {
  name: "demo",
  args: [],
  summary: "Watch scripted agents; needs no account",
  flags: { plan: { help: "Land a small plan, in a scratch repository" }, ...flagsFor({ approve: SETTINGS.approve }) },
  examples: ["agentctl demo --plan", "agentctl -C ~/code/project demo"],
  async run(invocation) {
    if (invocation.has("plan")) return (await import("../plans/demo-plan.ts")).demoPlan(invocation);
    let tree = "";
    // With nobody to ask, the demo's one request would make it fail.
    const unasked = invocation.output.screen.isTerminal ? undefined : "reads";
    const result = await runTurn(invocation, {
      prompt: "Survey this directory.",
      last: true,
      requests: (turn) => [{ ...turn, approve: turn.approve ?? unasked, agent: "demo", close: true }],
      async conclude(orchestrator, { id, conversation }) {
        await orchestrator.closeConversation(conversation);
        const jobs = [];
        for await (const { job } of orchestrator.events(id, { types: ["job_started"] }))
          jobs.push(await orchestrator.result(job));
        tree = `\n${jobTree(jobs)}\n\nRead it again with: agentctl logs ${conversation}`;
      },
    });
    return { ...result, text: tree };
  },
};
