// What a model may not do by landing, since it could not do it otherwise.
import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import { loadConfig } from "../../config/load.ts";
import { type Caller, isUser } from "../../jobs/caller.ts";
import { workspaceAt } from "../../workspaces/find-workspace.ts";

/** An agent inside a tree moves no branch of the user's own. */
export function refuseBranchFor({ inside, services }: Caller, top: string, branch: string): void {
  if (inside && !branch.startsWith("agentctl/") && services.journal.workspaces.around(top)?.path !== top)
    throw new AgentctlError(
      "access.denied",
      `An agent inside a tree lands only on a branch under agentctl/, and not on ${branch}. Name such a branch.`,
    );
}

export function refuseReader({ inside, mcp, services, configFile }: Caller, top: string): void {
  const mode =
    inside?.job.settings.approve ??
    (mcp && (mcp.approve ?? loadConfig(services.options.config, configFile, top).approve));
  if (mode === "none" || mode === "reads")
    throw new AgentctlError(
      "approval.denied",
      `Landing is an edit, which was denied (mode ${mode}). Nothing was changed.`,
    );
}

/** A hook runs files that an agent has written. For a model, that needs the right to run anything there. */
export function refuseUnapprovedHooks(caller: Caller, { conversation, settings }: JobRow): void {
  if (!isUser(caller) && !settings.sandbox && settings.approve !== "all")
    throw new AgentctlError(
      "access.denied",
      `The commit hooks would run the work of ${conversation} outside any sandbox. Ask the user to land it.`,
    );
}

/** A branch that is checked out takes its files along, and nobody has been asked about those. */
export function refuseOthersCheckout({ inside, services }: Caller, top: string): void {
  if (!inside) return;
  const [{ approve }, own] = [inside.job.settings, workspaceAt(services.journal, inside.job.conversation.id)];
  if (own?.path !== top || (approve !== "edits" && approve !== "all"))
    throw new AgentctlError(
      "access.denied",
      `That branch is checked out in ${top}, which you may not change unasked. Land it on another branch, or apply it.`,
    );
}
