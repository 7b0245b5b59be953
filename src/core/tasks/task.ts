import type { SnapshotFrom } from "xstate";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { ForInterpreter } from "../../../machines/domain/command.ts";
import { type ErrorCode, errorOf, type Failure } from "../../../machines/domain/failure.ts";
import type { Landed, SendBack } from "../../../machines/domain/plan.ts";
import { DEFAULT_ROUNDS } from "../../../machines/domain/verdict.ts";
import { type TaskCommand, type TaskEvent, taskMachine } from "../../../machines/task.ts";
import { oneLine } from "../../text/safe.ts";
import type { StartRequest } from "../jobs/admission/fitness.ts";
import { siteOfSettled } from "../jobs/apply-work.ts";
import { isResumable, jobsUpTo } from "../jobs/continuing/chain.ts";
import { quoted } from "../jobs/continuing/story.ts";
import { lastMessage } from "../jobs/job-inspection.ts";
import type { JobServices } from "../jobs/job-services.ts";
import { conversationsOf, refuseWhileAtWork } from "../jobs/occupancy.ts";
import { discardWork } from "../jobs/stop-work.ts";
import { type Actor, type Operation, operation } from "../runtime/actor.ts";
import { LOAD } from "../runtime/changes.ts";
import type { Step } from "../runtime/step.ts";
import { originOf } from "../workspaces/find-workspace.ts";
import type { PlanOfCommit } from "../workspaces/landing/contract.ts";
import { amendWorkspace } from "../workspaces/live-workspaces.ts";
import { commitMessage, type TaskWords } from "./landing/commit-message.ts";
import { isJudged } from "./landing/is-judged.ts";
import { type LandingAccount, LandingQueue, type QueueEntry } from "./landing/queue.ts";
import { refuseOthersCheckout, refuseUnapprovedHooks } from "./landing/rights.ts";
import { wordsFor } from "./landing/sent-back.ts";
import { PooledWork, type PoolOrder } from "./pooled/pooled-work.ts";
import { broughtFrom } from "./pooled/sent-patch.ts";
import { type JobHooks, type Starter, TaskJobs } from "./task-jobs.ts";

export type TaskSnapshot = SnapshotFrom<typeof taskMachine>;

/** The same conversation would only come to the same end again. */
const DEAD_ENDS: readonly ErrorCode[] = [
  "check.failed",
  "review.rejected",
  "task.unchanged",
  "conversation.lost",
  "repo.failed",
];

export const isDeadEnd = ({ code }: Failure): boolean => DEAD_ENDS.includes(code);

export interface TaskOrder extends JobHooks {
  readonly starter: () => Starter;
  readonly conversation: string | undefined;
  readonly branch: string;
  /** These four are asked each time, since a plan may be edited meanwhile. */
  readonly id: () => string;
  readonly words: () => TaskWords;
  /** What each of its jobs is started with. */
  readonly terms: () => Partial<StartRequest>;
  /** Set for a plan's task, which may begin a conversation, and goes on with one that was cut off. */
  readonly plan?: PoolOrder & {
    readonly ofCommit: () => PlanOfCommit;
    readonly firstRequest: () => Omit<StartRequest, "env">;
    /** Throws if the plan's budget is spent. */
    readonly requireBudget: () => void;
  };
  readonly onChange: (step: Step, task: LiveTask, now: TaskSnapshot, before: TaskSnapshot | undefined) => void;
}

/** Carries out what the task's chart decides. */
export class LiveTask {
  readonly #services: JobServices;
  readonly #order: TaskOrder;
  readonly jobs: TaskJobs;
  readonly actor: Actor<typeof taskMachine, TaskEvent>;
  #queue: LandingQueue | undefined;
  #account: LandingAccount = {};
  #isFirstWork = true;

