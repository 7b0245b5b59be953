import type { Turn } from "../../../adapters/agents/adapter.ts";
import type { RemoteJob } from "../../../adapters/agents/transport.ts";
import type { Approval } from "../../../machines/domain/approval.ts";
import { textOf } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";
import type { Question } from "../../../machines/domain/question.ts";
import { readEvents } from "../../api/backend.ts";
import type { Reading } from "../../core/schema/types.ts";
import type { FakeAgent } from "./fake-agent.ts";
import { type FakeCheckpoint, isRemoteAgent } from "./fake-host.ts";
import { jobNamedBySchemaIn } from "./fake-threads.ts";
import type { RunningPhase } from "./fake-workplaces.ts";
import { Crash, Defect } from "./faults.ts";
import { isNamed, Model, type ModelJob } from "./model.ts";
import { Oracle } from "./oracle.ts";
import { demandOneOutcome } from "./outcome-oracle.ts";
import { SimulatedCore } from "./simulated-core.ts";

export const COMPLETED = { status: "completed", stopReason: "end_turn" } as const;
/** Far more than the longest chain of timers and reports that a story can leave behind. */
const MAX_FINAL_MOVES = 500;
/** The manual's figure: a host that has not answered for this long stops the clocks of its job and those above. */
const HOST_PATIENCE = 3000;
/** The manual's figure: a sign of work from an agent that ought to wait runs its clock for this long. */
const WORK_WHILE_HELD = 10_000;

/** One story's core, the model of what should be true of it, and the oracle that compares the two. */
export class World {
  readonly core = new SimulatedCore({
    onPrompt: (agent, turn) => this.#prompted(agent, turn),
    onOwnTurn: (agent) => this.#followed(agent),
    onSending: (job) => this.#sending(job),
    onPhaseBegun: (phase): void => {
      this.read();
      this.oracle.workplace.begun(phase);
    },
    onActBegun: (act): void => {
      this.read();
      this.oracle.workplace.actBegun(act);
    },
    onPhaseEnded: (phase, succeeded): void => {
      this.oracle.workplace.ended(phase, succeeded);
      this.oracle.verdict.ended(phase, succeeded);
    },
  });
  readonly model = new Model(this.core.journal);
  readonly oracle = new Oracle(this.model, this.core);
  /** By root: what a reader that follows it has been given. */
  readonly followers = new Map<ModelJob, Event[]>();
  /** Conversations whose work is to stop when a client lets go of them. */
  readonly leased = new Set<string>();
  inbox: readonly (readonly [ModelJob, Approval])[] = [];
  openQuestions: readonly (readonly [ModelJob, Question])[] = [];
  #waiting = 0;
  #starts = 1;

