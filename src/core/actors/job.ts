import type { JobRow, JobSettings } from "../../../adapters/journal/jobs.ts";
import { IN_MEMORY } from "../../../adapters/journal/open.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { ApproveMode } from "../../../machines/domain/approval.ts";
import type { Interruption } from "../../../machines/domain/command.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { Failure } from "../../../machines/domain/failure.ts";
import type { JobCommand, JobEvent, JobInput } from "../../../machines/domain/job-contract.ts";
import { fromNanos, toNanos } from "../../../machines/domain/money.ts";
import { failed, type Outcome } from "../../../machines/domain/outcome.ts";
import { isUsageLimit } from "../../../machines/domain/usage-limit.ts";
import { hasSpentAll } from "../../../machines/job-parts/setup.ts";
import { jobMachine } from "../../../machines/job.ts";
import { type Actor, type Task, task } from "../actor.ts";
import { type Config, DEFAULT_LIMITS, loadConfig } from "../config/load.ts";
import type { LiveRemoteTurn } from "../remote/turn.ts";
import { isReportable, OWN_TURN, reportPrompt } from "../report.ts";
import { laterSandboxOf } from "../sandbox/in-force.ts";
import type { JsonSchema } from "../schema/types.ts";
import type { Supervisor } from "../supervisor.ts";
import { jobView, PREVIEW } from "../views.ts";
import type { LiveApproval } from "./approval.ts";
import { askConsent } from "./ask-gate.ts";
import { park, releaseChild, stopDescendants } from "./cascade.ts";
import type { LiveConversation } from "./conversation.ts";
import { JobCommands } from "./job-commands.ts";
import { JobLimit, limitPolicyOf } from "./job-limit.ts";
import { JobRecord } from "./job-record.ts";
import { type Review, schemaReview } from "./job-review.ts";
import { JobUsage } from "./job-usage.ts";
import { Notes } from "./notes.ts";
import type { LiveQuestion } from "./question.ts";
import { type Draft, settingsForBelow, storeJob } from "./store-job.ts";
import type { RunningSubagent } from "./subagent.ts";

/** What all the jobs under one root share. */
export interface Tree {
  /** The root caller's. Held in memory only, so a restored tree has none until a caller brings one. */
  env: Environment | undefined;
  jobs: number;
  /** Those that the tree has been told to have no price. */
  unpricedModels?: Set<string>;
}

export interface JobOptions extends Partial<
  Pick<JobInput, "needsConsent" | "needsApproval" | "restored" | "rejoins" | "endsAtOnce">
> {
  /** The job that cannot settle before this one: its parent, or for a report the job that it continues. */
  readonly above: LiveJob | undefined;
  readonly tree: Tree;
  readonly config?: Config;
  /** What the reply must fit. */
  readonly schema?: JsonSchema;
  readonly subagent?: RunningSubagent;
  /** For a restored job: the last sign of life of the supervisor before this one. */
  readonly lastSeen?: number;
}

/** Carries out what the job's chart decides. */
export class LiveJob {
  readonly #supervisor: Supervisor;
  readonly #review: Review | undefined;
  readonly #commands: JobCommands;
  #config: Config | undefined;
  #prompt: readonly ContentBlock[];
  #lastDescendantAt = -Infinity;

  readonly id: string;
  /** As it was at the start. For what changes, read the journal. */
  readonly row: JobRow;
  /** As they were at the start, but for a change of the mode. */
  settings: JobSettings;
  readonly tree: Tree;
  readonly above: LiveJob | undefined;
  readonly below = new Set<LiveJob>();
  readonly approvals = new Map<string, LiveApproval>();
  readonly questions = new Map<string, LiveQuestion>();
  readonly notes: Notes = new Notes(this);
  /** The job itself, then each job above it. */
  readonly lineage: readonly LiveJob[];
  /** The jobs and conversations whose readers see this job's events. */
  readonly audience: readonly string[];
  readonly conversation: LiveConversation;
  readonly usage: JobUsage;
  readonly record: JobRecord;
  readonly limit: JobLimit;
  readonly subagent: RunningSubagent | undefined;
  readonly actor: Actor<typeof jobMachine, JobEvent>;
  activity: { readonly text?: string; readonly waitingFor?: string; readonly at: number };
  /** About how many bytes the job's events take. */
  outputSize = 0;
  /** The mode that its agent was given with its latest prompt. */
  promptedUnder: ApproveMode | undefined;
  /** For an agent on another machine, once the job has its turn. */
  remoteTurn: LiveRemoteTurn | undefined;

