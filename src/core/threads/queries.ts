import type { Journal } from "../../../adapters/journal/journal.ts";
import { sumUsage } from "../../../machines/domain/usage.ts";
import type { Spending } from "../../api/records.ts";
import { exportPage } from "../archive/export.ts";
import { receipt } from "../archive/receipt.ts";
import { search } from "../archive/search.ts";
import { NO_USAGE } from "../policy/usage.ts";

function spending(journal: Journal, { within }: { within: readonly string[] | null }): Spending[] {
  const agents = new Map<string, Spending>();
  for (const { agent, conversation, usage, startedAt } of journal.jobs.newestFirst()) {
    if (startedAt === null || !(within?.includes(conversation) ?? true)) continue;
    const sum = agents.get(agent) ?? { agent, jobs: 0, unpriced: 0, usage: NO_USAGE };
    agents.set(agent, {
      agent,
      jobs: sum.jobs + 1,
      unpriced: sum.unpriced + Number(usage.cost === null),
      usage: sumUsage([sum.usage, usage]),
    });
  }
  return [...agents.values()].sort((a, b) => b.jobs - a.jobs);
}

/** Reading that may take as long as the journal is large. */
export const QUERIES = { search, exportPage, spending, receipt };
export type Queries = typeof QUERIES;

export interface Query<Name extends keyof Queries = keyof Queries> {
  readonly name: Name;
  readonly input: Parameters<Queries[Name]>[1];
}

export function runQuery<Name extends keyof Queries>(
  journal: Journal,
  { name, input }: Query<Name>,
): ReturnType<Queries[Name]> {
  return (QUERIES[name] as (journal: Journal, input: unknown) => never)(journal, input);
}
