import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import type { Child, Host, UsageDetails } from "../../../../adapters/agents/adapter.ts";
import { storable } from "../../../../adapters/journal/store.ts";
import type { SupervisedProcess } from "../../../../adapters/process/supervised.ts";
import type { ChildEvent } from "../../../../machines/child.ts";
import type { ToolUpdate, Update } from "../../../../machines/domain/events.ts";
import { AgentctlError, type Failure, failureOf } from "../../../../machines/domain/failure.ts";
import { TOO_MUCH_OUTPUT } from "../../../../machines/domain/job-endings.ts";
import { MAX_BYTES } from "../../../../machines/domain/limits.ts";
import type { Outcome } from "../../../../machines/domain/outcome.ts";
import { turnSettingsOf } from "../../../../machines/domain/turn-settings.ts";
import type { Usage } from "../../../../machines/domain/usage.ts";
import type { JobSpec } from "../../policy/job-spec.ts";
import { estimate } from "../../policy/model-prices.ts";
import type { Step } from "../../runtime/step.ts";
import { StreamRedactor } from "../../secrets/stream-redactor.ts";
import type { ChildSandbox } from "../../workspaces/sandbox/open.ts";
import { noteRefusals, outputOf } from "../../workspaces/sandbox/refusals.ts";
import { askGate, recordRefusal } from "../asking/ask-gate.ts";
import { HostGate } from "../asking/host-gate.ts";
import { askUser } from "../asking/question.ts";
import type { JobServices } from "../job-services.ts";
import { needsEveryPrice, noteMoreWork, noteUsage } from "../job-usage.ts";
import type { Instance } from "../live/live-child.ts";
import type { LiveJob } from "../live/live-job.ts";
import { OwnWorkOwners } from "../live/own-work.ts";
import { UnconfirmedAnswers } from "../live/unconfirmed-answers.ts";
import { remoteChild } from "../remote/child.ts";
import { localChild } from "./local-child.ts";
import { limitOnSubagents, subagentChild } from "./subagent.ts";

const LOGGED_TEXT = 2048;

/** One life of a child: the adapter's object, its token, and all that must go when the child does. */
export class ChildInstance implements Instance {
  readonly #services: JobServices;
  readonly #tell: (event: ChildEvent) => void;
  readonly #redactor: StreamRedactor;
  /** Closing it kills the agent, sweeps its processes, closes its sandbox and ends its own work, in that order. */
  readonly #scope = Scope.makeUnsafe();
  #canResume = false;
  #inTurn = false;
  #hasUsedTools = false;
  #trailingCosts = 0;
  #overflowed: LiveJob | undefined;

