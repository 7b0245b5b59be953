import type { Backend } from "../api/backend.ts";
import type { Orchestrator } from "../api/orchestrator.ts";
import type { Params } from "../api/requests.ts";
import type { Interpreter } from "../core/runtime/interpreter.ts";

/** What all of a worker's jobs share. */
export interface WorkerContext {
  readonly name: string;
  readonly agents: Orchestrator;
  readonly backend: Backend;
  /** Not the core's: a lease counts real time, pauses included, and goes on while the journal is busy. */
  readonly interpreter: Interpreter;
  readonly env: Params<"start">["env"];
  /** Where a job works unless its order says otherwise. */
  readonly base: string;
  readonly say: (text: string) => void;
}
