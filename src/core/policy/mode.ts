// What an approval mode comes to for one kind of agent.
import type { JobSettings } from "../../../adapters/journal/jobs.ts";
import type { ApproveMode } from "../../../machines/domain/approval.ts";
import type { AgentSpec } from "../config/agents.ts";

export const reliesOnGate = (approve: ApproveMode): boolean => approve === "ask" || approve === "edits";

export function mayWriteUnder({ asks, abilities }: AgentSpec, approve: ApproveMode): boolean {
  return !asks || approve === "all" || (reliesOnGate(approve) && abilities.relaysApprovals);
}

/** Under `ask`, a parent needs a yes for each edit, and must not get round that through an agent that never asks. */
export function sandboxUnder(approve: ApproveMode, { asks }: AgentSpec, nested: boolean): JobSettings["sandboxed"] {
  const onlyReads = approve === "none" || approve === "reads" || (approve === "ask" && nested && !asks);
  return onlyReads ? "reads" : "writes";
}
