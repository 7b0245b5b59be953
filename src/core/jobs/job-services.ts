import type { SupervisorEvent, supervisorMachine } from "../../../machines/supervisor.ts";
import type { Actor } from "../runtime/actor.ts";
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
}
