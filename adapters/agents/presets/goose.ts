import { join } from "node:path";
import { z } from "zod";
import type { ToolKind } from "../../../machines/domain/approval.ts";
import type { ToolCall } from "../acp/messages.ts";
import { homeBy, KEYS_OF_MODELS } from "./needs.ts";
import type { Preset } from "./preset.ts";

const Meta = z.object({ goose: z.object({ toolCall: z.object({ toolName: z.string(), extensionName: z.string() }) }) });

/** By extension and tool. */
const KINDS = new Map<string, ToolKind>([
  ["developer shell", "execute"],
  ["developer write", "edit"],
  ["developer edit", "edit"],
  ["developer tree", "read"],
  ["analyze analyze", "read"],
  ["todo todo__todo_write", "think"],
]);

/** It gives no call a kind, and calls each `other` when it asks. Only the call's announcement names the tool. */
function nameAndKind({ _meta }: ToolCall): Partial<ToolCall> {
  const tool = Meta.safeParse(_meta).data?.goose.toolCall;
  if (!tool) return {};
  const { toolName, extensionName } = tool;
  const kind = KINDS.get(`${extensionName} ${toolName}`);
  return {
    name: !kind && toolName.startsWith(`${extensionName}__`) ? `mcp__${toolName}` : toolName,
    ...(kind && { kind }),
  };
}

/** A failure is one last chunk in a turn that ends normally. */
const FAILURE =
  /^(?:Ran into this error(?: trying to compact)?: (.+?)\s+Please (?:retry|try again)\b.*|(.+?)\s+Please resend your message to (?:try again|continue)\.)$/s;

export const goose: Preset = {
  protocol: "acp",
  command: "goose",
  args: ["acp"],
  npmPackage: "@aaif/goose-acp",
  tested: "1.50.0",
  takes: ["model"],
  sandbox: {
    variables: () => ["GOOSE_*", ...KEYS_OF_MODELS],
    homes: (place) => [
      { path: join(homeBy(place, "XDG_CONFIG_HOME", ".config"), "goose") },
      { path: join(homeBy(place, "XDG_DATA_HOME", ".local/share"), "goose"), keeps: ["sessions/"] },
      { path: join(homeBy(place, "XDG_STATE_HOME", ".local/state"), "goose"), scratch: ["logs"] },
    ],
    // It serves any vendor's model. Those that a variable does not name are asked for.
    hosts: ({ env }) => [env.OPENAI_HOST, env.ANTHROPIC_HOST],
  },
  quirks: {
    startsFrom: [".agents/plugins"],
    signIn: "run `goose configure`",
    // Its default never asks. Older versions have no session modes, and all read this.
    env: () => ({ GOOSE_MODE: "approve" }),
    unaskingSubagentTools: ["delegate", "mcp__summon__delegate", "subagent"],
    completeCall: nameAndKind,
    extraRights: () => ({ rights: [], kinds: [], fields: ["before", "after"] }),
    causeOf: (data) =>
      typeof data === "string" && data.startsWith("Failed to resolve provider") ? "signIn" : undefined,
    hiddenFailure: (_, lastChunk) => FAILURE.exec(lastChunk)?.slice(1).join(""),
  },
};
