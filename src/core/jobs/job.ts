import type { JobRow } from "../../../adapters/journal/jobs.ts";
import { IN_MEMORY } from "../../../adapters/journal/open.ts";
import type { ForInterpreter } from "../../../machines/domain/command.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { JobCommand, JobInput } from "../../../machines/domain/job-contract.ts";
import { toNanos } from "../../../machines/domain/money.ts";
import { jobMachine } from "../../../machines/job.ts";
import { DEFAULT_LIMITS } from "../config/load.ts";
import type { Step } from "../runtime/step.ts";
import type { JsonSchema } from "../schema/types.ts";
import { workspaceAt } from "../workspaces/find-workspace.ts";
import { loadConversation } from "./conversation.ts";
import { JobDriver } from "./job-driver.ts";
import { limitPolicyOf } from "./job-limit.ts";
import type { JobServices } from "./job-services.ts";
import { type JobLinks, LiveJob } from "./live/live-job.ts";
import { occupancyOf } from "./occupancy.ts";
import { projectJob } from "./projection.ts";
import { type Draft, storeJob } from "./store-job.ts";

export interface JobOptions
  extends JobLinks, Partial<Pick<JobInput, "needsConsent" | "needsApproval" | "restored" | "rejoins" | "endsAtOnce">> {
  /** What the reply must fit. */
  readonly schema?: JsonSchema;
  /** The id of the one that has just been made for it. */
  readonly workspace?: string;
  /** For a restored job: the last sign of life of the supervisor before this one. */
  readonly lastSeen?: number;
}

/** Stores a new job and sets it going. */
export function createJob(
  step: Step,
  services: JobServices,
  draft: Draft,
  prompt: readonly ContentBlock[],
  options: JobOptions,
): LiveJob {
  const row = storeJob(step, draft, prompt, options.above?.row, services.interpreter.now());
  return loadJob(step, services, row, prompt, options);
}

/** Gives a stored job its chart. */
export function loadJob(
  step: Step,
  services: JobServices,
  row: JobRow,
  prompt: readonly ContentBlock[],
  options: JobOptions,
): LiveJob {
  const { above, tree, config, schema, subagent, lastSeen, workspace, needsConsent = false, ...input } = options;
  const { limits, budget, setUp, recordsIn, ownTurn, check, review, onlyVerdict, apply, applied, applyError } =
    row.settings;
  const { interpreter, journal, jobs } = services;
  const conversation = loadConversation(step, services, row.conversation);
  const job = new LiveJob(services, row, conversation, { above, tree, config, subagent });
  const driver = new JobDriver(services, job, schema, (current, draft, report, endsAtOnce) =>
    createJob(current, services, draft, report, { above: job, tree: job.tree, config: job.knownConfig, endsAtOnce }),
  );
  const noteOccupancy = occupancyOf(services, job, workspace ?? workspaceAt(journal, row.conversation)?.id);
  function unload(): void {
    jobs.delete(job.id);
    above?.below.delete(job);
    conversation.jobs.delete(job);
  }
  job.prompt = prompt;
  job.actor = interpreter.spawn(jobMachine, {
    input: {
      ...input,
      depth: row.depth,
      // A job from an earlier version lacks the limits that have been added since.
      limits: { ...DEFAULT_LIMITS, ...limits },
      budget: budget === null ? null : Number(toNanos(budget)),
      needsConsent,
      onLimit: limitPolicyOf(job),
      needsInspection: schema !== undefined,
      setsUp: setUp !== undefined,
      // A turn that the agent began by itself is under way already.
      records: recordsIn !== undefined && !ownTurn,
      applies: apply && !applied && !applyError,
      // Another supervisor has its own agent's work checked and reviewed.
      needsVerdict: !job.runsElsewhere && Boolean(check ?? review ?? onlyVerdict),
      onlyVerdict,
      // With no journal on disk, nobody could ever take the job up again.
      outlivesSupervisor: job.runsElsewhere && journal.file !== IN_MEMORY,
      unplaced: job.placement === "pool",
    },
    parent: above?.actor.scope,
    project(current, snapshot, before) {
      const now = interpreter.now();
      // A job that ends as it is restored was not at work while no supervisor ran.
      const time = before || lastSeen === undefined ? now : Math.max(lastSeen, row.startedAt ?? row.createdAt);
      const { endedAt, settled } = projectJob(current, row, snapshot, before, time);
      if (endedAt != null) current.journal.conversations.update(conversation.id, { updatedAt: now });
      noteOccupancy(current, snapshot.status !== "done" && !snapshot.hasTag("asleep"));
      if (settled) unload();
      job.noteProgress();
    },
    perform: (command: Exclude<JobCommand, ForInterpreter>, current) => driver.perform(current, command),
    onFailure: (failure, command, current) => driver.onFailure(current, failure, command),
  });
  jobs.set(row.id, job);
  above?.below.add(job);
  conversation.jobs.add(job);
  step.onRollback(unload);
  return job;
}
