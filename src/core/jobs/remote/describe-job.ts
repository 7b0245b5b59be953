import type { Turn } from "../../../../adapters/agents/adapter.ts";
import type { RemoteJob } from "../../../../adapters/agents/transport.ts";
import { fromNanos } from "../../../../machines/domain/money.ts";
import type { Services } from "../../services.ts";
import type { LiveJob } from "../live/live-job.ts";

/** What is left of the tightest budget above the job, which the other supervisor is to hold it to. */
function budgetLeft({ lineage }: LiveJob): string | undefined {
  const left = lineage.flatMap(({ actor }) => {
    const { budget, spent } = actor.snapshot.context;
    return budget === null ? [] : Math.max(0, budget - spent);
  });
  return left.length > 0 ? fromNanos(BigInt(Math.min(...left))) : undefined;
}

export function describeRemoteJob(
  { journal, secrets }: Pick<Services, "journal" | "secrets">,
  job: LiveJob,
  turn: Turn,
): Omit<RemoteJob, "host"> {
  const [{ id, agent, depth }, { checkpoint, settings }] = [job.row, job];
  const { limits, replySchema: schema, cost, check, review, defaultCheck, defaultReview, closeWhenSettled } = settings;
  const conversation = journal.conversations.get(job.row.conversation);
  return {
    agent,
    key: id,
    depth,
    turn: secrets.hideIn(turn),
    checkpoint: checkpoint ?? {},
    session: conversation?.session?.state ?? {},
    workplace: conversation?.settings.workplace ?? {},
    terms: {
      maxDepth: limits.maxDepth,
      timeout: limits.timeout / 1000,
      budget: budgetLeft(job),
      schema,
      confirmCost: cost?.price,
      check: defaultCheck === "declined" ? false : check?.command,
      rounds: check?.rounds,
      protect: check?.protect,
      allowTestChanges: check?.allowTestChanges,
      review: defaultReview === "declined" ? false : review?.agent,
      reviewRounds: review?.rounds,
      sandbox: settings.sandboxed && true,
    },
    closes: closeWhenSettled,
  };
}
