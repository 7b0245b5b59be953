import type { RunningPhase } from "./fake-workplaces.ts";
import { SET_UP } from "./fake-workplaces.ts";
import type { Model, ModelJob } from "./model.ts";
import type { Oracle } from "./oracle.ts";
import type { SimulatedCore } from "./simulated-core.ts";

/** The promises, said of set-ups, checks and records. */
export class WorkplaceOracle {
  readonly #model: Model;
  readonly #core: SimulatedCore;
  readonly #demand: Oracle["demand"];
  /** The conversations whose set-up has succeeded, and the supervisor that saw that. */
  readonly #setUp = new Map<string, number>();

  constructor(model: Model, core: SimulatedCore, demand: Oracle["demand"]) {
    this.#model = model;
    this.#core = core;
    this.#demand = demand;
  }

  begun({ job: id, phase, isCommand }: RunningPhase): void {
    const job = this.#model.byId(id)!;
    const { name, mustStop, row, above } = job;
    if (!isCommand) return;
    const command = phase === "check" ? row!.settings.check!.command : SET_UP;
    const needsApproval =
      above &&
      !job.isSuccessor &&
      above.mode !== "all" &&
      !job.hadAll.above &&
      (phase === "check" || above.row!.settings.mayWrite);
    const approved = job.approvedCommands.has(command) || this.#model.grants.some((one) => one.command === command);
    this.#demand("decide", !needsApproval || approved, `the ${phase} of ${name} was allowed by nobody`);
    this.#demand("stop", !mustStop, `the ${phase} of ${name} began although ${mustStop}`);
    if (phase === "set-up")
      return this.#demand(
        "truth",
        this.#setUp.get(row!.conversation) !== this.#core.starts,
        `${name} was set up twice`,
      );
    const unfinished = this.#model.stored.find((other) => other !== job && other.isUnder(job) && other.open);
    this.#demand("truth", job.finished && !unfinished, `${name} was checked while ${unfinished?.name ?? name} worked`);
  }

  ended({ job: id, phase, signal, cannotStart }: RunningPhase, succeeded: boolean): void {
    const job = this.#model.byId(id)!;
    if (phase === "set-up" && succeeded) this.#setUp.set(job.row!.conversation, this.#core.starts);
    if (phase === "opening record") job.onRecord = succeeded;
    if (phase === "check" && !signal.aborted)
      job.check!.result = succeeded ? "passed" : cannotStart ? "not started" : "failed";
  }

  prompted(job: ModelJob): void {
    const { conversation, settings } = job.row!;
    if (!this.#core.journal.conversations.get(conversation)!.settings.worktree) return;
    this.#demand("truth", this.#setUp.has(conversation), `${job.name} was prompted before its set-up had succeeded`);
    const covered = job.onRecord || settings.recordFailure !== undefined || job.isReport;
    this.#demand("truth", covered, `${job.name} was prompted with no record of its files, and no word of that`);
  }

  askedToMend({ name, check, mustStop }: ModelJob): void {
    this.#demand("truth", check!.result === "failed", `${name} was asked to mend a check that had not failed`);
    this.#demand("limits", ++check!.turns <= check!.rounds, `${name} got ${check!.turns} turns to pass its check`);
    this.#demand("stop", !mustStop, `${name} got a further turn although ${mustStop}`);
    check!.result = "due";
  }

  atRest(): void {
    for (const { job: id, phase, isCommand, signal } of this.#core.workplaces.running) {
      const { name, mustStop, open } = this.#model.byId(id)!;
      this.#demand("stop", open, `${name} has settled, but its ${phase} goes on`);
      this.#demand(
        "stop",
        !isCommand || !mustStop || signal.aborted,
        `the ${phase} of ${name} runs on, although ${mustStop}`,
      );
    }
    for (const job of this.#model.stored) if (!job.open) this.#settled(job);
  }

  #settled(job: ModelJob): void {
    const { name, check, onRecord, row } = job;
    const { changes, recordFailure } = row!.settings;
    const last = this.#model.stored.findLast((other) => other.continued === job) ?? job;
    const unchecked = check && check.result !== "passed";
    this.#demand("truth", !unchecked || last.row!.status !== "completed", `${name} ends well, and has passed no check`);
    this.#demand(
      "truth",
      !onRecord || job.prompts === 0 || (changes ?? recordFailure),
      `the record of ${name} was never closed`,
    );
  }
}
