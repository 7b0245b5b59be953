// Where the layers of the sandboxes' caches are kept.
import { hash } from "node:crypto";
import { join } from "node:path";
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { CacheLayers } from "../../../../adapters/sandbox/cache-layers.ts";

export type Role = "set-up" | "agent" | "check" | "teardown";

export type LayerOwner = Pick<ConversationRow, "id" | "createdAt">;

/** A new journal hands out the same handles again. */
export const layersOfConversation = (state: string, { id, createdAt }: LayerOwner): string =>
  join(state, "caches", "conversations", `${id}-${createdAt}`);

/** What set-ups have fetched before any agent had a say in it, for later conversations in the same project. */
export const layersOfProjects = (state: string): string => join(state, "caches", "projects");
export const layerOfProject = (state: string, top: string): string =>
  join(layersOfProjects(state), hash("sha256", top).slice(0, 24));

/** A check reads nothing that an agent has put in a cache. */
export function layersFor(state: string, conversation: LayerOwner, top: string, role: Role): CacheLayers {
  const own = (name: string): string => join(layersOfConversation(state, conversation), name);
  const read = [layerOfProject(state, top), ...(role === "set-up" ? [] : [own("set-up")])];
  return { written: own(role), read, shared: own("shared") };
}
