import type { JobSettings } from "../../../adapters/journal/jobs.ts";
import { type ApproveMode, tighter } from "../../../machines/domain/approval.ts";
import { findAgent } from "../config/agents.ts";
import { mayWriteUnder, sandboxUnder } from "../policy/mode.ts";
import type { Step } from "../runtime/step.ts";
import type { LiveJob } from "./live/live-job.ts";
import { gapsAfterChange } from "./mode-gaps.ts";
import { amendConversation } from "./store-job.ts";

const BEGAN_READ_ONLY = "it began under a mode in which it could change nothing";

export interface ModeChange {
  readonly mode: ApproveMode;
  /** A turn that began under a mode in which it may write would have a record. */
  readonly recordable: boolean;
}

/** `chosen` is the new mode, for a job of the conversation that was changed. */
function settingsAfter(
  job: LiveJob,
  chosen: ApproveMode | undefined,
  recordable: boolean,
): Pick<JobSettings, "approve" | "modeBounds" | "sandboxed" | "mayWrite" | "recordFailure"> {
  const { settings, row, above, config } = job;
  const agent = findAgent(config, row.agent);
  const bounds = settings.modeBounds ?? { ceiling: settings.approve };
  // A subagent has a copy of its parent's settings, and has chosen nothing itself.
  const modeBounds = { ...bounds, chosen: chosen ?? (job.placement === "subagent" ? undefined : bounds.chosen) };
  const approve = [modeBounds.chosen ?? "all", above?.settings.approve ?? "all"].reduce(tighter, bounds.ceiling);
  // A sandbox never grows beyond what its job was admitted with.
  const admitted = job.admittedAs;
  const sandboxed = admitted === "writes" ? sandboxUnder(approve, agent, row.parent !== null) : admitted;
  const beginsToWrite = settings.mayWrite === false && mayWriteUnder(agent, approve) && sandboxed !== "reads";
  const lacksRecord = beginsToWrite && recordable && settings.recordsIn === undefined && job.placement !== "subagent";
  return {
    approve,
    modeBounds,
    sandboxed,
    ...(beginsToWrite && { mayWrite: true }),
    ...(lacksRecord && { recordFailure: BEGAN_READ_ONLY }),
  };
}

/** Gives one conversation's unsettled jobs this mode, and each job below them what follows. */
export function changeMode(step: Step, jobs: readonly LiveJob[], { mode, recordable }: ModeChange): void {
  const { journal } = step;
  // A job comes before those below it.
  for (const job of new Set(jobs.flatMap(({ subtree }) => subtree))) {
    const before = job.settings;
    const change = settingsAfter(job, jobs.includes(job) ? mode : undefined, recordable);
    job.settings = { ...before, ...change };
    step.onRollback(() => (job.settings = before));
    journal.jobs.update(job.id, { settings: { ...journal.jobs.get(job.id)!.settings, ...change } });
    // As at a job's admission, its conversation keeps the mode that holds, for a later turn or a hand-over.
    amendConversation(step, job.row.conversation, { approve: change.approve });
    if (change.approve === before.approve) continue;
    for (const text of gapsAfterChange(job, before, change.recordFailure))
      job.emit({ type: "notice", text, about: "mode" });
  }
}
