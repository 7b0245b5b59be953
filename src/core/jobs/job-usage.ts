// Counts what one job uses over all its turns, and charges that to each budget above it.
import { isDeepStrictEqual } from "node:util";
import type { UsageDetails } from "../../../adapters/agents/adapter.ts";
import { sumUsage, UNNAMED_MODEL, type Usage } from "../../../machines/domain/usage.ts";
import { charged } from "../policy/cost.ts";
import type { Estimate } from "../policy/model-prices.ts";
import { dollarNanos, NO_USAGE, withEstimate } from "../policy/usage.ts";
import type { JournalReader, Step } from "../runtime/step.ts";
import type { LiveJob } from "./live/live-job.ts";

const totalOf = ({ usage: { earlierTurns, thisTurn, estimate } }: LiveJob): Usage =>
  sumUsage([earlierTurns, withEstimate(thisTurn, estimate)]);

const isUnderBudget = ({ lineage }: LiveJob): boolean => lineage.some(({ settings }) => settings.budget !== null);

/** An agent with a price of its own is charged that. */
export const needsEveryPrice = (job: LiveJob): boolean => isUnderBudget(job) && !job.settings.cost;

/** In billionths of a US dollar, what the tree's budget has left once each job's price is paid. Null without a budget. */
export function budgetLeftIn({ jobs }: JournalReader, root: LiveJob): number | null {
  const { budget, spent } = root.actor.snapshot.context;
  const dueFrom = ({ id, settings: { cost }, actor }: LiveJob): number =>
    !cost || actor.snapshot.context.ended || jobs.get(id)!.usage.cost
      ? 0
      : dollarNanos({ ...NO_USAGE, cost: [cost.estimate] });
  return budget === null ? null : root.subtree.reduce((left, job) => left - dueFrom(job), budget - spent);
}

/** The job has run under a budget, and named no cost that could count against it. */
export function escapesBudget({ jobs }: JournalReader, job: LiveJob): boolean {
  const { started } = job.actor.snapshot.context;
  return started && isUnderBudget(job) && !jobs.get(job.id)!.usage.cost?.some(({ currency }) => currency === "USD");
}

export function beginCountingAnew(job: LiveJob): void {
  job.usage = { earlierTurns: totalOf(job), thisTurn: NO_USAGE };
}

function noteEstimate(job: LiveJob, { nanos, unknownModels }: Estimate): void {
  job.usage.estimate = nanos;
  if (!needsEveryPrice(job)) return;
  for (const model of unknownModels.filter((name) => !job.tree.unpricedModels?.has(name))) {
    (job.tree.unpricedModels ??= new Set()).add(model);
    job.notice(
      model === UNNAMED_MODEL
        ? `${job.row.agent} does not name its model, so the budget counts it as the dearest. Name it with --model.`
        : `The model ${model} has no known price, so the budget counts it as its vendor's dearest. Give the price under "modelPrices" in the config.`,
    );
  }
}

/** `change` is what the latest turn has used so far. */
export function noteUsage(
  { journal }: Step,
  job: LiveJob,
  change: Partial<Usage>,
  { context, turnGoesOn }: UsageDetails,
  estimate?: Estimate,
): void {
  job.usage.thisTurn = { ...job.usage.thisTurn, ...change };
  if (estimate) noteEstimate(job, estimate);
  const row = journal.jobs.get(job.id)!;
  const usage = charged(row, totalOf(job));
  if (!context && isDeepStrictEqual(usage, row.usage)) return;
  journal.jobs.update(job.id, { usage });
  job.emit({ type: "usage", usage, context });
  // An agent's own figure can come out below the estimate that it replaces.
  const nanos = dollarNanos(usage) - dollarNanos(row.usage);
  if (nanos === 0) return;
  for (const { settings, actor } of job.lineage)
    if (settings.budget !== null) actor.send({ type: "spent", nanos, mayBeLast: !turnGoesOn });
  for (const other of job.lineage.flatMap(({ budgetSharers }) => budgetSharers?.() ?? []))
    if (!job.lineage.includes(other)) other.actor.send({ type: "spent", nanos, mayBeLast: true });
}

/** The agent has begun something more, so a request that passed a budget was not its last. */
export function noteMoreWork({ lineage }: LiveJob): void {
  for (const { actor } of lineage) if (actor.snapshot.context.lastRequest) actor.send({ type: "notLastRequest" });
}
