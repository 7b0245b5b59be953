import { branchRef } from "../../../../adapters/git/branches.ts";
import type { PlanRow, TaskRow, TaskSpec } from "../../../../adapters/journal/plans.ts";
import type { ForInterpreter } from "../../../../machines/domain/command.ts";
import { errorOf, type Failure } from "../../../../machines/domain/failure.ts";
import { overBudget } from "../../../../machines/domain/job-endings.ts";
import { toNanos } from "../../../../machines/domain/money.ts";
import { sumUsage } from "../../../../machines/domain/usage.ts";
import { type OpenTask, type PlanCommand, type PlanEvent, planMachine } from "../../../../machines/plan.ts";
import type { StartRequest } from "../../jobs/admission/fitness.ts";
import { explained } from "../../jobs/apply-work.ts";
import type { JobServices } from "../../jobs/job-services.ts";
import type { LiveJob } from "../../jobs/live/live-job.ts";
import { conversationsOf } from "../../jobs/occupancy.ts";
import { discardWork } from "../../jobs/stop-work.ts";
import { isWithin } from "../../policy/paths.ts";
import { dollarNanos, NO_USAGE } from "../../policy/usage.ts";
import { type Actor, operation, type Operation } from "../../runtime/actor.ts";
import { LOAD } from "../../runtime/changes.ts";
import type { Step } from "../../runtime/step.ts";
import type { PlanBranch } from "../../workspaces/landing/contract.ts";
import { perSupervisor } from "../per-supervisor.ts";
import { BranchPusher } from "../pooled/branch-pusher.ts";
import { broughtFrom } from "../pooled/sent-patch.ts";
import { type Starter, TaskJobs } from "../task-jobs.ts";
import { LiveTask, type TaskOrder, type TaskSnapshot } from "../task.ts";
import { checkBase } from "./base-check.ts";
import { accountOf, accountOfTask, releaseAttempt } from "./task-account.ts";
import { MOST_LANDED, taskPrompt, taskWords } from "./task-prompt.ts";
import { requestForTask, termsOfTask } from "./terms.ts";

export const livePlansOf = perSupervisor<LivePlan>();

/** What needs a view of the plan, which in turn reads the live one. */
export interface PlanEnding {
  readonly publish: (
    starter: Starter,
    id: string,
    failure: Failure | undefined,
    signal: AbortSignal,
  ) => Promise<PlanEvent>;
  readonly onEnded: (step: Step, starter: Starter, id: string) => void;
}

