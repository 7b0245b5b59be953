import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Questions } from "./questions.ts";
import type { Client } from "./revisions.ts";

/** One request, with what the whole connection shares. */
export interface McpRequest {
  readonly params: Record<string, unknown>;
  readonly client: Client;
  readonly signal: AbortSignal;
  /** Set if the request asked for progress. */
  readonly progress: ((message: string) => void) | undefined;
  /** Each request connects anew, so a server that sits idle holds nothing and outlives a restart of the daemon. */
  readonly connect: () => Promise<Orchestrator>;
  readonly questions: Questions;
}