  /** Stores a new job and sets it going. */
  static create(supervisor: Supervisor, draft: Draft, prompt: readonly ContentBlock[], options: JobOptions): LiveJob {
    return new LiveJob(supervisor, storeJob(supervisor, draft, prompt, options.above?.row), prompt, options);
  }

  constructor(supervisor: Supervisor, row: JobRow, prompt: readonly ContentBlock[], options: JobOptions) {
    const { above, tree, config, schema, subagent, lastSeen, needsConsent = false, ...input } = options;
    const { limits, budget, remote, pooled, setUp, recordsIn, ownTurn, check } = row.settings;
    const { interpreter, journal, projection } = (this.#supervisor = supervisor);
    this.#config = config;
    this.#prompt = prompt;
    this.#review = schema && schemaReview(supervisor, row.id, schema);
    this.id = row.id;
    this.row = row;
    this.settings = row.settings;
    this.promptedUnder = row.settings.prompted ? row.settings.approve : undefined;
    this.tree = tree;
    this.above = above;
    this.subagent = subagent;
    this.lineage = [this, ...(above?.lineage ?? [])];
    this.audience = [row.id, row.conversation, ...(above?.audience ?? [])];
    this.conversation = supervisor.conversation(row.conversation);
    this.usage = new JobUsage(supervisor, this);
    this.record = new JobRecord(supervisor, this);
    this.limit = new JobLimit(supervisor, this);
    this.#commands = new JobCommands(supervisor, this, schema);
    this.activity = { at: row.endedAt ?? row.createdAt };
    this.actor = interpreter.spawn(jobMachine, {
      input: {
        ...input,
        depth: row.depth,
        // A job from an earlier version lacks the limits that have been added since.
        limits: { ...DEFAULT_LIMITS, ...limits },
        budget: budget === null ? null : Number(toNanos(budget)),
        needsConsent,
        onLimit: limitPolicyOf(row.agent, row.settings),
        needsReview: schema !== undefined,
        setsUp: setUp !== undefined,
        // A turn that the agent began by itself is under way already.
        records: recordsIn !== undefined && !ownTurn,
        // Another supervisor runs the check of its own agent.
        rounds: remote === undefined ? check?.rounds : undefined,
        // With no journal on disk, nobody could ever take the job up again.
        outlivesSupervisor: remote !== undefined && journal.file !== IN_MEMORY,
        unplaced: pooled,
      },
      parent: above?.actor.scope,
      project: (now, before) => projection.job(this, now, before, lastSeen),
      perform: (command: Exclude<JobCommand, Interruption>) => this.#perform(command),
      onFailure: (failure, command) => this.#onFailure(failure, command),
    });
    supervisor.jobs.set(row.id, this);
    above?.below.add(this);
    this.conversation.jobs.add(this);
    interpreter.onRollback(() => this.unload());
  }

  /** A restored job reads its config when first asked, which can throw. So never ask within a step. */
  get config(): Config {
    return this.readConfig();
  }

  /** After this, a step may ask for `config`. */
  readConfig(): Config {
    return (this.#config ??= loadConfig(this.#supervisor.options.config, this.settings.configFile, this.settings.root));
  }

  get hasDenyRules(): boolean {
    return this.config.rules.some(({ action }) => action === "deny");
  }

  /** The job itself and every unsettled job under it. */
  get subtree(): LiveJob[] {
    return [this, ...[...this.below].flatMap((job) => job.subtree)];
  }

  /** Once: an idle child keeps its last job, and should not keep megabytes with it. */
  takePrompt(): readonly ContentBlock[] {
    const prompt = this.#prompt;
    this.#prompt = [];
    return prompt;
  }

  notice(text: string): void {
    this.#supervisor.record(this, { type: "notice", text });
  }

  /** Call within a step. `settings` stays as it was at the start. */
  storeSettings(change: Partial<JobSettings>): void {
    const { jobs } = this.#supervisor.journal;
    jobs.update(this.id, { settings: { ...jobs.get(this.id)!.settings, ...change } });
  }

  /** Leaves the job to the journal. */
  unload(): void {
    this.#supervisor.jobs.delete(this.id);
    this.above?.below.delete(this);
    this.conversation.jobs.delete(this);
  }

  #perform(command: Exclude<JobCommand, Interruption>): Task<JobEvent> | void {
    const { journal, interpreter } = this.#supervisor;
    const { id: job, conversation } = this;
    switch (command.type) {
      case "askConsent":
        return askConsent(this.#supervisor, this, this.#prompt);
      case "askAboutCommands":
        return this.#commands.askForApproval();
      case "setUp":
        return this.#commands.setUp();
      case "runCheck":
        return this.#commands.runCheck();
      case "awaitCommandEnd":
        return this.#commands.awaitEnd();
      case "openRecord":
        return this.record.open();
      case "closeRecord":
        return this.record.close();
      case "giveUpRecord":
        return this.record.giveUp();
      case "measureLimit":
        return this.limit.measure();
      case "holdAbove":
      case "releaseAbove":
        return this.limit.holdAbove(command.type === "holdAbove");
      case "tellOfLimitWait":
        return this.limit.tellOfWait(command.millis);
      case "tellOfLongLimit":
        return this.limit.tellOfLongLimit();
      case "handOver":
        return this.limit.handOver();
      case "takeChild":
        return conversation.child.take(this);
      case "enqueue":
        return conversation.actor.send({
          type: "enqueue",
          job,
          mayWait: true,
          rejoins: this.actor.snapshot.context.rejoins,
        });
      case "announce":
        return this.#announce();
      case "measureQuiet": {
        const sinceDescendant = interpreter.elapsed() - this.#lastDescendantAt;
        const quietFor = Math.min(conversation.child.busy?.quietFor() ?? 0, sinceDescendant);
        return this.actor.send({ type: "quiet", quietFor });
      }
      case "review":
        return this.#reviewTurn();
      case "keepOutput":
        return journal.jobs.update(job, { output: command.output });
      case "takeFurtherTurn":
        this.#prompt = command.further.prompt;
        this.usage.beginFurtherTurn();
        conversation.child.take(this);
        return this.notice(command.further.notice);
      case "abortTurn":
        return conversation.actor.send({ type: "abort", job, force: command.force });
      case "releaseChild":
        // Only the end of the agent's process stops its tasks, and that would take another job's turn with it.
        if (command.force && conversation.child.worksOutside(this)) this.#leaveOwnWork();
        return releaseChild(this, command.force);
      case "withdrawApprovals":
        for (const { actor } of [...this.approvals.values(), ...this.questions.values()])
          actor.send({ type: "withdraw" });
        return;
      case "stopDescendants":
        return stopDescendants(this.#supervisor, this);
      case "end":
        return this.#end(command.outcome);
      case "leaveConversation":
        return conversation.actor.send({ type: "jobEnded", job });
      case "requestReport":
        return conversation.actor.send({ type: "owe", job });
      case "report":
        for (const result of command.results) journal.jobs.update(result, { collected: true });
        return this.#startReport(reportPrompt(this.#supervisor, command.results), { results: command.results });
      case "reportFailedCheck":
        this.notice(command.further.notice);
        return this.#startReport(command.further.prompt, { results: [] });
      case "followOwnTurn":
        return this.#startReport(OWN_TURN, { results: [], ownTurn: true });
      case "tellOfOwnWork":
        return conversation.child.instance?.ownWork.tellOfWait(this);
      case "leaveOwnWork":
        return this.#leaveOwnWork();
      case "failLate":
        return this.#startReport([], { results: [] }, command.outcome);
      case "settle":
        return this.#settle();
      case "refuse":
        throw new Error(`A job was delegated unchecked: ${command.failure.message}`);
    }
  }

  /** Whatever goes wrong in a job's own work fails that job, and with it only what lies below. */
  #onFailure(failure: Failure, command: JobCommand | undefined): JobEvent | void {
    // The chart counts on a report, which now has the last word without a turn.
    if (command?.type === "report") return this.#startReport([], { results: command.results }, failed(failure));
    if (command?.type === "reportFailedCheck") return this.#startReport([], { results: [] }, failed(failure));
    if (command?.type === "closeRecord") return { type: "recordClosed" };
    if (command?.type === "failLate" || command?.type === "followOwnTurn")
      return { type: "descendantSettled", result: null };
    if (this.actor.snapshot.context.ended && command?.type !== "runCheck")
      return this.notice(`agentctl met an error: ${failure.message}`);
    return { type: "stop", outcome: failed(failure), force: true };
  }

  #reviewTurn(): Task<JobEvent> | void {
    const outcome = this.actor.snapshot.context.outcome!;
    const further = isUsageLimit(outcome) ? this.limit.furtherTurn() : this.notes.takeFurtherTurn();
    if (further) return this.actor.send({ type: "rejected", further });
    const completed = outcome.status === "completed";
    return this.#review && completed ? task(this.#review) : this.actor.send({ type: "accepted" });
  }

  /** Every job has one `job_started`, even a job that never got its turn. */
  #announce(): void {
    const prompt = this.#supervisor.journal.jobs.takePrompt(this.id);
    const { agent, origin, parent } = this.row;
    const [{ cwd }, { results }] = [this.conversation, this.settings];
    if (prompt) this.#supervisor.record(this, { type: "job_started", agent, origin, parent, cwd, prompt, results });
  }

