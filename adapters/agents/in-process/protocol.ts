import { acp } from "../acp/protocol.ts";
import type { LocalProtocol } from "../protocol.ts";
import { InProcessChild } from "./child.ts";
import type { OwnAdapter } from "./contract.ts";

/** An embedder's or a plugin's agent, which is code. No config can name this protocol, so each such entry brings its own. */
export const inProcess = (adapter: OwnAdapter): LocalProtocol => ({
  ...acp,
  start: (launch) => new InProcessChild(launch, adapter),
});
