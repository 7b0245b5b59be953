import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { z } from "zod";
import { isRecord } from "../../wire/message.ts";
import type { ToolCall } from "../acp/messages.ts";
import { homeBy, type Place } from "./needs.ts";
import type { EndedTurn, Preset } from "./preset.ts";
import { findLog, jsonIn, lastRecord } from "./session-log.ts";

const homeOf = (place: Place): string => homeBy(place, "KIMI_CODE_HOME", ".kimi-code");

const TurnEnd = z.object({
  type: z.literal("turn.ended"),
  time: z.number(),
  reason: z.string(),
  error: z.object({ message: z.string() }).optional(),
});
/** It writes a turn's end just after it has answered. A slash command writes none. */
const LOG_WAIT = { tries: 40, milliseconds: 25 };

/** It ends a failed turn like any other. The session's file has the error. */
async function loggedFailure({ launch, sessionId, startedAt }: EndedTurn): Promise<string | undefined> {
  const file = findLog(join(homeOf(launch.program), "sessions"), sessionId, `*/${sessionId}/agents/main/wire.jsonl`);
  if (file === undefined) return undefined;
  for (let tries = 0; tries < LOG_WAIT.tries; tries++) {
    const end = lastRecord(file, TurnEnd);
    if (end && end.time >= startedAt)
      return end.reason === "failed" ? (end.error?.message ?? "it gave no reason") : undefined;
    await setTimeout(LOG_WAIT.milliseconds);
  }
  return undefined;
}

const OnlyText = z.tuple([z.object({ content: z.object({ text: z.string() }) })]);

/** Until a call is allowed, its title is the tool's name, and its input comes only as text. */
function nameAndInput({ title, status, content, rawInput }: ToolCall): Partial<ToolCall> {
  const isOpen = status === "pending" || status === "in_progress";
  const input = isOpen && rawInput === undefined && jsonIn(OnlyText.safeParse(content).data?.[0].content.text ?? "");
  return { ...(/^mcp__[\w-]+$/.test(title ?? "") && { name: title }), ...(isRecord(input) && { rawInput: input }) };
}

export const kimi: Preset = {
  protocol: "acp",
  command: "kimi",
  args: ["acp"],
  npmPackage: "@moonshot-ai/kimi-code",
  tested: "2.1.0",
  // It asks for commands, but not to fetch, nor to edit in a git repository.
  asks: false,
  takes: ["model"],
  sandbox: {
    variables: () => ["KIMI_*", "KIMI_API_KEY", "KIMI_MODEL_API_KEY", "MOONSHOT_API_KEY"],
    homes: (place) => [
      {
        path: homeOf(place),
        keeps: ["sessions/", "credentials/"],
        scratch: ["{cache,logs,file-history,oauth}", "session_index.jsonl", "workspaces.json"],
      },
      // That of its predecessor in Python, which has the same command.
      { path: homeBy(place, "KIMI_SHARE_DIR", ".kimi") },
    ],
    hosts: ({ env }) => [
      env.KIMI_MODEL_BASE_URL,
      ...["kimi.com", "kimi.ai"].flatMap((domain) => [`api.${domain}:443`, `auth.${domain}:443`]),
      "api.moonshot.ai:443",
      "api.moonshot.cn:443",
    ],
    projectSettings: [".kimi-code"],
  },
  quirks: {
    startsFrom: [".kimi-code", ".mcp.json"],
    signIn: "run `kimi login`",
    // Versions 0.37 and 0.38 have no other way to run a command.
    clientTools: ["terminal"],
    completeCall: nameAndInput,
    extraRights: () => ({ rights: [], kinds: [], fields: ["mode"] }),
    hiddenFailure: (_, __, turn) => loggedFailure(turn),
  },
};