  get #asking(): ModelJob[] {
    return [...this.inbox, ...this.openQuestions].map(([job]) => job);
  }

  /** A request that a crash or a refusal may end. Any other error is the core's fault. */
  request<Result>(
    call: () => Promise<Result>,
    then?: (result: Result) => void,
    refused?: (error: AgentctlError) => void,
  ): void {
    this.#waiting++;
    void Promise.try(call)
      .then(then, (error: unknown) => {
        if (error instanceof AgentctlError && error.code !== "internal.error") refused?.(error);
        else
          this.oracle.demand(
            "truth",
            error instanceof Crash || error instanceof Defect,
            `a request threw: ${messageOf(error)}`,
          );
      })
      .finally(() => this.#waiting--);
  }

  follow(root: ModelJob): void {
    if (this.followers.has(root)) return;
    const events: Event[] = [];
    this.followers.set(root, events);
    this.request(async () => {
      for await (const event of readEvents(this.core.client(), { id: root.row!.id, after: 0, follow: true }))
        events.push(event);
    });
  }

  read(): void {
    this.model.read((job, before) => {
      const { id, cut, conversation, checkpoint } = job.row!;
      const left = (): boolean =>
        this.leased.has(conversation) || this.core.journal.conversations.get(conversation)!.state === "closed";
      if (cut && !before?.cut && left()) job.stopReason ??= "its conversation had been left or closed";
      if (cut && job.root.graceUntil !== undefined) job.stopReason ??= `${job.root.name} was over its budget`;
      if (cut && job.hasHadOwnWork) job.stopReason ??= `the work that ${job.name} had left running was cut short`;
      const hosted = this.core.host.jobs.get(id);
      if (hosted) job.said = hosted.words.slice(0, (checkpoint as FakeCheckpoint | null)?.cursor ?? 0).join("");
      job.admittedBy ||= this.#starts;
      this.oracle.changed(job, before);
    });
  }

  /** Makes one move, lets all that it sets off come to rest, and judges the result. */
  async step(move: () => unknown): Promise<void> {
    const { core, model, oracle } = this;
    await move();
    await core.settle();
    this.read();
    if (this.#starts !== core.starts) this.#noteRestart();
    this.inbox = core.journal.approvals.pending().map(({ job, approval }) => [model.byId(job)!, approval]);
    this.openQuestions = [...core.supervisor.questions.values()].map(({ record }) => [model.byId(record.job)!, record]);
    for (const fault of core.faults.splice(0))
      oracle.demand("isolation", false, `the supervisor halted: ${messageOf(fault)}`);
    oracle.atRest(this.#asking, this.followers);
  }

  /** Lets time pass until the next timer, and for at most this long. False if no timer was set. */
  pass(limit = Infinity): boolean {
    const { clock, agents } = this.core;
    const millis = Math.min(limit, clock.nextIn);
    if (millis === Infinity) return false;
    for (const job of this.model.stored) {
      const { startedAt, endedAt, cut } = job.row;
      const command = this.#commandOf(job);
      if (endedAt !== null) job.waited += millis;
      if (command?.signal.aborted) {
        job.awaitedKill += millis;
        continue;
      }
      if (command?.phase === "set-up") job.prepared += millis;
      if (this.oracle.limit.isAtLimit(job)) continue;
      const isInInspection = this.core.fakeThreads.computations.has(job.name);
      const isHeld = !command && (isInInspection || (this.#clockIsHeld(job) && clock.now() >= job.worksUntil));
      // A reviewer has time of its own.
      const isReviewed = this.model.reviewersOf(job).some(({ open }) => open);
      if (startedAt === null || cut || isHeld || isReviewed) continue;
      if (endedAt !== null) {
        if (command ?? this.#awaitsOwnWork(job)) job.ranInBackground += millis;
        continue;
      }
      job.ran += millis;
      job.silence = clock.now() - (agents.findLast((agent) => agent.job === job)?.lastHeard ?? clock.now()) + millis;
    }
    clock.jump(millis);
    // Timers that fall due together fire one by one, and the grace's may be the last of them.
    const passed = clock.now() - (clock.nextIn === 0 ? 1 : 0);
    for (const job of this.model.stored)
      if (passed >= (job.graceUntil ?? Infinity) && !this.#awaitsOnlyCheck(job))
        job.stopReason ??= `${job.name} was over its budget`;
    return true;
  }

  /** Every agent cooperates from here on, and the user asks after every tree. All must then come to an end. */
  async playOut(): Promise<void> {
    const { core, model, oracle } = this;
    core.journal.plannedCrash = undefined;
    core.host.reachable = true;
    for (let moves = 0, more = true; more && moves < MAX_FINAL_MOVES && oracle.breaches.length === 0; moves++) {
      await this.step(() => {
        const [busy, slow] = [
          core.agents.filter(({ inTurn }) => inTurn),
          core.agents.filter(({ pending }) => pending.length > 0),
        ];
        const unattended = model.stored.filter((job) => job.open && !job.above && !this.followers.has(job));
        for (const root of unattended) this.follow(root);
        for (const agent of busy) this.finish(agent);
        for (const { pending } of slow) pending.shift()!();
        const hosted = model.stored.filter(
          ({ row }) => core.host.jobs.has(row.id) && !core.host.jobs.get(row.id)!.outcome,
        );
        for (const job of hosted) this.endOnHost(job, COMPLETED);
        const inInspection = [...core.fakeThreads.computations.keys()];
        for (const name of inInspection) this.endInspection(model.jobs.get(name)!, { value: {} });
        const phases = [...core.workplaces.running, ...core.workplaces.acts];
        for (const phase of phases) phase.end(true);
        more =
          [busy, slow, unattended, hosted, inInspection, phases].some(({ length }) => length > 0) ||
          this.pass() ||
          this.#endTasks();
      });
    }
    if (oracle.breaches.length > 0) return;
    const roots = model.stored.filter(({ above }) => !above);
    const events = await Promise.all(
      roots.map(({ row }) => Array.fromAsync(readEvents(core.client(), { id: row.id, after: 0, follow: false }))),
    );
    oracle.atEnd(events.flat());
    oracle.demand("stop", this.#waiting === 0, "a request is never answered");
    oracle.demand("stop", core.supervisor.conversations.size === 0, "a conversation's machines are never stopped");
    if (model.stored.length > 0) await demandOneOutcome(model, core, events.flat(), oracle.demand.bind(oracle));
  }

  finish(agent: FakeAgent): void {
    agent.job!.finished = true;
    agent.finish(COMPLETED);
  }

  noteSignOfWork(job: ModelJob): void {
    const now = this.core.clock.now();
    if (now >= job.worksUntil && this.#clockIsHeld(job)) job.worksUntil = now + WORK_WHILE_HELD;
  }

  endOnHost(job: ModelJob, outcome: Outcome): void {
    const { host } = this.core;
    job.finished = outcome === COMPLETED;
    host.change(() => Object.assign(host.jobs.get(job.row!.id)!, { placed: true, outcome }));
  }

  endInspection(job: ModelJob, reading: Reading): void {
    const { computations } = this.core.fakeThreads;
    job.inspection = "flaw" in reading ? "failed" : "passed";
    computations.get(job.name)!(reading);
    computations.delete(job.name);
  }

  /** A job that goes on elsewhere gets its time afresh, and its host holds it to the first limit. So does a check that runs again. */
  #noteRestart(): void {
    this.#starts = this.core.starts;
    this.followers.clear();
    for (const job of this.model.stored) job.ran = job.ranInBackground = 0;
  }

  #endTasks(): boolean {
    const tasks = this.model.runningTasks;
    for (const task of tasks) {
      task.ended = true;
      task.agent.ownWork.setTasks([]);
    }
    return tasks.length > 0;
  }

  #commandOf({ row }: ModelJob): RunningPhase | undefined {
    return this.core.workplaces.running.values().find(({ job, isCommand }) => isCommand && job === row!.id);
  }

  /** A check spends nothing, so work that is complete gets it even beyond the budget. */
  #awaitsOnlyCheck(job: ModelJob): boolean {
    const othersWork = this.model.stored.some((other) => other !== job && other.isUnder(job) && other.open);
    return (
      job.check !== undefined &&
      (job.finished || job.row!.settings.onlyVerdict === true) &&
      !othersWork &&
      !this.#awaitsOwnWork(job)
    );
  }

  #awaitsOwnWork(job: ModelJob): boolean {
    return this.model.runningTasks.some((task) => task.owner === job && !isNamed(task));
  }

  #clockIsHeld(job: ModelJob): boolean {
    const { clock, host } = this.core;
    const hostIsAway = ({ row }: ModelJob): boolean =>
      row!.endedAt === null && clock.now() - (host.failingSince.get(row!.id) ?? Infinity) >= HOST_PATIENCE;
    const waitsToRejoin = isRemoteAgent(job.row!.agent) && !host.failingSince.has(job.row!.id);
    const mayBeUnplaced = job.row!.agent === "pooled" && !host.answered.has(job.row!.id);
    return (
      waitsToRejoin ||
      mayBeUnplaced ||
      this.#asking.some((asker) => asker.isUnder(job)) ||
      this.model.stored.some((other) => other.isUnder(job) && (hostIsAway(other) || this.oracle.limit.waits(other)))
    );
  }

  /** A prompt that has left cannot be called back. The cancel follows it, which the oracle checks at rest. */
  #sending({ key, agent, turn }: RemoteJob): () => void {
    this.read();
    const job = this.model.byId(key)!;
    const when = { mustStop: job.mustStop, mode: job.mode };
    return () => this.oracle.prompted(job, agent, turn, when);
  }

  #followed(agent: FakeAgent): void {
    this.read();
    const isItsTurn = ({ row, prompts }: ModelJob): boolean =>
      row!.settings.ownTurn === true && row!.status === "running" && prompts === 0;
    const job = (agent.job = this.model.stored.find(isItsTurn)!);
    // A prompt may have ended the turn while its job was queued.
    job.finished = !agent.inTurn;
    this.oracle.begun(job);
  }

  /** A job that has ended takes that turn as a report. */
  #askedToMend(agent: FakeAgent, job: ModelJob, turn: Turn, by: "check" | "review"): void {
    this.oracle.verdict.sentBack(job, by);
    // A job that only sought its verdict has had no prompt of its own.
    if (job.row!.settings.onlyVerdict) job.prompts = 1;
    if (job.row!.endedAt === null) return (agent.job = job).beginFurtherTurn();
    agent.job = this.model.stored.findLast(
      ({ isReport, above, row }) => isReport && above === job && !row.settings.ownTurn,
    )!;
    this.oracle.prompted(agent.job, agent.launch.agent, turn);
  }

  #prompted(agent: FakeAgent, turn: Turn): void {
    this.read();
    const text = textOf(turn.prompt);
    if (text.startsWith("[agentctl repair]")) {
      agent.job = this.model.jobs.get(jobNamedBySchemaIn(text)!)!;
      return this.oracle.askedToRepair(agent.job);
    }
    const served = this.model.byId(this.core.jobServedBy(agent));
    if (text.includes("[agentctl limit]") && served?.prompts)
      return this.oracle.limit.askedToGoOn((agent.job = served));
    const sentBackBy = /^\[agentctl (check|review)\]/.exec(text)?.[1] as "check" | "review" | undefined;
    if (sentBackBy) return this.#askedToMend(agent, served!.continued, turn, sentBackBy);
    if (text.startsWith("[agentctl reviewer]")) {
      this.oracle.verdict.reviewerPrompted((agent.job = served!));
      return this.oracle.prompted(served!, agent.launch.agent, turn);
    }
    const { resumes, takesOver } = served?.row!.settings ?? {};
    if ((resumes ?? takesOver) && served?.prompts === 0)
      return this.oracle.prompted((agent.job = served), agent.launch.agent, turn);
    const refused = this.model.requests.filter(({ name, reason }) => reason && text.includes(`not ${name}.`));
    if (refused.length > 0) return this.oracle.toldWhy((agent.job = refused[0]!.reason!.isFor), refused);
    const result = this.model.byId(/^job-\w+/m.exec(text)?.[0]);
    const isItsReport = ({ isReport, above, row }: ModelJob): boolean =>
      isReport && above === result?.above && row!.startedAt !== null;
    agent.job = this.model.jobs.get(jobNamedBySchemaIn(text) ?? text) ?? this.model.stored.findLast(isItsReport);
    this.oracle.demand("truth", agent.job, `an agent was given a prompt that nobody sent: "${text}"`);
    if (agent.job) this.oracle.prompted(agent.job, agent.launch.agent, turn);
  }
}
