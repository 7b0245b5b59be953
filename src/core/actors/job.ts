import type { JobRow, JobSettings } from "../../../adapters/journal/jobs.ts";
import { IN_MEMORY } from "../../../adapters/journal/open.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { JobCommand, JobEvent, JobInput } from "../../../machines/domain/job-contract.ts";
import { toNanos } from "../../../machines/domain/money.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";
import type { ContextWindow, Usage } from "../../../machines/domain/usage.ts";
import { jobMachine } from "../../../machines/job.ts";
import { type Config, loadConfig } from "../config/load.ts";
import type { Actor } from "../interpreter.ts";
import { charged } from "../policy/cost.ts";
import { reportPrompt } from "../report.ts";
import type { Expectation } from "../structured.ts";
import type { Supervisor } from "../supervisor.ts";
import { dollarNanos, NO_USAGE, sumUsage } from "../usage.ts";
import { jobView, PREVIEW } from "../views.ts";
import { askConsent, type LiveApproval } from "./approval.ts";
import { park, releaseChild, stopDescendants } from "./cascade.ts";
import type { LiveConversation } from "./conversation.ts";
import type { LiveLink } from "./link.ts";
import { type Draft, storeJob } from "./store-job.ts";
import { lastMessage } from "./turn-ending.ts";

/** What all the jobs under one root share. */
export interface Tree {
  /** The root caller's. Held in memory only, so a restored tree has none until a caller brings one. */
  env: Environment | undefined;
  jobs: number;
}

export interface JobPlace {
  /** The job that cannot settle before this one: its parent, or for a report the job that it continues. */
  readonly above: LiveJob | undefined;
  readonly tree: Tree;
  readonly config?: Config;
  readonly expected?: Expectation;
  readonly needsConsent?: boolean;
  readonly restored?: JobInput["restored"];
  /** Ends it before it begins. */
  readonly endsAtOnce?: Outcome;
}

export const wasSentOff = ({ checkpoint, endedAt }: JobRow): boolean => checkpoint !== null && endedAt === null;

/** Carries out what the job's chart decides. */
export class LiveJob {
  readonly #supervisor: Supervisor;
  #config: Config | undefined;
  #prompt: readonly ContentBlock[];
  #asking = 0;
  /** What the turn before a repair used. The adapter counts each turn from zero. */
  #earlierUsage = NO_USAGE;
  #turnUsage = NO_USAGE;
  #lastDescendantAt = -Infinity;

  activity: { readonly text?: string; readonly at: number };
  /** The `seq` of the last message that has been checked against the schema. */
  answeredUpTo = 0;
  /** The way to a remote job's host, once that has failed. */
  link: LiveLink | undefined;
  /** Set once its pool has it. */
  inPool: { readonly waitsFor?: string } | undefined;
  readonly expected: Expectation | undefined;
  readonly id: string;
  /** As it was at the start. For what changes, read the journal. */
  readonly row: JobRow;
  readonly settings: JobSettings;
  readonly tree: Tree;
  readonly above: LiveJob | undefined;
  readonly below = new Set<LiveJob>();
  readonly approvals = new Set<LiveApproval>();
  /** Itself, then each job above it. */
  readonly lineage: readonly LiveJob[];
  /** The jobs and conversations whose readers see its events. */
  readonly audience: readonly string[];
  readonly conversation: LiveConversation;
  readonly actor: Actor<typeof jobMachine, JobEvent>;

  /** Stores a new job and sets it going. */
  static create(supervisor: Supervisor, draft: Draft, prompt: readonly ContentBlock[], place: JobPlace): LiveJob {
    return new LiveJob(supervisor, storeJob(supervisor, draft, prompt, place.above?.row), prompt, place);
  }

  constructor(supervisor: Supervisor, row: JobRow, prompt: readonly ContentBlock[], place: JobPlace) {
    this.#supervisor = supervisor;
    this.#config = place.config;
    this.#prompt = prompt;
    this.activity = { at: row.endedAt ?? row.createdAt };
    this.expected = place.expected;
    this.id = row.id;
    this.row = row;
    this.settings = row.settings;
    this.tree = place.tree;
    this.above = place.above;
    this.lineage = [this, ...(place.above?.lineage ?? [])];
    this.audience = [row.id, row.conversation, ...(place.above?.audience ?? [])];
    this.conversation = supervisor.conversation(row.conversation);
    const { limits, budget, remote } = row.settings;
    // With no journal on disk, nobody could ever take it up again.
    const outlives = remote !== undefined && supervisor.journal.file !== IN_MEMORY;
    this.actor = supervisor.interpreter.spawn(jobMachine, {
      input: {
        depth: row.depth,
        limits,
        budget: budget === null ? null : Number(toNanos(budget)),
        needsConsent: place.needsConsent ?? false,
        durable: outlives ? (wasSentOff(row) ? "rejoins" : "starts") : undefined,
        unplaced: row.settings.pooled,
        restored: place.restored,
        endsAtOnce: place.endsAtOnce,
      },
      parent: place.above?.actor.scope,
      perform: (command: JobCommand) => this.#perform(command),
    });
    supervisor.jobs.set(row.id, this);
    place.above?.below.add(this);
    this.conversation.add(this);
  }

