import type { JobEvent } from "../../../machines/domain/job-contract.ts";
import type { SupervisorEvent, supervisorMachine } from "../../../machines/supervisor.ts";
import type { Actor } from "../runtime/actor.ts";
import type { Step } from "../runtime/step.ts";
import type { JsonSchema } from "../schema/types.ts";
import type { Services } from "../services.ts";
import type { Checkouts } from "../workspaces/checkouts.ts";
import type { LiveWorkspaces } from "../workspaces/live-workspaces.ts";
import type { Workplaces } from "../workspaces/workplaces.ts";
import type { LiveJob, RunningSubagent } from "./live/live-job.ts";
import type { Registry } from "./live/registry.ts";
import type { Notifier } from "./notifier.ts";

/** For admission, and for the files that carry out a chart's commands. Any other part picks what it uses. */
export interface JobServices extends Services, Registry {
  /** Decides whether new work is taken. */
  readonly actor: Actor<typeof supervisorMachine, SupervisorEvent>;
  readonly notifier: Notifier;
  readonly workspaces: LiveWorkspaces;
  checkouts(): Promise<Checkouts>;
  workplaces(): Promise<Workplaces>;
  /** Admission makes jobs, so a job's own files reach it through these two and never import it. */
  startSuccessor(job: LiveJob, signal: AbortSignal): Promise<void>;
  admitSubagent(parent: LiveJob, subagent: RunningSubagent): Promise<void>;
  readonly verdicts: Verdicts;
}

/** A verdict starts jobs, so it lies in a layer above them. */
export interface Verdicts {
  seek(step: Step, job: LiveJob, schema: JsonSchema | undefined): void;
  noteSettledReviewer(step: Step, reviewer: LiveJob): void;
  /** For a reviewer with no author above it, whose reply has met its schema. */
  concludeReview(reviewer: LiveJob, reply: { readonly value: unknown }): JobEvent;
}
