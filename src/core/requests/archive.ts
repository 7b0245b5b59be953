import type { KeyObject } from "node:crypto";
import { signingKey } from "../../../adapters/receipts/key.ts";
import { signerOf } from "../../../adapters/receipts/signature.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Results } from "../../api/backend.ts";
import type { Validated } from "../../api/requests.ts";
import { findHome } from "../../home.ts";
import type { Caller } from "../jobs/caller.ts";
import { findEither, findJob } from "../jobs/lookup.ts";
import { outcomeOfWork } from "../jobs/outcome.ts";

const keyOf = ({ services }: Caller): KeyObject => signingKey(services.options.state ?? findHome(process.env).state);

export const identity = (caller: Caller): Results["identity"] => ({ publicKey: signerOf(keyOf(caller)) });

export async function receipt(caller: Caller, request: Validated<"receipt">): Promise<Results["receipt"]> {
  const { id, settled } = findJob(caller, request.id);
  if (!settled)
    throw new AgentctlError(
      "job.unsettled",
      `${id} has no receipt until it has settled. Wait for it with: agentctl wait ${id}`,
    );
  return (await caller.services.threads()).read({ name: "receipt", input: { id, key: keyOf(caller) } });
}

function within({ services, inside }: Caller): string[] | null {
  return inside ? services.journal.conversations.below(inside.job.conversation.id).map(({ id }) => id) : null;
}

export async function search(caller: Caller, { text, limit }: Validated<"search">): Promise<Results["search"]> {
  const { jobs } = caller.services.journal;
  const threads = await caller.services.threads();
  const matches = await threads.read({ name: "search", input: { text, limit, within: within(caller) } });
  return matches.flatMap((match) => {
    const row = jobs.get(match.job);
    if (!row) return [];
    const unsettled = row.endedAt === null ? row.status : "running";
    return { ...match, status: row.settled ? outcomeOfWork(row, jobs.subtree(row)).status : unsettled };
  });
}

export async function spending(caller: Caller): Promise<Results["spending"]> {
  return (await caller.services.threads()).read({ name: "spending", input: { within: within(caller) } });
}

async function exportPage(caller: Caller, { id, format, place }: Validated<"export">): Promise<Results["export"]> {
  const target = findEither(caller, id);
  const scope = "path" in target ? { path: target.path } : { conversation: target.id };
  return (await caller.services.threads()).read({
    name: "exportPage",
    input: { scope, title: target.id, format, place },
  });
}

export { exportPage as export };