  readonly token = randomBytes(24).toString("base64url");
  readonly processes = new Set<SupervisedProcess>();
  readonly end = Effect.uninterruptible(Effect.runSync(Effect.cached(Scope.close(this.#scope, Exit.void))));
  readonly answers = new UnconfirmedAnswers();
  readonly toldDepth: number;
  readonly ownWork: OwnWorkOwners;
  readonly startedUnder: JobSpec;
  confined: ChildSandbox | undefined;
  job: LiveJob;
  child: Child | undefined;
  searchPath: string | undefined;
  trustsTooMuchFor: Instance["trustsTooMuchFor"];

  constructor(services: JobServices, job: LiveJob, tell: (event: ChildEvent) => void) {
    this.#services = services;
    this.#tell = tell;
    this.#redactor = new StreamRedactor(services.secrets, (update) => this.#record(update));
    this.ownWork = new OwnWorkOwners(services.notifier);
    this.toldDepth = job.row.depth;
    this.startedUnder = job.settings;
    this.job = job;
    this.searchPath = job.subagent?.searchPath;
    this.#onEnd(
      Effect.sync(() => {
        if (!this.ownWork.isEmpty) services.interpreter.step((step) => this.ownWork.end(step, this.job));
      }),
    );
  }

  get #isEnding(): boolean {
    return this.#scope.state._tag === "Closed";
  }

  #onEnd(finalizer: Effect.Effect<unknown>): void {
    Effect.runSync(Scope.addFinalizer(this.#scope, finalizer));
  }

  async open(): Promise<{ readonly canResume: boolean; readonly died: Promise<Failure> }> {
    const [services, host, { job }] = [this.#services, this.#host(), this];
    if (job.settings.sandbox && !job.subagent) {
      const opening = this.#confine();
      // A sandbox that is still being made is waited for, and then closed.
      this.#onEnd(
        Effect.promise(() =>
          opening.then(
            () => this.confined?.sandbox[Symbol.asyncDispose](),
            () => {},
          ),
        ),
      );
      await opening;
    }
    if (this.#isEnding) throw new AgentctlError("operation.cancelled", "The child was stopped as it started.");
    this.#onEnd(Effect.promise(() => Promise.all([...this.processes].map((child) => this.#reap(child)))));
    this.#onEnd(
      Effect.promise(async () => {
        this.#redactor.end();
        await this.child?.kill();
      }),
    );
    const start = job.runsElsewhere ? remoteChild : localChild;
    const child = (this.child = job.subagent ? subagentChild(job, job.subagent, host) : start(services, this, host));
    const { canResume } = await child.open();
    this.#canResume = canResume;
    return { canResume, died: child.died };
  }

  async prompt(job: LiveJob): Promise<Outcome> {
    this.job = job;
    [this.#inTurn, this.#trailingCosts] = [true, 0];
    this.#redactor.begin();
    this.ownWork.beginTurn(job);
    try {
      const outcome = this.#begin(this.child!, job);
      // A price is due from here on. Charging it may stop the job, so the adapter must first have a turn to cancel.
      if (job.settings.cost && !job.remoteTurn) this.#step((step) => noteUsage(step, job, {}, { turnGoesOn: true }));
      const ended = await outcome;
      if (ended.error) noteRefusals(job, ended.error.message);
      return ended;
    } finally {
      if (this.job === job) this.#redactor.end();
      this.#inTurn &&= this.job !== job;
      this.answers.endTurn();
    }
  }

  async #confine(): Promise<void> {
    const { openForChild } = await import("../../workspaces/sandbox/open.ts");
    this.confined = await openForChild(this.#services, this.job, {
      token: this.token,
      gate: new HostGate(this.#services, () => this.#jobInCharge, false),
      hasUsedTools: () => this.#hasUsedTools,
      onLifted: (failure) => {
        // No job fails, and yet the conversation is lost.
        if (this.child && !this.#inTurn && !this.#canResume) this.job.notice(failure.message);
        this.#tell({ type: "died", failure });
      },
    });
  }

  #begin(child: Child, job: LiveJob): Promise<Outcome> {
    const { settings } = job;
    if (settings.ownTurn && Object.keys(job.actor.snapshot.context.furtherTurns).length === 0)
      return child.followOwnTurn?.() ?? Promise.resolve({ status: "completed" });
    const hasDenyRules = job.runsElsewhere ? undefined : job.hasDenyRules;
    const { prompt } = job;
    job.prompt = [];
    return child.prompt({ ...turnSettingsOf(settings), hasDenyRules, prompt });
  }

  /** The job that answers for a request: the one whose turn it is, or else the one that waits for the agent's own work. */
  get #jobInCharge(): LiveJob {
    return (this.#inTurn ? undefined : this.ownWork.jobInCharge) ?? this.job;
  }

  #noteStrayWork(): void {
    if (!this.#inTurn && this.ownWork.wouldBeStray) this.#tell({ type: "strayed" });
  }

  #noteTool(update: ToolUpdate): void {
    this.#hasUsedTools = true;
    if (this.job.settings.sandbox) noteRefusals(this.job, outputOf(update));
  }

  #noteSignsOfWork(update: Update): void {
    const { actor } = this.job;
    if (update.type === "tool" && (update.status === "pending" || update.status === "in_progress")) {
      noteMoreWork(this.job);
      return this.#noteStrayWork();
    }
    const { holds, worksOn } = actor.snapshot.context;
    if (holds > 0 && !worksOn && update.type !== "notice") actor.send({ type: "worksOn" });
  }

  #noteUsage(usage: Partial<Usage>, details: UsageDetails = {}): void {
    const { job } = this;
    try {
      const estimated = details.unpriced && estimate(details.unpriced, job.config, needsEveryPrice(job));
      this.#step((step) => noteUsage(step, job, usage, details, estimated));
      // A cost may trail its turn. One that keeps rising once the job has settled is nobody's.
      if (usage.cost && job.actor.snapshot.status === "done" && this.#trailingCosts++ > 0) this.#noteStrayWork();
    } catch (error) {
      this.#fail(error);
    }
  }

  async #reap(child: SupervisedProcess): Promise<void> {
    const survivors = await child.kill();
    if (!this.processes.delete(child)) return;
    if (survivors.length > 0) this.#services.options.log("Some processes survived SIGKILL", { survivors });
    this.#services.processes.forget(child.family.mark);
  }