  constructor(order: TaskOrder) {
    const services = (this.#services = order.starter().caller.services);
    this.#order = order;
    this.jobs = new TaskJobs(order.starter, order.conversation, order);
    const rounds = order.terms().rounds ?? this.jobs.last?.settings.check?.rounds ?? DEFAULT_ROUNDS;
    this.actor = services.interpreter.spawn(taskMachine, {
      input: { rounds, cleansUp: order.plan !== undefined },
      project: (step, now, before) => order.onChange(step, this, now, before),
      perform: (command: Exclude<TaskCommand, ForInterpreter>, step) => this.#perform(step, command),
      onFailure(failure, command): TaskEvent {
        if (command?.type === "cleanUp")
          services.options.log("A worktree that has landed is left", { cause: failure.message });
        return { type: failure.code === "limit.budget" && order.plan ? "outOfBudget" : "fault", failure };
      },
    });
    services.scheduled.add(this.actor);
  }

  get landed(): Landed | undefined {
    return this.#account.landed;
  }

  #perform(step: Step, command: Exclude<TaskCommand, ForInterpreter>): Operation<TaskEvent> | void {
    const [services, { jobs }] = [this.#services, this];
    switch (command.type) {
      case "work":
        return operation((signal) => this.#work(command.sentBack, signal));
      case "cancelJobs":
        return jobs.cancel();
      case "enqueue":
        this.#queue = LandingQueue.of(services, originOf(jobs.workspace!)!, this.#order.branch);
        return this.#queue.enqueue(this.#entry(jobs.workspace!, jobs.last!));
      case "withdraw":
        return this.#queue!.withdraw(jobs.workspace!.id);
      case "cleanUp":
        return operation<TaskEvent>(async () => {
          const { caller, env } = this.#order.starter();
          await discardWork(services, jobs.workspace!, conversationsOf(caller.inside?.job), env);
          return { type: "cleanedUp" };
        });
      case "leave": {
        const { failure } = this.actor.snapshot.context;
        if (failure) this.#noteLanding(step, { error: failure });
        services.scheduled.delete(this.actor);
        return services.changes.touch([LOAD]);
      }
    }
  }

  async #work(sentBack: SendBack | undefined, signal: AbortSignal): Promise<TaskEvent> {
    const [{ jobs }, { plan }, isFirst] = [this, this.#order, this.#isFirstWork];
    const settled = () =>
      jobs.settled(signal, (needsUser) => this.actor.send({ type: needsUser ? "asking" : "answered" }));
    // Whoever has just prompted it answers for how that ends.
    const goesOn = plan && isFirst && jobs.live.every(({ isRestored }) => isRestored);
    this.#isFirstWork = false;
    await settled();
    const pooled = plan && new PooledWork({ ...this.#order, ...plan, jobs, settled, signal });
    if (pooled?.isCalledFor) await pooled.carryOut(sentBack, this.#account, goesOn === true);
    else {
      const request = sentBack ? this.#requestToMend(sentBack) : goesOn ? this.#requestToGoOn() : undefined;
      if (request) {
        plan?.requireBudget();
        await jobs.start(request, signal);
        await settled();
      }
    }
    const { status, error = { code: "agent.failed", message: `It has ended as ${status}.` } } = jobs.outcome;
    // The files or their review may have changed since, which the queue finds out.
    const isLeftToVerdicts = !plan && isFirst && /^(check|review)\./.test(error.code);
    if (status !== "completed" && !isLeftToVerdicts) throw errorOf(error);
    return { type: "worked" };
  }

  #requestToGoOn(): Omit<StartRequest, "env"> | undefined {
    const [{ workspace, last }, { plan, terms }, { journal }] = [this.jobs, this.#order, this.#services];
    if (!last || !workspace || workspace.discarded) return plan!.firstRequest();
    const { status, error } = this.jobs.outcome;
    if (status === "completed" || (error && isDeadEnd(error))) return undefined;
    return isResumable(journal, last, journal.jobs.subtree(last))
      ? { ...terms(), prompt: [], resume: last.id }
      : plan!.firstRequest();
  }

  #requestToMend(why: SendBack): Omit<StartRequest, "env"> {
    const [{ conversation, settings }, { title, details }] = [this.jobs.last!, this.#order.words()];
    const { forAgent } = wordsFor(why, this.#account, this.#order.branch, settings.check?.command);
    const text = [...forAgent, `Your task is still:\n${quoted(`${title}\n${details}`.trim())}`].join("\n");
    const carried = { host: settings.host, onlyVerdict: why === "verdict outdated" };
    return {
      timeout: settings.limits.timeout,
      ...this.#order.terms(),
      conversation,
      carried,
      prompt: [{ type: "text", text }],
    };
  }

  #entry(workspace: WorkspaceRow, last: JobRow): QueueEntry {
    const [services, { starter, branch, id, words, terms, plan }, handle] = [
      this.#services,
      this.#order,
      last.conversation,
    ];
    const [{ journal }, by] = [services, conversationsOf(starter().caller.inside?.job)];
    return {
      workspace,
      by,
      timeout: last.settings.limits.timeout,
      isBusy: () => this.jobs.live.length > 0 || this.jobs.last?.id !== last.id,
      order: () => ({
        branch,
        env: starter().env,
        job: siteOfSettled(services, last, starter().env, []),
        message: commitMessage(journal, words(), [
          ...journal.jobs.of(broughtFrom(journal, handle) ?? ""),
          ...jobsUpTo(journal, journal.conversations.get(handle)!),
        ]),
        task: id(),
        plan: plan?.ofCommit(),
        isJudged: (snapshot) => isJudged(journal.jobs.get(last.id)!, terms(), snapshot),
        refuseHooks: () => refuseUnapprovedHooks(starter().caller, last),
        refuseCheckout(top) {
          refuseOthersCheckout(starter().caller, top);
          refuseWhileAtWork(services, by, top);
        },
      }),
      whenUnchanged() {
        const said = oneLine(lastMessage(journal, last.id, 0).text, 300);
        return {
          code: "task.unchanged",
          message: `${handle} has changed nothing that ${branch} lacks.${said && ` It says: ${said}`}`,
        };
      },
      onLeft: (step, end, account, fault) => {
        this.#account = account;
        if (account.landed) this.#noteLanding(step, { landed: account.landed });
        const isSentBack = !["landed", "busy", "withdrawn", "fault"].includes(end);
        const told = isSentBack && wordsFor(end as SendBack, account, branch, last.settings.check?.command);
        const failure = told ? { code: told.code, message: `${handle} ${told.forUser}` } : fault;
        this.actor.send({ type: "leftQueue", end, failure });
      },
    };
  }

  /** Work that has landed stays so, whatever a second try says. */
  #noteLanding(step: Step, result: { readonly landed?: Landed; readonly error?: Failure }): void {
    const { workspace, last } = this.jobs;
    const earlier = workspace?.settings.landing;
    if (workspace && last && !(result.error && earlier?.landed && earlier.after === last.id))
      amendWorkspace(step, workspace.id, { landing: { after: last.id, ...result } });
  }
}
