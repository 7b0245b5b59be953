import { isRecord } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";
import { homeBy } from "./needs.ts";
import type { Preset } from "./preset.ts";

/** A new process does not find a session by its id, but by the key that the gateway has for it. */
function gatewayKey({ session, program }: Launch): object {
  const isChosenByUser = program.args.some((arg) => /^--session(-label)?(=|$)/.test(arg));
  if (isChosenByUser || !isRecord(session) || typeof session.id !== "string") return {};
  return { sessionKey: `acp-bridge:${session.id}`, requireExisting: true };
}

const INTERRUPTION = "[OpenClaw interruption] ";

/** A failed turn ends normally. Some versions give the gateway's error as a last chunk. In the others, silence is the only sign. */
function failureIn(result: unknown, lastChunk: string): string | undefined {
  if (!isRecord(result) || result.stopReason !== "end_turn") return undefined;
  if (lastChunk.startsWith(INTERRUPTION)) return lastChunk.slice(INTERRUPTION.length);
  return lastChunk === "" ? "it gave no reply, as when its model fails. `openclaw logs` has the reason." : undefined;
}

/** Only a bridge: the work is done by the user's gateway, which is no process of ours. */
export const openclaw: Preset = {
  protocol: "acp",
  command: "openclaw",
  args: ["acp"],
  npmPackage: "openclaw",
  tested: "2026.9.6",
  asks: false,
  // No hosts: to reach the gateway is to leave the sandbox.
  sandbox: {
    variables: () => ["OPENCLAW_*", "OPENCLAW_GATEWAY_TOKEN"],
    homes: (place) => [{ path: homeBy(place, "OPENCLAW_STATE_DIR", ".openclaw") }],
  },
  quirks: {
    signIn: "run `openclaw onboard`",
    takesNoMcpServers: true,
    sessionMeta: gatewayKey,
    hiddenFailure: failureIn,
  },
};
