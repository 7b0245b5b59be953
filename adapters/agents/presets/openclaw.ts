import { isRecord } from "../../wire/message.ts";
import { homeBy } from "./needs.ts";
import type { Preset } from "./preset.ts";

/** Only a bridge: the work is done by the user's gateway, which is no process of ours. */
export const openclaw: Preset = {
  protocol: "acp",
  command: "openclaw",
  args: ["acp"],
  npmPackage: "openclaw",
  tested: "2026.9.6",
  asks: false,
  // No hosts: to reach the gateway is to leave the sandbox.
  sandbox: { homes: (place) => [{ path: homeBy(place, "OPENCLAW_STATE_DIR", ".openclaw") }] },
  quirks: {
    signIn: "run `openclaw onboard`",
    takesNoMcpServers: true,
    // It drops the gateway's error, so silence is the only sign.
    hiddenFailure: (result, lastChunk) =>
      lastChunk === "" && isRecord(result) && result.stopReason === "end_turn"
        ? "it gave no reply, as when its model fails. `openclaw logs` has the reason."
        : undefined,
  },
};