/** Carries out what the plan's chart decides. */
export class LivePlan {
  readonly #services: JobServices;
  readonly #id: string;
  readonly #ending: PlanEnding;
  readonly #pusher = new BranchPusher(
    () => this.starter,
    () => this.#row,
  );
  readonly actor: Actor<typeof planMachine, PlanEvent>;
  /** By the ids of their rows. */
  readonly tasks = new Map<string, LiveTask>();
  readonly baseCheck: TaskJobs;
  starter: Starter;

  constructor(
    starter: Starter,
    { id, terms }: PlanRow,
    branch: PlanBranch,
    tasks: readonly OpenTask[],
    ending: PlanEnding,
  ) {
    const services = (this.#services = starter.caller.services);
    [this.starter, this.#id, this.#ending] = [starter, id, ending];
    this.baseCheck = new TaskJobs(() => this.starter, undefined);
    this.actor = services.interpreter.spawn(planMachine, {
      input: { tasks, parallel: terms.parallel, publishes: (terms.pr ?? terms.remote) !== undefined },
      project: () => services.changes.touch([id, LOAD]),
      perform: (command: Exclude<PlanCommand, ForInterpreter>, step) => this.#perform(step, command, branch),
      onFailure: (failure, command): PlanEvent => {
        if (command?.type !== "startTask") return { type: "fault", failure };
        this.actor.send({ type: "taskChanged", key: command.key, state: "stopped", failure });
        return { type: "taskLeft" };
      },
    });
    livePlansOf(services).set(id, this);
    services.scheduled.add(this.actor);
    this.#endWithLead();
  }

  get #row(): PlanRow {
    return this.#services.journal.plans.get(this.#id)!;
  }

  #perform(step: Step, command: Exclude<PlanCommand, ForInterpreter>, branch: PlanBranch): Operation<PlanEvent> | void {
    const services = this.#services;
    switch (command.type) {
      case "begin":
        return operation((signal) => this.#begin(branch, signal));
      case "cancelBaseCheck":
        return this.baseCheck.cancel();
      case "startTask":
        return void this.tasks.set(command.key, new LiveTask(this.#orderFor(step.journal.tasks.get(command.key)!)));
      case "stopTask":
        return this.tasks.get(command.key)?.actor.send({ type: command.how });
      case "publish":
        return operation<PlanEvent>(async (signal) => {
          await this.#pusher.push(signal);
          if (!this.#row.terms.pr) return { type: "published" };
          return this.#ending.publish(this.starter, this.#id, this.actor.snapshot.context.failure, signal);
        });
      case "finish": {
        const { end, failure } = this.actor.snapshot.context;
        step.journal.plans.update(this.#id, {
          ending: { as: end, error: failure },
          updatedAt: services.interpreter.now(),
        });
        step.afterCommit(() => this.#pusher.stop());
        livePlansOf(services).delete(this.#id);
        services.scheduled.delete(this.actor);
        return this.#ending.onEnded(step, this.starter, this.#id);
      }
    }
  }

  async #begin(branch: PlanBranch, signal: AbortSignal): Promise<PlanEvent> {
    const { exists, tip } = branch;
    const [services, plan, { caller, env }] = [this.#services, this.#row, this.starter];
    const [{ journal }, { check }] = [services, plan.terms.settings];
    const rows = journal.tasks.of(plan.id);
    // A crash may have come between a landing and its clean-up.
    for (const workspace of rows.flatMap(
      ({ landed, conversation }) => (landed && journal.workspaces.of(conversation ?? "")) || [],
    ))
      if (!workspace.discarded)
        await discardWork(services, workspace, conversationsOf(caller.inside?.job), env).catch(() => {});
    if (!this.actor.snapshot.context.tasks.some(({ state }) => state === "waiting")) return { type: "begun" };
    const hasPassed = rows.some(({ landed }) => landed?.commit === tip && landed.check?.command === check);
    if (check && !hasPassed) await checkBase(this.baseCheck, this.starter, plan, branch, signal);
    if (!exists)
      await (
        await services.workplaces()
      )
        .makeBranch(plan.top, plan.branch, branch, { env, signal })
        .catch(explained(`make the branch ${plan.branch}`));
    await this.#pusher.push(signal);
    return { type: "begun" };
  }

  #orderFor(first: TaskRow): TaskOrder {
    const [{ journal }, { id: key }, { id: plan, branch, name, top, terms }] = [this.#services, first, this.#row];
    // A task that has left the file has no row while it stops.
    const spec = (): TaskSpec => (journal.tasks.get(key) ?? first).spec;
    const file = terms.file !== null && isWithin(top, terms.file) ? name : undefined;
    return {
      starter: () => this.starter,
      conversation: first.conversation ?? undefined,
      branch,
      id: () => spec().id,
      words: () => taskWords(spec()),
      terms: () => termsOfTask(this.#row.terms, spec()),
      plan: {
        ofCommit: () => ({ name, file, title: spec().title }),
        firstRequest: () => ({
          ...requestForTask(
            this.#row.terms,
            spec(),
            taskPrompt(this.#row, spec(), journal.tasks.landedIn(plan, MOST_LANDED)),
          ),
          base: branchRef(branch),
          task: { plan, key, id: spec().id },
        }),
        row: () => this.#row,
        pusher: this.#pusher,
        hasPooledAgent: () => this.#row.terms.remote?.agents.includes(spec().agent ?? this.#row.terms.agent) === true,
        requireBudget: () => this.#requireBudget(),
      },
      onConversation(step, conversation) {
        const row = step.journal.tasks.get(key);
        if (row && row.conversation !== broughtFrom(journal, conversation)) releaseAttempt(step, row);
        step.journal.tasks.update(key, { conversation });
      },
      onLive: (job) => this.#shareBudget(job),
      onChange: (step, task, now, before) => this.#noteChange(step, key, task, now, before),
    };
  }

  #noteChange(step: Step, key: string, task: LiveTask, now: TaskSnapshot, before: TaskSnapshot | undefined): void {
    const [{ journal }, { failure }, { jobs, landed }] = [step, now.context, task];
    const state = stateInPlan(now);
    if (before && state !== stateInPlan(before)) {
      if (state === "failed") journal.tasks.update(key, { failed: { error: failure!, after: jobs.last?.id } });
      if (state === "landed") {
        const { check, ...account } = accountOf(journal, jobs.conversation!);
        const checked = check && { check: { ...check, output: "", ...(landed!.flaky && { flaky: true }) } };
        journal.tasks.update(key, { landed: { commit: landed!.commit, ...account, ...checked } });
        // If this fails, so does the push before the next pooled task or at the end, which says why.
        step.afterCommit(() => void this.#pusher.push().catch(() => {}));
      }
      journal.plans.update(this.#id, { updatedAt: this.#services.interpreter.now() });
      this.actor.send({ type: "taskChanged", key, state, failure });
    }
    if (now.status !== "done") return;
    this.tasks.delete(key);
    this.actor.send({ type: "taskLeft" });
  }

  /** In billionths of a US dollar. Undefined without a budget. */
  get #money(): { readonly budget: number; readonly spent: number } | undefined {
    const [{ journal }, { id, terms, otherUsage }] = [this.#services, this.#row];
    const { budget } = terms.settings as Partial<StartRequest>;
    if (budget === undefined) return undefined;
    const usages = journal.tasks.of(id).map((row) => accountOfTask(journal, row).usage ?? NO_USAGE);
    return { budget: Number(toNanos(budget)), spent: dollarNanos(sumUsage([otherUsage ?? NO_USAGE, ...usages])) };
  }

  #requireBudget(): void {
    const money = this.#money;
    if (money && money.spent > 0 && money.spent >= money.budget)
      throw errorOf(overBudget(money.spent, money.budget).error!);
  }

  /** Each job has the plan's whole budget, and is charged what all the others spend. */
  #shareBudget(job: LiveJob): void {
    const money = job.budgetSharers || job.row.origin === "report" ? undefined : this.#money;
    if (!money) return;
    job.budgetSharers = () =>
      [...this.tasks.values()].flatMap(({ jobs }) => jobs.live.filter((one) => one.budgetSharers));
    job.actor.send({ type: "spent", nanos: money.spent - job.actor.snapshot.context.spent, mayBeLast: true });
  }

  /** The tasks of a lead inside a tree are its children, so they cannot outlast it. */
  #endWithLead(): void {
    const [{ jobs, changes }, lead] = [this.#services, this.starter.caller.inside?.job];
    if (!lead) return;
    const isOver = (): boolean =>
      this.actor.snapshot.status === "done" || !jobs.has(lead.id) || lead.actor.snapshot.context.cut;
    changes.until([lead.id, this.#id], isOver).then(
      () => this.actor.send({ type: "cancel" }),
      () => {},
    );
  }
}

function stateInPlan(task: TaskSnapshot): Extract<PlanEvent, { type: "taskChanged" }>["state"] {
  if (task.matches("cleaningUp") || task.matches("landed")) return "landed";
  if (task.matches("failed") || task.matches("stopped")) return task.value as "failed" | "stopped";
  return task.matches({ working: "asking" }) ? "asking" : "active";
}
