import { realpathSync } from "node:fs";
import { join } from "node:path";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { Surroundings } from "../services.ts";

/** Without a home, records last as long as the journal does. */
export const stateOf = ({ state, endpoint }: Pick<Surroundings, "state" | "endpoint">): string =>
  realpathSync.native(state ?? endpoint.folder);

type Owner = Pick<ConversationRow, "id" | "createdAt">;

/** A new journal hands out the same handles again. */
export const recordsFolderOf = (state: string, { id, createdAt }: Owner): string =>
  join(state, "checkpoints", "conversations", `${id}-${createdAt}`);

/** Has the whole output of the conversation's checks. Its agent may read there. */
export const checkOutputsOf = (state: string, conversation: Owner): string =>
  join(recordsFolderOf(state, conversation), "checks");
