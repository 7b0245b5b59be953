import type { Removed } from "../../api/records.ts";
import { counted } from "../../text/changes.ts";
import { revealed } from "../../text/safe.ts";
import { type Command, type Result, usageError } from "../command.ts";
import { planAmong } from "../plans/plan-among.ts";

function report(data: Removed, { dryRun = false, plan = "" } = {}): Result {
  const [verb, keepVerb] = dryRun ? ["Would remove", "Would keep"] : ["Removed", "Kept"];
  const { conversations, jobs, kept, keptBecause = {}, notes = [] } = data;
  const removal = `${verb} ${conversations.join(", ")}, with ${counted(jobs, "job")}.`;
  const keeping = kept.map((path) => `${keepVerb} ${path}, since ${keptBecause[path]}.`);
  const removals = [plan && `Removed the plan ${revealed(plan)}.`, conversations.length > 0 && removal];
  const lines = [...removals.filter(Boolean), ...keeping, ...notes.map(revealed)];
  return { data, text: lines.join("\n") || "There is nothing to remove." };
}

export const rm: Command = {
  name: "rm",
  args: ["CONVERSATION|PLAN"],
  summary: "Delete a conversation or a plan",
  examples: ["agentctl rm claude-1"],
  async run(invocation) {
    const [orchestrator, plan] = [await invocation.connect(), planAmong(invocation.args)];
    return report(await orchestrator.remove(plan ? (await orchestrator.readPlan(plan)).id : invocation.args[0]!), {
      plan,
    });
  },
};

export const gc: Command = {
  name: "gc",
  args: [],
  summary: "Delete long-unused conversations",
  flags: {
    "older-than": { value: "DURATION", help: "How long, such as 30d (required)" },
    "dry-run": { help: "List them and delete nothing" },
  },
  examples: ["agentctl gc --older-than 30d --dry-run"],
  async run(invocation) {
    const [olderThan, dryRun] = [invocation.value("older-than"), invocation.has("dry-run")];
    if (olderThan === undefined) throw usageError("Say what counts as old, as in: agentctl gc --older-than 30d");
    return report(await (await invocation.connect()).gc({ olderThan, dryRun }), { dryRun });
  },
};
