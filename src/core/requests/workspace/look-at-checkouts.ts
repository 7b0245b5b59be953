import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { Caller } from "../../jobs/caller.ts";
import { ownWorkspaceOf } from "../../workspaces/find-workspace.ts";

/** The user may have changed their checkout since an apply. This brings what the rows say of that up to date. */
export async function lookAtCheckouts({ services, env }: Caller, rows: readonly ConversationRow[]): Promise<void> {
  const applied = rows
    .flatMap((row) =>
      services.conversations.get(row.id)?.working ? [] : (ownWorkspaceOf(services.journal, row) ?? []),
    )
    .filter(({ settings }) => settings.inCheckout);
  if (applied.length === 0) return;
  const [{ lookAtCheckout }, checkouts] = await Promise.all([import("./handlers.ts"), services.checkouts()]);
  for (const workspace of applied) await lookAtCheckout(checkouts, workspace, env);
}
