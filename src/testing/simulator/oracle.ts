import type { Turn } from "../../../adapters/agents/adapter.ts";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import { textOf } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import type { FakeAgent } from "./fake-agent.ts";
import { LimitOracle } from "./limit-oracle.ts";
import {
  isNamed,
  type Model,
  type ModelJob,
  type ModelQuestion,
  type ModelRequest,
  type BackgroundTask,
} from "./model.ts";
import { LIMITS, REVIEWER, type SimulatedCore } from "./simulated-core.ts";
import { VerdictOracle } from "./verdict-oracle.ts";
import { WorkplaceOracle } from "./workplace-oracle.ts";

export const PROMISES = {
  see: "You see it",
  decide: "You decide",
  stop: "Stop means stop",
  limits: "Limits hold",
  truth: "Nothing is lost or invented",
  passed: "Passed means passed",
  isolation: "One fault stays one fault",
} as const;

export interface Breach {
  readonly promise: string;
  readonly message: string;
}

const RIGHTS = { none: 0, reads: 1, ask: 2, edits: 3, all: 4 };
/** A timer is never set for less than this. */
const TICK = 1;

/** The promises, said of what agents and callers can observe. It knows nothing of the charts. */
export class Oracle {
  readonly #model: Model;
  readonly #core: SimulatedCore;
  readonly #agents: readonly FakeAgent[];
  readonly breaches: Breach[] = [];
  readonly workplace: WorkplaceOracle;
  readonly verdict: VerdictOracle;
  readonly limit: LimitOracle;

  constructor(model: Model, core: SimulatedCore) {
    this.#model = model;
    this.#core = core;
    this.#agents = core.agents;
    this.workplace = new WorkplaceOracle(model, core, this.demand.bind(this));
    this.verdict = new VerdictOracle(model, core, this.demand.bind(this));
    this.limit = new LimitOracle(model, core, this.demand.bind(this));
  }

  demand(promise: keyof typeof PROMISES, holds: unknown, otherwise: string): void {
    if (!holds) this.breaches.push({ promise: PROMISES[promise], message: otherwise });
  }

  begun(job: ModelJob, { mustStop }: Pick<ModelJob, "mustStop"> = job): void {
    this.demand("truth", ++job.prompts === 1, `${job.name}'s prompt was sent twice`);
    this.demand("stop", !mustStop, `${job.name} was prompted although ${mustStop}`);
    this.demand("truth", !job.heldBy, `${job.name} was prompted although ${job.heldBy}, ahead of it, had died`);
  }

  strayed({ job, alive, toldToStop, inTurn }: FakeAgent): void {
    this.demand("stop", !alive || toldToStop || inTurn, `the agent of ${job?.name} works with no job, unhindered`);
  }

  prompted(
    job: ModelJob,
    agent: string,
    { prompt, approve }: Turn,
    when: Pick<ModelJob, "mustStop" | "mode"> = job,
  ): void {
    const [{ name }, { mode }] = [job, when];
    this.begun(job, when);
    this.workplace.prompted(job);
    this.limit.prompted(job, textOf(prompt));
    this.demand("decide", RIGHTS[approve] <= RIGHTS[mode], `${name} runs under "${approve}", not "${mode}"`);
    const needsConsent = agent === "unasking" && job.above && !job.isReport && approve !== "all" && !job.hadAll.own;
    this.demand("decide", !needsConsent || job.consented, `${name} was started without consent`);
    for (const [id] of job.isReport ? textOf(prompt).matchAll(/^job-\w+/gm) : []) {
      const result = this.#model.byId(id)!;
      this.demand("truth", result.delivered !== true, `${result.name} was reported, though its parent already had it`);
      this.demand("truth", result.row!.settled, `${result.name} was reported before it had settled`);
      result.delivered = true;
    }
  }

  askedToRepair(job: ModelJob): void {
    const { name, inspection, mustStop } = job;
    this.demand("truth", inspection === "failed", `${name} was asked to repair a reply that had not failed its check`);
    this.demand("limits", ++job.repairs === 1, `${name} got a second turn to repair its reply`);
    this.demand("stop", !mustStop, `${name} got a further turn although ${mustStop}`);
    job.beginFurtherTurn();
  }

  /** A job has been given a turn to hear these reasons. */
  toldWhy(job: ModelJob, requests: readonly ModelRequest[]): void {
    this.demand("stop", !job.mustStop, `${job.name} got a further turn although ${job.mustStop}`);
    for (const { name, reason } of requests) {
      this.demand(
        "truth",
        reason?.isFor === job && !reason.told,
        `the reason for ${name} was told twice, or to another`,
      );
      reason!.told = true;
    }
    job.beginFurtherTurn();
  }

  replied({ name, given, heard }: ModelQuestion): void {
    const isRight = given === undefined ? heard === "declined" || heard === "withdrawn" : heard === given;
    this.demand("decide", isRight, `${name} got ${heard}, though the user said ${given ?? "nothing that fits"}`);
  }

