import { join } from "node:path";
import { z } from "zod";
import { homeBy, inHome, type Place, KEYS_OF_MODELS } from "./needs.ts";
import type { EndedTurn, Preset } from "./preset.ts";
import { findLog, lastRecord } from "./session-log.ts";

const homeOf = (place: Place): string => homeBy(place, "PI_CODING_AGENT_DIR", ".pi/agent");

const Answer = z.object({
  message: z.object({
    role: z.literal("assistant"),
    timestamp: z.number(),
    stopReason: z.string(),
    errorMessage: z.string().optional(),
  }),
});

/** The adapter passes no error on. The session's file has it. */
function loggedFailure({ launch, sessionId, startedAt }: EndedTurn): string | undefined {
  const file = findLog(join(homeOf(launch.program), "sessions"), sessionId, `*/*_${sessionId}.jsonl`);
  const answer = file === undefined ? undefined : lastRecord(file, Answer)?.message;
  if (answer?.stopReason !== "error" || answer.timestamp < startedAt) return undefined;
  return answer.errorMessage ?? "it gave no reason";
}

export const pi: Preset = {
  protocol: "acp",
  command: "pi-acp",
  npmPackage: "pi-acp",
  npmPeer: "@earendil-works/pi-coding-agent",
  tested: "0.0.34",
  asks: false,
  takes: ["model"],
  sandbox: {
    variables: () => ["PI_*", ...KEYS_OF_MODELS],
    homes: (place) => [
      { path: inHome(place, ".pi") },
      { path: inHome(place, ".pi/pi-acp"), keeps: ["./"] },
      { path: homeOf(place), keeps: ["sessions/"], signIn: "auth.json", scratch: ["models-store.json", "*.lock"] },
    ],
    projectSettings: [".pi"],
  },
  quirks: {
    startsFrom: [".pi/extensions", ".pi/settings.json", ".pi/mcp.json"],
    signIn: "run `pi` and use /login",
    // It accepts them, and starts none.
    takesNoMcpServers: true,
    notAMessage:
      /^(pi v\d\S*\n---\n|New version available: v\d|Retrying( \(attempt \d+\/\d+, waiting \d+s\))?\.\.\.$|Retry finished, resuming\.$)/,
    hiddenFailure: (_, __, turn) => loggedFailure(turn),
  },
};
