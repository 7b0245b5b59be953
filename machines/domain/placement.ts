/** Where a job's agent runs. A subagent runs in the process of its parent's, and a pool's job on whichever worker takes it. */
export type Placement =
  | { readonly kind: "local" | "subagent"; readonly url?: never }
  | { readonly kind: "host" | "pool"; readonly url: string };