  answered({ name, command, answerers, given, heard }: ModelRequest): void {
    const allows = ({ mode, root, row }: ModelJob): boolean =>
      mode === "all" ||
      this.#model.grants.some(
        (grant) =>
          grant.command === command &&
          grant.conversation === root.row!.conversation &&
          grant.modes.includes(row!.settings.approve),
      );
    this.demand(
      "decide",
      heard !== "allow" || given === "allow" || answerers.some(allows),
      `${name} was allowed by nobody`,
    );
    this.demand(
      "decide",
      given === undefined || heard === given,
      `${name} got "${heard}", though the user said "${given}"`,
    );
  }

  changed(job: ModelJob, before: JobRow | undefined): void {
    const { name } = job;
    const { status, endedAt, error, settings } = job.row!;
    if (before?.endedAt != null)
      return this.demand("truth", status === before.status, `${name} went from ${before.status} to ${status}`);
    if (endedAt === null) return;
    if (status !== "completed" && settings.handedTo === undefined) job.stopReason ??= `${name} had ended as ${status}`;
    this.demand(
      "truth",
      status !== "completed" || job.finished || (settings.onlyVerdict && job.prompts === 0),
      `${name} is completed, but its agent never completed it`,
    );
    // What an agent does by itself is on the clock of the job that it continues.
    const time = Math.max(
      job.ran + job.awaitedKill,
      job.prepared,
      job.isReport ? job.continued.ran + job.continued.waited : 0,
    );
    this.demand(
      "limits",
      error?.code !== "job.timeout" || time >= LIMITS.timeout,
      `${name} timed out after only ${time} ms`,
    );
    this.demand(
      "limits",
      error?.code !== "job.stalled" || job.silence >= LIMITS.stallTimeout,
      `${name} stalled after only ${job.silence} ms`,
    );
    for (const next of status === "completed" || status === "cancelled" || job.row!.startedAt === null
      ? []
      : this.#model.stored) {
      const wasBehind = next.row.conversation === job.row!.conversation && next.row.settings.wasQueued;
      if (wasBehind && next.row.turn > job.row!.turn && next.row.createdAt < endedAt) next.heldBy = name;
    }
    const working = this.#agents.some((agent) => agent.job === job && agent.inTurn);
    this.demand("stop", !working, `${name} is ${status}, but its agent is still at work`);
    const hosted = this.#core.host.jobs.get(job.row!.id);
    this.demand("stop", !hosted || hosted.outcome, `${name} is ${status}, but its host still runs it`);
    const checked = job.inspection === "none needed" || job.inspection === "passed";
    this.demand("truth", status !== "completed" || checked, `${name} is completed with a reply that passed no check`);
    const untold = this.#model.requests.find(({ reason }) => reason?.isFor === job && reason.isOwed && !reason.told);
    const spentAll = job.budget !== undefined && job.graceUntil !== undefined;
    const endedByItself = (status === "completed" || error?.code === "approval.denied") && !spentAll;
    this.demand(
      "decide",
      !untold || !endedByItself,
      `${name} has ended without hearing why ${untold?.name} was denied`,
    );
    this.#endedByOwnFault(job, job.row!);
  }

  /** A defect fails only the job that its adapter served, and only a supervisor's end interrupts a job. */
  #endedByOwnFault({ name, admittedBy }: ModelJob, { status, error, conversation }: JobRow): void {
    const { starts, shuttingDown } = this.#core;
    const supervisorEnded = shuttingDown || starts > admittedBy;
    this.demand("isolation", status !== "interrupted" || supervisorEnded, `${name} was interrupted for no reason`);
    if (error?.code !== "internal.error") return;
    const culprit = this.#agents.find(({ thrown }) => thrown && error.message.includes(thrown.message));
    const itsOwn = culprit && (culprit.job?.row!.conversation ?? conversation) === conversation;
    this.demand("isolation", itsOwn, `${name} failed for a defect that was not its own: ${error.message}`);
  }

  /** `asking` has the jobs whose approvals or questions are in the inbox. */
  atRest(asking: readonly ModelJob[], followers: ReadonlyMap<ModelJob, readonly Event[]>): void {
    const { stored, jobs } = this.#model;
    for (const { name, acknowledged, row } of jobs.values())
      this.demand("truth", row || !acknowledged, `${name} was acknowledged, and is gone`);
    for (const job of stored) {
      const { name, above, root, depth, row } = job;
      const ran = job.ran + job.ranInBackground;
      this.demand("truth", !above?.row!.settled || row.settled, `${above?.name} has settled before ${name}`);
      this.demand(
        "limits",
        depth <= LIMITS.maxDepth + (job.continued.row!.settings.reviews ? 1 : 0),
        `${name} is at depth ${depth}`,
      );
      this.demand("limits", ran <= LIMITS.timeout + TICK, `${name} has run for ${ran} ms`);
      const size = stored.filter((other) => other.root === job && !other.isReport).length;
      this.demand("limits", size <= LIMITS.maxJobsPerTree, `${name}'s tree has ${size} jobs`);
      if (followers.has(root)) this.#saw(job, followers.get(root)!);
    }
    for (const { name, row, mustStop, open, hasHadOwnWork, check } of asking) {
      // After work in the background, the check and its question about changed tests follow the job's end.
      const atWork = row!.endedAt === null || (open && (hasHadOwnWork || check?.result === "needs agreement"));
      this.demand("stop", !mustStop && atWork, `${name} still asks, although ${mustStop ?? "its work is over"}`);
    }
    for (const { job, inTurn, toldToStop } of this.#agents)
      this.demand(
        "stop",
        !inTurn || !job?.mustStop || toldToStop,
        `${job?.name}'s agent works on, although ${job?.mustStop}`,
      );
    for (const { name, row, mustStop } of stored) {
      const { jobs, reachable, failingSince } = this.#core.host;
      const inTouch = reachable && failingSince.has(row.id) && failingSince.get(row.id) === undefined;
      const worksOn = inTouch && !jobs.get(row.id)!.outcome;
      this.demand("stop", !worksOn || !mustStop, `${name} works on at its host, although ${mustStop}`);
    }
    for (const task of this.#model.tasks) if (task.owner && !task.ended) this.#accountedFor(task, task.owner);
    this.workplace.atRest();
    this.verdict.atRest();
    this.limit.atRest();
    const alive = this.#agents.filter(
      ({ swept, isSubagent, launch }) => !swept && !isSubagent && launch.agent !== REVIEWER,
    ).length;
    this.demand("limits", alive <= LIMITS.maxChildren, `${alive} children are alive`);
  }

  /** A task is waited for, stopped or named, and its loss is never a success. */
  #accountedFor(task: BackgroundTask, { name, row, mustStop, waited }: ModelJob): void {
    const { alive, toldToStop } = task.agent;
    if (isNamed(task))
      return this.demand(
        "truth",
        mustStop || row!.settings.handedTo || waited >= LIMITS.backgroundWait,
        `${name} left ${task.name} too soon`,
      );
    const lossIsTold = row!.cut || task.turn.row!.status === "interrupted";
    this.demand("truth", !row!.settled || lossIsTold, `${name} has settled well, without ${task.name}`);
    this.demand("stop", !mustStop || !alive || toldToStop, `${task.name} runs on, although ${mustStop}`);
  }

  /** `spared` are the conversations that had other work when the cancel came. */
  cancelReturned(job: ModelJob, spared: ReadonlySet<string>): void {
    for (const below of this.#model.stored.filter((other) => other.isUnder(job))) {
      const { conversation, settled } = below.row;
      this.demand("stop", settled, `cancelling ${job.name} returned before ${below.name} had settled`);
      const left = this.#agents.some((agent) => agent.job === below && !agent.swept);
      if (below.depth > job.depth && !spared.has(conversation))
        this.demand("stop", !left, `cancelling ${job.name} returned with ${below.name}'s child alive`);
    }
  }

  /** Once every agent has finished and every timer has run out. `events` has all of every tree. */
  atEnd(events: readonly Event[]): void {
    const reported = events.flatMap((event) => (event.type === "job_started" && event.results) || []);
    for (const job of this.#model.stored) {
      const { name, row, above } = job;
      const count = (type: string): number =>
        events.filter((event) => event.job === row.id && event.type === type).length;
      this.demand("truth", row.settled, `${name} never settles`);
      this.demand(
        "truth",
        count("job_started") === 1 && count("job_ended") === 1,
        `${name} does not have one start and one end`,
      );
      this.demand(
        "decide",
        count("approval_requested") === count("approval_resolved") &&
          count("question_asked") === count("question_resolved"),
        `an approval or a question of ${name} has no verdict`,
      );
      const inStory = above?.row!.settings.handedTo !== undefined && (job.isSuccessor || row.collected);
      const owed = above && !job.isReport && !above.mustStop && !job.delivered && !inStory;
      this.demand("truth", !owed || reported.includes(row.id), `${name}'s result never reached ${above?.name}`);
      this.#saw(job, events);
    }
    for (const { name, heard } of [...this.#model.requests, ...this.#model.questions])
      this.demand("decide", heard, `${name} was never answered`);
    for (const { job, swept } of this.#agents)
      this.demand("stop", swept, `the child of ${job?.name ?? "a job"} is never stopped`);
  }

  #saw({ name, row, said }: ModelJob, events: readonly Event[]): void {
    const seen = events.map((event) => (event.job === row!.id && event.type === "message" ? event.text : "")).join("");
    this.demand("see", seen === said, `${name} said "${said}", and its root's reader has "${seen}"`);
  }
}
