import type { Conversation } from "../api/records.ts";

export interface Occupation {
  readonly working: boolean;
  readonly listening: boolean;
  /** Those of the daemon's own version, from outside every tree. */
  readonly clients: number;
  readonly conversations: readonly Conversation[];
  readonly endsWithItsAgent: (conversation: string) => boolean;
}

/** What would be lost or cut off if the daemon stopped now. An idle agent that can resume is no loss. */
export function whyBusy({ working, listening, clients, conversations, endsWithItsAgent }: Occupation): string | null {
  if (working) return "jobs are under way";
  for (const { id, state, attached, background } of conversations) {
    if (attached) return `an editor holds ${id}`;
    if (background.length > 0) return `the agent of ${id} has work in the background`;
    if (state === "idle" && endsWithItsAgent(id)) return `${id} would be lost, since its agent cannot resume`;
  }
  if (listening) return "it serves the page or the HTTP API";
  return clients > 0 ? "other programs are connected to it" : null;
}