  #record(update: Update): void {
    const { job } = this;
    if (job.outputSize <= MAX_BYTES.output) return job.emit(update);
    if (this.#overflowed === job) return;
    this.#overflowed = job;
    job.actor.send({ type: "stop", outcome: TOO_MUCH_OUTPUT, force: true });
    // Output can trail a job that has settled, which no stop reaches.
    this.#tell({ type: "release" });
  }

  /** A step on an adapter's behalf. If that throws, the adapter has given us something unusable. */
  #step(work: (step: Step) => void): void {
    this.#services.interpreter.step(work, (error) => this.#fail(error));
  }

  #fail(error: unknown): void {
    this.#tell({ type: "died", failure: failureOf(error) });
  }

  #host(): Host {
    const services = this.#services;
    const { interpreter, options, secrets } = services;
    const { conversation } = this.job;
    const { id, cwd } = conversation;
    return {
      spawn: (program) => {
        const child = services.processes.spawn(this.confined?.sandbox.confine(program) ?? program);
        this.processes.add(child);
        options.log("Started a child", { conversation: id, pid: child.pid });
        return child;
      },
      reap: (child) => this.#reap(child),
      file: (name, content) => {
        const path = join((this.confined?.sandbox ?? options).endpoint.folder, name);
        if (!existsSync(path)) writeFileSync(path, content, { mode: 0o600 });
        return path;
      },
      refused: (request, by) => this.#step((step) => recordRefusal(step, services, this.job, request, by)),
      answered: () => this.#tell({ type: "answered" }),
      ownWork: (work) =>
        this.#step((step) => {
          if (this.#isEnding) return;
          if (!this.ownWork.note(step, work, this.job)) this.#tell({ type: "strayed" });
          conversation.noteUse();
        }),
      limitOnSubagents: () => limitOnSubagents(this.#jobInCharge),
      subagent: (subagent) => {
        const parent = this.#jobInCharge;
        const killHost = (failure: Failure): void =>
          this.job.subagent ? this.job.subagent.killHost(failure) : this.#tell({ type: "died", failure });
        const { searchPath } = this;
        noteMoreWork(parent);
        return services.admitSubagent(parent, { ...subagent, killHost, searchPath });
      },
      saveSession: (state) =>
        this.#step(({ journal }) => {
          journal.conversations.update(id, { session: { state, resumable: this.#canResume } });
          this.#tell({ type: "prompted" });
        }),
      update: (update) => {
        try {
          this.#redactor.pass(update);
          this.answers.hear(update);
          this.#noteSignsOfWork(update);
          if (update.type === "tool") this.#noteTool(update);
        } catch (error) {
          this.#fail(error);
        }
      },
      usage: (usage, details) => this.#noteUsage(usage, details),
      offer: (offer) => this.#step(({ journal }) => journal.conversations.update(id, { offer })),
      ask: async (request, signal, hearReason) => {
        noteMoreWork(this.job);
        const { searchPath } = this;
        const { answer, reason } = await askGate(services, this.#jobInCharge, request, { signal, searchPath });
        if (reason !== undefined) hearReason?.(reason);
        return answer;
      },
      question: (form, signal) => askUser(services, this.#jobInCharge, form, signal),
      elapsed: () => interpreter.elapsed(),
      orchestrator: () => options.inside?.(this.token, cwd),
      log(message, details) {
        const excerpts = storable(details, (text) => secrets.hide(text).slice(0, LOGGED_TEXT)) as object;
        options.log(message, { conversation: id, ...excerpts });
      },
    };
  }
}
