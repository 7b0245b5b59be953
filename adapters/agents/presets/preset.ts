import type { ApproveMode } from "../../../machines/vocabulary.ts";
import type { Environment } from "../../process/which.ts";
import type { Launch } from "../adapter.ts";

/** All that sets one vendor's agent apart from the protocol's text. */
export interface Quirks {
  /** How to sign in, as the end of a sentence. */
  readonly signIn?: string;
  /** Variables that win over the user's. */
  readonly env?: (launch: Launch) => Environment;
  /** The agent gets our MCP server through `env`, and must not get it again with its session. */
  readonly toolsInEnv?: boolean;
  readonly capabilitiesMeta?: object;
  readonly sessionMeta?: (launch: Launch) => object;
  /** The session mode in which the agent really asks. */
  readonly mode?: (approve: ApproveMode) => string;
  /** The error in a turn that the agent reports as a success. */
  readonly hiddenFailure?: (result: unknown) => { readonly message: string; readonly auth: boolean } | undefined;
}

export interface Preset {
  readonly protocol: "acp";
  readonly command: string;
  readonly args?: readonly string[];
  /** The command that installs it. */
  readonly install?: string;
  readonly takes?: readonly ("model" | "effort")[];
  readonly quirks?: Quirks;
}
