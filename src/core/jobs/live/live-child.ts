import * as Effect from "effect/Effect";
import type { Child } from "../../../../adapters/agents/adapter.ts";
import type { SupervisedProcess } from "../../../../adapters/process/supervised.ts";
import type { ChildEvent, childMachine } from "../../../../machines/child.ts";
import type { Outcome } from "../../../../machines/domain/outcome.ts";
import type { JobSpec } from "../../policy/job-spec.ts";
import type { Actor } from "../../runtime/actor.ts";
import { isConfinedAlike } from "../../workspaces/sandbox/in-force.ts";
import type { ChildSandbox } from "../../workspaces/sandbox/open.ts";
import type { LiveJob } from "./live-job.ts";
import type { OwnWorkOwners } from "./own-work.ts";
import type { UnconfirmedAnswers } from "./unconfirmed-answers.ts";

/** One life of a child, as the rest of the core sees it. */
export interface Instance {
  readonly token: string;
  readonly processes: ReadonlySet<SupervisedProcess>;
  readonly answers: UnconfirmedAnswers;
  /** The depth that the agent's environment tells it. A later turn of its conversation can be at another. */
  readonly toldDepth: number;
  readonly ownWork: OwnWorkOwners;
  /** The spec of the job that it was started for. */
  readonly startedUnder: JobSpec;
  readonly confined: ChildSandbox | undefined;
  /** The job that output belongs to. That changes with the next prompt, so text that trails a turn stays with the turn. */
  readonly job: LiveJob;
  readonly child: Child | undefined;
  /** The PATH of the agent's process. */
  searchPath: string | undefined;
  /** It may have loaded the repository's hooks and MCP servers, which a turn under this mode must now be without. */
  trustsTooMuchFor?: (approve: JobSpec["approve"]) => boolean;
  prompt(job: LiveJob): Promise<Outcome>;
  /** Releases all that it holds. That happens once, and everyone who runs this waits for it. */
  readonly end: Effect.Effect<void>;
}

/** What is in memory of a conversation's child. `child.ts` carries out its chart's commands. */
export class LiveChild {
  actor!: Actor<typeof childMachine, ChildEvent>;
  /** The job that the child serves, or served last. */
  job!: LiveJob;
  instance: Instance | undefined;
  lastUsed = 0;

  get idle(): boolean {
    return this.actor.snapshot.matches({ placed: "idle" });
  }

  get evictable(): boolean {
    return this.actor.snapshot.matches({ placed: { idle: "resting" } });
  }

  get stopping(): boolean {
    return this.actor.snapshot.matches({ placed: "stopping" });
  }

  get unresumable(): boolean {
    return this.actor.snapshot.context.session === "unresumable";
  }

  /** The work goes on without us. A job or a cancel on its way there is waited for, unless the host is away. */
  get canBeLeft(): boolean {
    const { snapshot } = this.actor;
    if (snapshot.matches({ placed: "cancelling" })) return this.job.outage !== null;
    return snapshot.matches({ placed: "busy" }) && this.job.remoteTurn !== undefined && !this.job.isInTransit;
  }

  /** How many background tasks the agent has. */
  get ownJobs(): number {
    return this.instance?.ownWork.titles.length ?? 0;
  }

  /** The adapter's child, while it is in a turn. */
  get busy(): Child | undefined {
    return this.actor.snapshot.matches({ placed: "busy" }) ? this.instance?.child : undefined;
  }

  /** The child is in a turn that is neither this job's nor that of one of its reports. */
  worksOutside(job: LiveJob): boolean {
    return this.instance !== undefined && !this.idle && !this.stopping && !this.job.lineage.includes(job);
  }

  take(job: LiveJob): void {
    this.job = job;
    // A sandbox is fixed when its process starts, and so are what an agent may do unasked and the settings that it loads.
    const { approve, agentRules: rules = [], ownTurn } = job.settings;
    const isTooFree =
      this.instance?.child?.isTooFreeFor?.({ approve, rules, hasDenyRules: job.hasDenyRules }) ||
      // A turn that the agent has begun by itself exists only in this process.
      (!ownTurn && this.instance?.trustsTooMuchFor?.(approve));
    if (this.instance && (isTooFree || !isConfinedAlike(this.instance.startedUnder, job.settings)))
      this.actor.send({ type: "release" });
    this.actor.send({ type: "turn", clocks: job.settings.limits, runsElsewhere: job.runsElsewhere });
  }
}
