import { isDeepStrictEqual } from "node:util";
import type { UsageDetails } from "../../../adapters/agents/adapter.ts";
import { sumUsage, type Usage } from "../../../machines/domain/usage.ts";
import { charged } from "../policy/cost.ts";
import type { Estimate } from "../policy/model-prices.ts";
import type { Supervisor } from "../supervisor.ts";
import { dollarNanos, NO_USAGE, withEstimate } from "../usage.ts";
import type { LiveJob } from "./job.ts";

/** Counts what one job uses over all its turns, and charges that to each budget above it. */
export class JobUsage {
  readonly #supervisor: Supervisor;
  readonly #job: LiveJob;
  /** An adapter counts each turn from zero. */
  #earlierTurns = NO_USAGE;
  #thisTurn = NO_USAGE;
  #estimate: number | undefined;

  constructor(supervisor: Supervisor, job: LiveJob) {
    this.#supervisor = supervisor;
    this.#job = job;
  }

  get #total(): Usage {
    return sumUsage([this.#earlierTurns, withEstimate(this.#thisTurn, this.#estimate)]);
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
    this.#earlierTurns = this.#total;
    [this.#thisTurn, this.#estimate] = [NO_USAGE, undefined];
  }

  /** Call within a step, with what the latest turn has used so far. */
  note(change: Partial<Usage>, { context, turnGoesOn }: UsageDetails = {}, estimate?: Estimate): void {
    const job = this.#job;
    this.#thisTurn = { ...this.#thisTurn, ...change };
    if (estimate) this.#noteEstimate(estimate);
    const [usage, stored] = [charged(job.row, this.#total), this.#stored];
    if (!context && isDeepStrictEqual(usage, stored)) return;
    this.#supervisor.journal.jobs.update(job.id, { usage });
    this.#supervisor.record(job, { type: "usage", usage, context });
    // An agent's own figure can come out below the estimate that it replaces.
    const nanos = dollarNanos(usage) - dollarNanos(stored);
    if (nanos === 0) return;
    for (const { settings, actor } of job.lineage)
      if (settings.budget !== null) actor.send({ type: "spent", nanos, mayBeLast: !turnGoesOn });
  }

  /** The agent has begun something more, so a request that passed a budget was not its last. */
  noteMoreWork(): void {
    for (const { actor } of this.#job.lineage)
      if (actor.snapshot.context.lastRequest) actor.send({ type: "notLastRequest" });
  }

  #noteEstimate({ nanos, unknownModels }: Estimate): void {
    const job = this.#job;
    this.#estimate = nanos;
    if (job.settings.cost || !job.lineage.some(({ settings }) => settings.budget !== null)) return;
    for (const model of unknownModels.filter((name) => !job.tree.unpricedModels?.has(name))) {
      (job.tree.unpricedModels ??= new Set()).add(model);
      job.notice(
        `The model ${model} has no known price, so the budget counts only what ${job.row.agent} itself reports as its cost. Give the price under "modelPrices" in the config.`,
      );
    }
  }
}
