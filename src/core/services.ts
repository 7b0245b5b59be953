import type { Orchestrator } from "../api/orchestrator.ts";
import type { Endpoint } from "./config/endpoint.ts";
import type { ConfigSource } from "./config/load.ts";
import type { Changes } from "./runtime/changes.ts";
import type { Interpreter } from "./runtime/interpreter.ts";
import type { Processes } from "./runtime/processes.ts";
import type { JournalReader } from "./runtime/step.ts";
import type { Secrets } from "./secrets/secrets.ts";
import type { Threads } from "./threads/threads.ts";

/** What the core's owner has given it. */
export interface Surroundings {
  readonly endpoint: Endpoint;
  /** The interface for an agent that runs in this process. */
  readonly inside?: (token: string, cwd: string) => Orchestrator;
  /** Opens a socket on which every caller is the child with this token. Resolves with what closes it. */
  readonly listenFor?: (socket: string, token: string) => Promise<() => Promise<void>>;
  readonly config: ConfigSource;
  /** The home's folder, which also takes worktrees. Without one they go where the caller's own state is. */
  readonly state?: string;
  readonly log: (message: string, details?: object) => void;
}

/** What the two lowest layers offer. Nothing here leads to a live job. */
export interface Services {
  readonly options: Surroundings;
  readonly interpreter: Interpreter;
  readonly journal: JournalReader;
  readonly changes: Changes;
  readonly processes: Processes;
  readonly secrets: Secrets;
  threads(): Promise<Threads>;
}