  get config(): Config {
    return (this.#config ??= loadConfig(this.#supervisor.options.config, this.settings.configFile, this.settings.root));
  }

  /** Billionths of a US dollar that its price will come to at least, and that no budget has counted yet. */
  get due(): number {
    const { cost } = this.settings;
    const { usage, endedAt } = this.#supervisor.journal.jobs.get(this.id)!;
    return cost && !usage.cost && endedAt === null ? dollarNanos({ ...usage, cost: [cost.estimate] }) : 0;
  }

  get atWork(): boolean {
    return !this.actor.snapshot.matches({ settling: "dormant" });
  }

  /** On the way to its pool, which is not known to be out of reach. */
  get inTransit(): boolean {
    const sending = this.conversation.current === this && this.actor.snapshot.matches({ running: "unplaced" });
    return sending && !this.inPool && !this.link?.outage;
  }

  waitInPool(waitsFor = this.inPool?.waitsFor): void {
    if (this.inPool && waitsFor === this.inPool.waitsFor) return;
    this.#supervisor.interpreter.step(() => {
      this.inPool = { waitsFor };
      if (waitsFor !== undefined) this.notice(`Waits for ${waitsFor}.`);
      this.#supervisor.review(this.conversation);
    });
  }

  /** Itself and every unsettled job under it. */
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

  use(change: Partial<Usage>, context?: ContextWindow): void {
    const { jobs } = this.#supervisor.journal;
    const before = jobs.get(this.id)!.usage;
    const usage = charged(
      this.row,
      sumUsage([this.#earlierUsage, (this.#turnUsage = { ...this.#turnUsage, ...change })]),
    );
    jobs.update(this.id, { usage });
    this.#supervisor.record(this, { type: "usage", usage, context });
    const nanos = dollarNanos(usage) - dollarNanos(before);
    if (nanos > 0)
      for (const job of this.lineage) if (job.settings.budget !== null) job.actor.send({ type: "spent", nanos });
  }

  noteAsking(change: number): void {
    const { jobs } = this.#supervisor.journal;
    const { startedAt, endedAt } = jobs.get(this.id)!;
    this.#asking += change;
    if (endedAt === null)
      jobs.update(this.id, {
        status: this.#asking > 0 ? "awaiting_approval" : startedAt === null ? "queued" : "running",
      });
  }

  #perform(command: JobCommand): void {
    const { journal, interpreter } = this.#supervisor;
    const { id: job, conversation } = this;
    switch (command.type) {
      case "askConsent":
        return askConsent(this.#supervisor, this, this.#prompt);
      case "enqueue":
        return conversation.actor.send({ type: "enqueue", job, mayWait: true });
      case "announce":
        if (!this.actor.snapshot.context.unplaced) this.#markStarted();
        return this.#announce();
      case "markStarted":
        return this.#markStarted();
      case "measureQuiet": {
        const quietFor = Math.min(conversation.child.busy?.quietFor() ?? 0, interpreter.now() - this.#lastDescendantAt);
        return this.actor.send({ type: "quiet", quietFor });
      }
      case "abortTurn":
        return conversation.actor.send({ type: "abort", job, force: command.force });
      case "releaseChild":
        return releaseChild(this, command.force);
      case "withdrawApprovals":
        return this.approvals.forEach((approval) => approval.actor.send({ type: "withdraw" }));
      case "stopDescendants":
        return stopDescendants(this.#supervisor, this);
      case "end":
        return this.#end(command.outcome);
      case "requestReport":
        return conversation.actor.send({ type: "owe", job });
      case "report":
        for (const result of command.results) journal.jobs.update(result, { collected: true });
        return this.#continue(reportPrompt(this.#supervisor, command.results), command.results);
      case "repair":
        return this.#repair(command.flaw);
      case "failLate":
        return this.#continue([], [], command.outcome);
      case "settle":
        return this.#settle();
      case "refuse":
        throw new Error(`A job was delegated unchecked: ${command.failure.message}`);
    }
  }

  #markStarted(): void {
    const { journal, interpreter } = this.#supervisor;
    journal.jobs.update(this.id, { status: "running", startedAt: this.row.startedAt ?? interpreter.now() });
    if (this.settings.pooled) this.#supervisor.review(this.conversation);
  }

  #repair(flaw: string): void {
    const { text, seq } = lastMessage(this.#supervisor.journal, this.id, 0);
    this.answeredUpTo = seq;
    this.#prompt = this.expected!.repairPrompt(text, flaw);
    [this.#earlierUsage, this.#turnUsage] = [this.#turnUsage, NO_USAGE];
    this.notice(`The reply does not fit the schema (${flaw}), so the agent gets a turn to repair it.`);
    this.conversation.child.take(this);
  }

  /** Every job has one `job_started`, even a job that never got its turn. */
  #announce(): void {
    const prompt = this.#supervisor.journal.jobs.takePrompt(this.id);
    const { agent, origin, parent } = this.row;
    const [{ cwd }, { results }] = [this.conversation, this.settings];
    if (prompt) this.#supervisor.record(this, { type: "job_started", agent, origin, parent, cwd, prompt, results });
  }

  #end(outcome: Outcome): void {
    const { journal, interpreter } = this.#supervisor;
    const { usage, startedAt } = journal.jobs.get(this.id)!;
    const endedAt = interpreter.now();
    this.#announce();
    this.link?.actor.send({ type: "end" });
    if (
      startedAt !== null &&
      this.lineage.some((job) => job.settings.budget !== null) &&
      !usage.cost?.some(({ currency }) => currency === "USD")
    ) {
      this.notice(`${this.row.agent} reported no cost in US dollars, so the budget cannot bind it.`);
    }
    journal.jobs.update(this.id, {
      status: outcome.status,
      stopReason: outcome.stopReason ?? null,
      error: outcome.error ?? null,
      endedAt,
    });
    journal.conversations.update(this.row.conversation, { updatedAt: endedAt });
    if (outcome.error?.code === "agent.unsupported") this.#takeBackChoices();
    const { background } = this.conversation;
    this.#supervisor.record(this, { type: "job_ended", ...outcome, ...(background.length > 0 && { background }) });
    this.conversation.actor.send({ type: "jobEnded", job: this.id });
  }

  /** A model or effort that the agent refused must not fail every later turn too. */
  #takeBackChoices(): void {
    const { jobs, conversations } = this.#supervisor.journal;
    const { id, settings } = conversations.get(this.row.conversation)!;
    const accepted = jobs.of(id).findLast(({ error }) => error?.code !== "agent.unsupported")?.settings;
    conversations.update(id, {
      settings: { ...settings, model: accepted?.model ?? null, effort: accepted?.effort ?? null },
    });
  }

  #continue(prompt: readonly ContentBlock[], results: readonly string[], endsAtOnce?: Outcome): void {
    const settings = { ...this.settings, budget: null, closeWhenSettled: false, results };
    const draft = {
      conversation: this.row.conversation,
      depth: this.row.depth,
      origin: "report",
      owner: this.row.owner,
      idempotencyKey: null,
      settings,
    } as const;
    LiveJob.create(this.#supervisor, draft, prompt, { above: this, tree: this.tree, config: this.#config, endsAtOnce });
  }

  #settle(): void {
    const { journal, jobs, changes, interpreter } = this.#supervisor;
    journal.jobs.update(this.id, { settled: true });
    jobs.delete(this.id);
    changes.touch(this.audience);
    this.conversation.remove(this);
    if (this.settings.closeWhenSettled) this.conversation.actor.send({ type: "close" });
    else if (this.settings.parkWhenSettled) park(this.#supervisor, this.conversation.id);
    const settled = () =>
      ({ type: "job_ended", job: jobView(this.#supervisor, journal.jobs.get(this.id)!, PREVIEW) }) as const;
    if (!this.above) return this.#supervisor.notifier.tell(this, settled);
    this.above.below.delete(this);
    this.above.#lastDescendantAt = interpreter.now();
    const reportable = this.row.origin !== "report" && this.above.settings.takesReports;
    this.above.actor.send({ type: "descendantSettled", result: reportable ? this.id : null });
  }
}
