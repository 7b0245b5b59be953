import type { Results } from "../../api/backend.ts";
import type { Checked } from "../../api/requests.ts";
import type { Caller } from "./caller.ts";
import { findEither } from "./lookup.ts";

function within({ supervisor, inside }: Caller): string[] | null {
  return inside ? supervisor.journal.conversations.below(inside.job.conversation.id).map(({ id }) => id) : null;
}

export async function search(caller: Caller, { text, limit }: Checked<"search">): Promise<Results["search"]> {
  return (await caller.supervisor.archive()).read({ name: "search", input: { text, limit, within: within(caller) } });
}

export async function spending(caller: Caller): Promise<Results["spending"]> {
  return (await caller.supervisor.archive()).read({ name: "spending", input: { within: within(caller) } });
}

export async function exportPage(caller: Caller, { id, format, place }: Checked<"export">): Promise<Results["export"]> {
  const target = findEither(caller, id);
  const scope = "path" in target ? { path: target.path } : { conversation: target.id };
  return (await caller.supervisor.archive()).read({
    name: "exportPage",
    input: { scope, title: target.id, format, place },
  });
}