  #end(outcome: Outcome): void {
    this.#announce();
    if (this.usage.escapesBudget && !this.tree.unpricedModels)
      this.notice(`${this.row.agent} reported no cost in US dollars, so the budget cannot bind it.`);
    const { background } = this.conversation;
    this.#supervisor.record(this, { type: "job_ended", ...outcome, ...(background.length > 0 && { background }) });
    if (outcome.error?.code === "agent.unsupported") this.conversation.takeBackRefusedOptions();
  }

  #leaveOwnWork(): void {
    const { id, child } = this.conversation;
    const leftRunning = child.instance?.ownWork.giveUp(this) ?? [];
    if (leftRunning.length === 0) return;
    this.storeSettings({ leftRunning });
    const fate =
      this.#supervisor.journal.file === IN_MEMORY
        ? "That ends with the program that supervises it."
        : `That runs on for as long as its agent does, and \`agentctl cancel ${id}\` stops it.`;
    this.notice(`No longer waits for: ${leftRunning.join("; ")}. ${fate}`);
  }

  #startReport(
    prompt: readonly ContentBlock[],
    facts: Pick<JobSettings, "results" | "ownTurn">,
    endsAtOnce?: Outcome,
  ): void {
    const { conversation, depth, owner } = this.row;
    const settings = {
      ...settingsForBelow(this.settings),
      ...laterSandboxOf(this.#supervisor.journal, this.row),
      ...facts,
    };
    const draft = { conversation, depth, origin: "report", owner, idempotencyKey: null, settings } as const;
    LiveJob.create(this.#supervisor, draft, prompt, { above: this, tree: this.tree, config: this.#config, endsAtOnce });
  }

  #settle(): void {
    const { journal, interpreter, notifier } = this.#supervisor;
    const { above, conversation, settings } = this;
    const { context } = this.actor.snapshot;
    if (hasSpentAll(context) && !context.cut)
      this.notice(
        `The work was complete as it passed its budget, at ${fromNanos(BigInt(context.spent))} USD, so it is kept.`,
      );
    // The job may have been stopped before it had a child to tell.
    if (this.subagent) interpreter.afterCommit(() => this.subagent?.cancel());
    if (settings.closeWhenSettled) conversation.actor.send({ type: "close" });
    if (above) {
      above.#lastDescendantAt = interpreter.elapsed();
      const reportable = isReportable(this.row, above.row);
      above.actor.send({ type: "descendantSettled", result: reportable ? this.id : null });
    } else {
      notifier.tell(this, () => ({
        type: "job_ended",
        job: jobView(this.#supervisor, journal.jobs.get(this.id)!, PREVIEW),
      }));
    }
    if (settings.parkWhenSettled && !settings.closeWhenSettled) park(this.#supervisor, conversation.id);
  }
}
