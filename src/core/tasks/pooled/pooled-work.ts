import type { PlanRow } from "../../../../adapters/journal/plans.ts";
import { AgentctlError, errorOf } from "../../../../machines/domain/failure.ts";
import type { SendBack } from "../../../../machines/domain/plan.ts";
import { DEFAULT_ROUNDS } from "../../../../machines/domain/verdict.ts";
import { oneLine } from "../../../text/safe.ts";
import { lastMessage } from "../../jobs/job-inspection.ts";
import { conversationsOf } from "../../jobs/occupancy.ts";
import { discardWork } from "../../jobs/stop-work.ts";
import type { LandingAccount } from "../landing/queue.ts";
import type { Starter, TaskJobs } from "../task-jobs.ts";
import type { BranchPusher } from "./branch-pusher.ts";
import { noteOfEarlierAttempt, whyFromQueue, whyFromVerdict } from "./earlier-attempt.ts";
import { type Request, requestOnPool, requestToJudge } from "./requests.ts";
import { broughtFrom, patchSentBy, requirePatch } from "./sent-patch.ts";

/** A task may be what kills its workers. */
const MOST_LOST_WORKERS = 3;

/** A job's own way out is to prompt its agent again, which a pooled task does not allow. */
const ADVICE_TO_PROMPT =
  /\s(The work is kept: read it, or give the agent a hint with `.*?`\.|Its prompt was not sent again: .*)/;

export interface PoolOrder {
  readonly row: () => PlanRow;
  readonly pusher: BranchPusher;
  readonly hasPooledAgent: () => boolean;
}

interface WorkOrder extends PoolOrder {
  readonly starter: () => Starter;
  readonly jobs: TaskJobs;
  readonly terms: () => Partial<Request>;
  readonly firstRequest: () => Request;
  readonly requireBudget: () => void;
  readonly settled: () => Promise<void>;
  readonly signal: AbortSignal;
}

/** One stay of a task in `working`, if its agent is on a pool. It goes by the journal alone, so it goes on after a crash. */
export class PooledWork {
  readonly #order: WorkOrder;
  /** Of the last attempt that came back. They outlast one whose worker is lost. */
  #lastWhy: string | undefined;
  #lastPatch: string | undefined;

  constructor(order: WorkOrder) {
    this.#order = order;
  }

  /** The plan may have been given another agent since the task began. */
  get isCalledFor(): boolean {
    return this.#order.hasPooledAgent() || this.#isOnPool || this.#broughtFrom !== undefined;
  }

  /** Resolves once the task's last job has the outcome that counts, or throws that job's error. */
  async carryOut(sentBack: SendBack | undefined, account: LandingAccount, goesOn: boolean): Promise<void> {
    const { jobs, row, terms } = this.#order;
    if (sentBack === "verdict outdated") await this.#judgeAgain();
    else if (sentBack) await this.#beginAnew(whyFromQueue(sentBack, account, row().branch, jobs.last!));
    else if (goesOn) await this.#goOn();
    const { rounds = DEFAULT_ROUNDS, reviewRounds = DEFAULT_ROUNDS } = terms();
    const left = { worker: MOST_LOST_WORKERS, check: rounds, review: reviewRounds };
    for (;;) {
      if (this.#isOnPool && jobs.outcome.status === "completed") await this.#bringHere();
      const setback = this.#setback;
      if (!setback || --left[setback] === 0) break;
      await this.#beginAnew(setback === "worker" ? this.#lastWhy : whyFromVerdict(jobs.last!));
    }
    const { error } = jobs.outcome;
    if (error) throw errorOf({ ...error, message: error.message.replace(ADVICE_TO_PROMPT, "") });
  }

  get #services() {
    return this.#order.starter().caller.services;
  }

  get #isOnPool(): boolean {
    return this.#order.jobs.last?.settings.placement.kind === "pool";
  }

  get #broughtFrom(): string | undefined {
    return broughtFrom(this.#services.journal, this.#order.jobs.conversation);
  }

  /** What has gone wrong, if a new attempt could do better. */
  get #setback(): "worker" | "check" | "review" | undefined {
    const { outcome, last } = this.#order.jobs;
    if (this.#isOnPool) return outcome.status === "interrupted" ? "worker" : undefined;
    if (this.#broughtFrom === undefined) return undefined;
    if (outcome.error?.code === "review.rejected") return "review";
    return outcome.error?.code === "check.failed" && !last!.settings.checked?.couldNotStart ? "check" : undefined;
  }

  async #goOn(): Promise<void> {
    const { jobs } = this.#order;
    if (!jobs.last || jobs.workspace?.discarded) return this.#beginAnew(undefined);
    const { status, error } = jobs.outcome;
    if (status === "completed" || (this.#isOnPool && error?.code === "check.failed")) return;
    if (this.#broughtFrom === undefined) return this.#beginAnew(undefined);
    if (!this.#setback) await this.#judgeAgain();
  }

  async #run(request: Request): Promise<void> {
    const { jobs, settled, signal } = this.#order;
    await jobs.start(request, signal);
    await settled();
  }

  /** Nothing of the last attempt has landed, so the next starts from the tip. */
  async #beginAnew(why: string | undefined): Promise<void> {
    const { jobs, starter, row, pusher, hasPooledAgent, firstRequest, requireBudget, signal } = this.#order;
    const [{ caller, env }, earlier] = [starter(), this.#broughtFrom];
    requireBudget();
    await pusher.push(signal);
    this.#lastWhy = why;
    if (earlier !== undefined) {
      this.#lastPatch = patchSentBy(caller.services.journal, earlier)?.patch;
      if (!jobs.workspace!.discarded)
        await discardWork(caller.services, jobs.workspace!, conversationsOf(caller.inside?.job), env);
    }
    const note = why && noteOfEarlierAttempt(why, this.#lastPatch);
    await this.#run(hasPooledAgent() ? requestOnPool(firstRequest(), row(), note) : firstRequest());
  }

  async #bringHere(): Promise<void> {
    const { jobs, starter, row, firstRequest, signal } = this.#order;
    const [services, { top, branch }, { id, conversation, agent }] = [this.#services, row(), jobs.last!];
    const { base, patch } = requirePatch(services.journal, conversation);
    if (patch === "") {
      const said = oneLine(lastMessage(services.journal, id, 0).text, 300);
      throw new AgentctlError("task.unchanged", `${conversation} has changed nothing.${said && ` It says: ${said}`}`);
    }
    if (!(await (await services.workplaces()).pool.hasCommit(top, branch, base, { env: starter().env, signal })))
      throw new AgentctlError(
        "repo.failed",
        `${conversation} has worked on a commit that your ${branch} lacks: ${oneLine(base, 64)}. Merge the remote's ${branch} into yours, then go on with --retry.`,
      );
    await this.#run(requestToJudge({ ...firstRequest(), agent }, conversation, base));
  }

  #judgeAgain(): Promise<void> {
    const { jobs, terms } = this.#order;
    return this.#run({
      ...terms(),
      conversation: jobs.last!.conversation,
      carried: { onlyVerdict: true },
      prompt: [{ type: "text", text: "[agentctl landing] The work is done, and only its verdict is sought again." }],
    });
  }
}
