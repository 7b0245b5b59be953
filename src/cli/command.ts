import { AgentctlError, type Failure } from "../../machines/domain/failure.ts";
import type { Invocation } from "./invocation.ts";

export interface Flag {
  /** The placeholder for its value. A flag without one is a switch. */
  readonly value?: string;
  readonly short?: string;
  readonly repeats?: boolean;
  readonly help: string;
}

export interface Result {
  readonly data?: unknown;
  /** What text mode prints on stdout. */
  readonly text?: string;
  /** In place of `text`, for what is printed byte for byte. */
  readonly verbatim?: string;
  readonly error?: Failure;
  /** Default: the one that goes with the error. */
  readonly exit?: number;
}

export interface Command {
  /** `run`, or `daemon start`. */
  readonly name: string;
  /** As in the usage line. `[X]` is optional, and `X...` repeats. */
  readonly args: readonly string[];
  readonly summary: string;
  readonly flags?: Readonly<Record<string, Flag>>;
  readonly examples: readonly string[];
  run(invocation: Invocation): Promise<Result>;
}

export const GLOBAL_FLAGS: Readonly<Record<string, Flag>> = {
  cwd: { short: "C", value: "DIR", help: "Run as if started in DIR" },
  config: { value: "FILE", help: "Use this config in place of your own" },
  output: { value: "FORMAT", help: "text (default), json or jsonl" },
  help: { short: "h", help: "Show help" },
  version: { help: "Show the version" },
};

export function usageError(message: string): AgentctlError {
  return new AgentctlError("usage.invalid", message);
}
