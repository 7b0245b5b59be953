import type { ContextWindow, Usage } from "../../../machines/domain/usage.ts";
import { charged } from "../policy/cost.ts";
import type { Supervisor } from "../supervisor.ts";
import { dollarNanos, NO_USAGE, sumUsage } from "../usage.ts";
import type { LiveJob } from "./job.ts";

/** Counts what one job uses over all its turns, and charges that to each budget above it. */
export class JobUsage {
  readonly #supervisor: Supervisor;
  readonly #job: LiveJob;
  /** An adapter counts each turn from zero. */
  #earlierTurns = NO_USAGE;
  #thisTurn = NO_USAGE;

  constructor(supervisor: Supervisor, job: LiveJob) {
    this.#supervisor = supervisor;
    this.#job = job;
  }

  get #stored(): Usage {
    return this.#supervisor.journal.jobs.get(this.#job.id)!.usage;
  }

  /** Billionths of a US dollar that the job's price will come to at least, and that no budget has counted yet. */
  get due(): number {
    const { settings, actor } = this.#job;
    if (!settings.cost || actor.snapshot.context.ended || this.#stored.cost) return 0;
    return dollarNanos({ ...NO_USAGE, cost: [settings.cost.estimate] });
  }

  /** The job has run under a budget, and named no cost that could count against it. */
  get escapesBudget(): boolean {
    const { actor, lineage } = this.#job;
    return (
      actor.snapshot.context.started &&
      lineage.some(({ settings }) => settings.budget !== null) &&
      !this.#stored.cost?.some(({ currency }) => currency === "USD")
    );
  }

  beginFurtherTurn(): void {
    this.#earlierTurns = sumUsage([this.#earlierTurns, this.#thisTurn]);
    this.#thisTurn = NO_USAGE;
  }

  /** Call within a step, with what the latest turn has used so far. */
  note(change: Partial<Usage>, context?: ContextWindow): void {
    const job = this.#job;
    const thisTurn = { ...this.#thisTurn, ...change };
    const usage = charged(job.row, sumUsage([this.#earlierTurns, thisTurn]));
    const nanos = dollarNanos(usage) - dollarNanos(this.#stored);
    this.#thisTurn = thisTurn;
    this.#supervisor.journal.jobs.update(job.id, { usage });
    this.#supervisor.record(job, { type: "usage", usage, context });
    if (nanos <= 0) return;
    for (const { settings, actor } of job.lineage) if (settings.budget !== null) actor.send({ type: "spent", nanos });
  }
}
