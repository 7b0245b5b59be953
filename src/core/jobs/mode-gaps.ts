// Where a change of the mode cannot reach a turn that is under way, in words for the user.
import { type ApproveMode, tighter } from "../../../machines/domain/approval.ts";
import { runsOwnWork } from "../../../machines/job-parts/setup.ts";
import { type AgentSpec, findAgent } from "../config/agents.ts";
import type { JobSpec } from "../policy/job-spec.ts";
import type { LiveJob } from "./live/live-job.ts";

const WAY_OUT = "Cancel the turn to stop it now.";

/** The agent was set up for the first mode, and would be set up otherwise for the second. */
function isSetFor({ abilities, quirks }: AgentSpec, job: LiveJob, began: ApproveMode, now: ApproveMode): boolean {
  if (abilities.elsewhere) return true;
  if (!abilities.relaysApprovals) return (began === "all") !== (now === "all");
  const own = (approve: ApproveMode) =>
    quirks.mode?.({ approve, hasDenyRules: job.hasDenyRules }, { sandbox: undefined });
  return own(began) !== own(now);
}

function gapOfAgent(job: LiveJob, before: JobSpec): string | undefined {
  const agent = findAgent(job.config, job.row.agent);
  const { approve } = job.settings;
  const began = job.promptedUnder ?? approve;
  if (!agent.asks) {
    const isTighter = tighter(approve, before.approve) === approve;
    return isTighter
      ? `${agent.name} is not known to ask before it acts, so "${approve}" cannot govern it. ${WAY_OUT}`
      : undefined;
  }
  if (began === approve || !isSetFor(agent, job, began, approve)) return undefined;
  const start = `${agent.name} began this turn under "${began}"`;
  if (tighter(approve, began) === approve)
    return `${start}, and may act on that without asking. "${approve}" holds for what it asks about, and in full from its next turn. ${WAY_OUT}`;
  // What an agent asks about, the looser mode allows at once. But a host refuses by its own.
  const refusesByItself = agent.abilities.elsewhere
    ? tighter(began, "reads") === began
    : !agent.abilities.relaysApprovals;
  return refusesByItself ? `${start}, so "${approve}" holds only from its next turn.` : undefined;
}

function gapOfSandbox({ settings, conversation, row }: LiveJob, before: JobSpec): string | undefined {
  const inForce = conversation.child.instance?.startedUnder.sandboxed ?? settings.sandboxed;
  const { approve, sandboxed } = settings;
  if (inForce === "writes" && sandboxed === "reads" && before.sandboxed === "writes")
    return `The sandbox of ${row.agent} lets it write until this turn ends. ${WAY_OUT}`;
  const isLooser = tighter(approve, before.approve) !== approve;
  return inForce === "reads" && isLooser && approve !== "reads"
    ? `The sandbox of ${row.agent} lets it only read until its next prompt.`
    : undefined;
}

/** A check that an agent has asked for is ruled on once, before its job begins. */
function gapOfCheck({ settings: { check, approve }, above }: LiveJob, before: JobSpec): string | undefined {
  return check && above && tighter(approve, before.approve) === approve
    ? `A check that was allowed before "${approve}" still runs: ${check.command}. ${WAY_OUT}`
    : undefined;
}

/** `before` is the spec that the job had until now. `recordFailure` is set if the change leaves the turn with no record. */
export function gapsAfterChange(job: LiveJob, before: JobSpec, recordFailure: string | undefined): string[] {
  const { context } = job.actor.snapshot;
  // What holds for a subagent is said of the agent in whose process it runs.
  if (job.placement === "subagent" || (context.ended && !runsOwnWork(context))) return [];
  const record =
    recordFailure !== undefined
      ? `What this turn changes is not on record, so it cannot be undone: ${recordFailure}.`
      : undefined;
  return [gapOfAgent(job, before), gapOfSandbox(job, before), gapOfCheck(job, before), record].filter(
    (gap) => gap !== undefined,
  );
}
