import { AgentctlError, messageOf } from "../../../../machines/domain/failure.ts";
import type { Plan, PlanTask } from "../../../api/plan-records.ts";
import type { Method, Params, Results } from "../../../api/requests.ts";
import { planView } from "../../../core/tasks/plans/plan-view.ts";
import type { FakeAgent } from "../fake-agent.ts";
import { Crash } from "../faults.ts";
import type { Breach } from "../oracle.ts";
import { CWD, SimulatedCore } from "../simulated-core.ts";
import { FakeBranch } from "./fake-branch.ts";

/** A task as the story knows it. Its title never changes, and its position in the file may. */
export interface StoryTask {
  readonly title: string;
  readonly after: readonly string[];
}

/** Far more than a plan needs once everyone cooperates. */
const MAX_FINAL_MOVES = 600;

/** One plan on the real core, and what must hold of it whatever happens. */
export class PlanWorld {
  readonly breaches: Breach[] = [];
  readonly core = new SimulatedCore({
    onPrompt: (agent) => this.#prompted(agent),
    onOwnTurn() {},
    onSending: () => () => {},
    onPhaseBegun: (phase) => phase.phase === "set-up" && queueMicrotask(() => phase.end(true)),
    onPhaseEnded() {},
    onActBegun: ({ workspace: { settings, conversation } }) =>
      this.#demand(
        "work",
        !settings.task?.key || this.branch.has(this.titleOf(conversation!)),
        `${conversation} is discarded before it has landed`,
      ),
  });
  readonly branch = new FakeBranch({
    demand: (holds, message) => this.#demand("landing", holds, message),
    onMerging: (title) => this.#merging(title),
    onLanding: (title) => {
      this.#demand("landing", !this.branch.has(title), `${title} has landed twice`);
      this.#demandOrder(title, "has landed");
    },
    onPublishing: (isDraft) => {
      this.#demand("stop", !this.isCancelled, "a plan that was cancelled is pushed");
      const tasks = this.core.journal.tasks.of(this.core.journal.plans.in(CWD)[0]!.id);
      const isWhole = tasks.every(({ spec }) => this.branch.has(spec.title));
      this.#demand("truth", isDraft || isWhole, "a plan with tasks left opens no draft");
    },
  });
  /** In the file's order. */
  tasks: StoryTask[];
  plan: Plan | undefined;
  /** The user has cancelled the plan, and has not started it since. */
  isCancelled = false;
  /** A task has asked, or the user has prompted one, so that it may be at work beside the plan's own. */
  hasAsked = false;
  readonly #all: readonly StoryTask[];
  readonly #settings: { readonly parallel: number; readonly budget?: number };
  /** The tasks in the queue, with the move in which each was first seen there. */
  readonly #queued = new Map<string, number>();
  /** These have had a prompt in the queue, so they may leave it and join its end within one move. */
  readonly #promptedInQueue = new Set<string>();
  #moves = 0;
  #waiting = 0;

  constructor(tasks: readonly StoryTask[], settings: { readonly parallel: number; readonly budget?: number }) {
    [this.#all, this.tasks, this.#settings] = [tasks, [...tasks], settings];
    this.core.workplaces.branch = this.branch;
  }

  titleOf(conversation: string): string {
    return this.core.journal.conversations.get(conversation)!.title;
  }

  /** The title of the task that an agent has been prompted for last. */
  taskOf(agent: FakeAgent): string {
    return this.titleOf(this.core.journal.jobs.get(this.core.jobServedBy(agent)!)!.conversation);
  }

  /** A request that a crash or a refusal may end. Any other error is the core's fault. */
  async request<M extends Method>(method: M, params: Params<M>): Promise<Results[M] | undefined> {
    this.#waiting++;
    try {
      return await this.core.client().call(method, params);
    } catch (error) {
      const isMeant = error instanceof Crash || (error instanceof AgentctlError && error.code !== "internal.error");
      this.#demand("truth", isMeant, `a request threw: ${messageOf(error)}`);
      return undefined;
    } finally {
      this.#waiting--;
    }
  }

  /** The same command, every time. */
  async start(more: Partial<Params<"startPlan">> = {}): Promise<void> {
    const idOf = (title: string): number => this.tasks.findIndex((task) => task.title === title) + 1;
    const lines = this.tasks.map(
      ({ title, after }) => `- [ ] ${title}${after.length > 0 ? ` (after ${after.map(idOf).join(", ")})` : ""}`,
    );
    const terms = {
      agent: "plain",
      check: "check",
      sandbox: false,
      anyOrder: true,
      branch: "simulated",
      ...this.#settings,
    };
    this.isCancelled = false;
    await this.request("startPlan", { text: lines.join("\n"), cwd: CWD, env: {}, ...terms, ...more });
  }

  /** Makes one move, lets all that it sets off come to rest, and judges the result. */
  async step(move: () => unknown): Promise<void> {
    const { core } = this;
    await move();
    await core.settle();
    this.#moves++;
    for (const fault of core.faults.splice(0))
      this.#demand("isolation", false, `the supervisor halted: ${messageOf(fault)}`);
    const [row] = core.journal.plans.in(CWD);
    if (row) this.#judge((this.plan = planView(core.supervisor, row)));
  }

  /** Everyone cooperates from here on. The plan must first explain all that is left, and then land it. */
  async playOut(): Promise<void> {
    this.core.journal.plannedCrash = undefined;
    await this.#cooperate();
    for (const more of [{}, { retry: true }]) {
      await this.step(() => this.start({ ...more, budget: 1000 }));
      await this.#cooperate();
      if (this.breaches.length > 0) return;
      const { settled, tasks } = this.plan!;
      const isSaid = ({ title, state, error }: PlanTask): boolean =>
        this.branch.has(title)
          ? state === "landed"
          : !more.retry && (state === "blocked" || (state === "failed" && !!error));
      const stuck = tasks.find((task) => !isSaid(task));
      this.#demand(
        "truth",
        settled && !stuck,
        `${stuck?.title ?? "the plan"} is stuck as ${stuck?.state}, and nothing says why`,
      );
    }
    this.#demand("stop", this.#waiting + this.core.supervisor.scheduled.size === 0, "a request or a task never ends");
  }

  async #cooperate(): Promise<void> {
    const { core, branch } = this;
    for (let moves = 0, more = true; more && moves < MAX_FINAL_MOVES && this.breaches.length === 0; moves++)
      await this.step(() => {
        const endings = [
          ...core.agents.filter(({ inTurn }) => inTurn).map((agent) => () => agent.finish({ status: "completed" })),
          ...[...core.workplaces.running, ...core.workplaces.acts].map((phase) => () => phase.end(true)),
          ...[...branch.steps].map((step) => () => step.end(step.results[0]!)),
        ];
        for (const end of endings) end();
        more = endings.length > 0;
      });
  }

  #judge({ settled, error, tasks }: Plan): void {
    for (const { title, state } of tasks) {
      this.#demand(
        "truth",
        state !== "landed" || this.branch.has(title),
        `${title} is shown as landed, and is on no branch`,
      );
      if (state !== "landing") for (const known of [this.#queued, this.#promptedInQueue]) known.delete(title);
      else if (!this.#queued.has(title)) this.#queued.set(title, this.#moves);
      const awaited = this.#all.find((task) => task.title === title)!.after;
      const isBehindFailure = tasks.some(
        (other) => awaited.includes(other.title) && /failed|blocked/.test(other.state),
      );
      this.#demand("truth", state !== "blocked" || isBehindFailure, `${title} is blocked by nothing`);
    }
    const atWork = tasks.filter(({ state, needsYou }) => /working|landing/.test(state) && needsYou === undefined);
    if (!this.hasAsked)
      this.#demand("limits", atWork.length <= this.#settings.parallel, `${atWork.length} tasks run at once`);
    if (!settled) return;
    this.#demand(
      "truth",
      error !== undefined || tasks.every(({ title }) => this.branch.has(title)),
      "a plan with tasks left has no error",
    );
    this.#demand("stop", this.branch.steps.size === 0, "the queue works for a plan that has settled");
  }

  #prompted(agent: FakeAgent): void {
    const title = this.taskOf(agent);
    this.#demand("stop", !this.isCancelled, `${title} is prompted after the plan was cancelled`);
    if (!this.hasAsked) this.#demand("landing", !this.branch.has(title), `${title} is done again after it has landed`);
    this.#demandOrder(title, "is prompted");
    if (this.#queued.has(title)) this.#promptedInQueue.add(title);
  }

  #merging(title: string): void {
    const since = this.#queued.get(title) ?? this.#moves + 1;
    const isStillThere = (other: string): boolean =>
      !this.#promptedInQueue.has(other) &&
      planView(this.core.supervisor, this.core.journal.plans.in(CWD)[0]!).tasks.some(
        (task) => task.title === other && task.state === "landing",
      );
    const [passed] = [...this.#queued].find(([other, at]) => at < since && isStillThere(other)) ?? [];
    this.#demand("landing", passed === undefined, `${title} has overtaken ${passed} in the queue`);
  }

  #demandOrder(title: string, act: string): void {
    const lacking = this.#all.find((task) => task.title === title)!.after.find((other) => !this.branch.has(other));
    this.#demand("landing", lacking === undefined, `${title} ${act} before ${lacking}, which it waits for`);
  }

  #demand(promise: string, holds: boolean, message: string): void {
    if (!holds) this.breaches.push({ promise, message });
  }
}
