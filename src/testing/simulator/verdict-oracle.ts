import { OBJECTION } from "./fake-threads.ts";
import type { RunningPhase } from "./fake-workplaces.ts";
import type { Model, ModelJob } from "./model.ts";
import type { Oracle } from "./oracle.ts";
import type { SimulatedCore } from "./simulated-core.ts";

const hasBlocked = ({ said, finished }: ModelJob): boolean => finished && said.includes(OBJECTION);

/** The promises, said of checks and reviews. */
export class VerdictOracle {
  readonly #model: Model;
  readonly #core: SimulatedCore;
  readonly #demand: Oracle["demand"];

  constructor(model: Model, core: SimulatedCore, demand: Oracle["demand"]) {
    [this.#model, this.#core, this.#demand] = [model, core, demand];
  }

  ended({ job: id, phase, signal, cannotStart }: RunningPhase, succeeded: boolean): void {
    const job = this.#model.byId(id)!;
    const { check, row } = job;
    if (signal.aborted || !check) return;
    const changesTests = row!.settings.check!.protect?.includes("changes tests");
    if (phase === "check without the work") job.hasBaseline = true;
    if (phase === "check")
      check.result =
        cannotStart && !job.hasBaseline ? "not started" : !succeeded ? "failed" : changesTests ? "due" : "passed";
    if (phase === "check with the old tests")
      [check.result, job.consented] = [succeeded ? "passed" : "needs agreement", false];
  }

  reviewerPrompted({ name, above: author, row }: ModelJob): void {
    const result = author!.check?.result ?? "passed";
    this.#demand(
      "passed",
      result === "passed" || result === "needs agreement",
      `${name} began while the check was ${result}`,
    );
    this.#demand("decide", ["none", "reads"].includes(row!.settings.approve), `${name} may write`);
    const given = this.#model.reviewersOf(author!).filter(hasBlocked).length;
    this.#demand(
      "limits",
      given < author!.row!.settings.review!.rounds || this.#core.starts > author!.admittedBy,
      `${name} is one review too many`,
    );
  }

  sentBack(job: ModelJob, by: "check" | "review"): void {
    const [{ name, check, mustStop }, { settings }] = [job, job.row!];
    const reviewer = this.#model.reviewersOf(job).at(-1);
    this.#demand("stop", !mustStop, `${name} got a further turn although ${mustStop}`);
    if (by === "review") {
      this.#demand(
        "truth",
        reviewer && hasBlocked(reviewer),
        `${name} was sent back by a review that had not blocked it`,
      );
      this.#demand("limits", ++job.blocks < settings.review!.rounds, `${name} was sent back by ${job.blocks} reviews`);
    } else {
      const hasFailed = check!.result === "failed" || check!.result === "needs agreement";
      const most = settings.check!.protect?.includes("changes nothing") ? 1 : Infinity;
      this.#demand("truth", hasFailed, `${name} was asked to mend a check that had not failed`);
      this.#demand(
        "limits",
        ++check!.returns <= Math.min(most, settings.check!.rounds - 1),
        `${name} was sent back ${check!.returns} times`,
      );
    }
    if (check) check.result = "due";
  }

  atRest(): void {
    const { stored } = this.#model;
    for (const job of stored) {
      const { name, asksForCheck, open, row } = job;
      const before = stored.findLast(
        (other) => other.row.conversation === row.conversation && other.row.turn < row.turn && !other.isReport,
      );
      this.#demand(
        "passed",
        row.settings.check || job.isReport || !(asksForCheck || before?.check),
        `${name} has lost its check`,
      );
      this.#demand(
        "passed",
        row.settings.review || job.isReport || !before?.row.settings.review,
        `${name} has lost its reviewer`,
      );
      if (!open && (stored.findLast((other) => other.continued === job) ?? job).row!.status === "completed")
        this.#completed(job);
    }
    const needed = stored.filter(({ open, row }) => open && row.settings.reviews).length;
    const left = this.#core.workplaces.reviewCopies.size - needed;
    this.#demand("truth", left <= 0 || this.#core.starts > 1, "a reviewer's copy is left over");
  }

  #completed(job: ModelJob): void {
    const [{ name, check, consented }, { settings }] = [job, job.row!];
    const reviewer = this.#model.reviewersOf(job).at(-1);
    const isApproved = reviewer !== undefined && reviewer.row!.status === "completed" && !hasBlocked(reviewer);
    const isAgreed = settings.check?.allowTestChanges || (settings.review ? isApproved : consented);
    const hasPassed = !check || check.result === "passed" || (check.result === "needs agreement" && isAgreed);
    this.#demand("passed", hasPassed, `${name} ends well, and its check is ${check?.result}`);
    // Files that have not changed keep their approval.
    const mayKeepApproval = !reviewer && settings.check?.protect?.includes("changes nothing");
    this.#demand(
      "passed",
      !settings.review || isApproved || mayKeepApproval,
      `${name} ends well, and no reviewer has approved it`,
    );
  }
}
