import type { Grant } from "../../adapters/journal/tokens.ts";
import type { ProcessView } from "../../adapters/process/table.ts";
import type { Environment } from "../../adapters/process/which.ts";
import type { ApproveMode } from "../../machines/domain/approval.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";

/** What a caller says of itself. */
export interface Credentials {
  readonly env: Environment;
  /** From `--config`. */
  readonly configFile?: string;
  readonly token?: string;
  /** A named token, sent to the HTTP API. */
  readonly bearer?: string;
  /** A worker's, for the jobs of its pool. */
  readonly grant?: Grant;
  readonly pid?: number;
  /** Not the caller's word: the listener's own reading, in which `pid` is looked up. */
  readonly processes?: ProcessView;
  /** The caller is a command. If a model ran that, the answers go to the model as the result of a tool call. */
  readonly command?: boolean;
  /** The caller's stdin is a terminal. */
  readonly terminal?: boolean;
  /** The caller is `agentctl mcp`, whose requests are a model's. `approve` is the most that they get. */
  readonly mcp?: { readonly approve?: ApproveMode };
}

export function notFromInside(action: string): AgentctlError {
  return new AgentctlError(
    "access.denied",
    `An agent inside a tree cannot ${action}. That is up to whoever started the tree.`,
  );
}
