import type { JobSettings } from "../../../adapters/journal/jobs.ts";
import { type ApproveMode, tighter } from "../../../machines/domain/approval.ts";
import { findAgent } from "../config/agents.ts";
import { mayWriteUnder, sandboxUnder } from "../policy/mode.ts";
import type { Supervisor } from "../supervisor.ts";
import type { LiveJob } from "./job.ts";
import { gapsAfterChange } from "./mode-gaps.ts";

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
): Partial<JobSettings> & Pick<JobSettings, "approve"> {
  const { settings, row, above, config } = job;
  const agent = findAgent(config, row.agent);
  const bounds = settings.modeBounds ?? { ceiling: settings.approve };
  // A subagent has a copy of its parent's settings, and has chosen nothing itself.
  const modeBounds = { ...bounds, chosen: chosen ?? (settings.subagent ? undefined : bounds.chosen) };
  const approve = [modeBounds.chosen ?? "all", above?.settings.approve ?? "all"].reduce(tighter, bounds.ceiling);
  // A sandbox never grows beyond what its job was admitted with.
  const admitted = row.settings.sandboxed;
  const sandboxed = admitted === "writes" ? sandboxUnder(approve, agent, row.parent !== null) : admitted;
  const beginsToWrite = settings.mayWrite === false && mayWriteUnder(agent, approve) && sandboxed !== "reads";
  const lacksRecord = beginsToWrite && recordable && settings.recordsIn === undefined && !settings.subagent;
  return {
    approve,
    modeBounds,
    sandboxed,
    ...(beginsToWrite && { mayWrite: true }),
    ...(lacksRecord && { recordFailure: BEGAN_READ_ONLY }),
  };
}

/** Gives one conversation's unsettled jobs this mode, and each job below them what follows. Call within a request's step. */
export function changeMode(supervisor: Supervisor, jobs: readonly LiveJob[], { mode, recordable }: ModeChange): void {
  const { interpreter, journal } = supervisor;
  // A job comes before those below it.
  for (const job of new Set(jobs.flatMap(({ subtree }) => subtree))) {
    const before = job.settings;
    const change = settingsAfter(job, jobs.includes(job) ? mode : undefined, recordable);
    job.settings = { ...before, ...change };
    interpreter.onRollback(() => (job.settings = before));
    job.storeSettings(change);
    // As at a job's admission, its conversation keeps the mode that holds, for a later turn or a hand-over.
    const { id, settings } = journal.conversations.get(job.row.conversation)!;
    journal.conversations.update(id, { settings: { ...settings, approve: change.approve } });
    if (change.approve === before.approve) continue;
    for (const text of gapsAfterChange(job, before)) supervisor.record(job, { type: "notice", text, about: "mode" });
  }
}
