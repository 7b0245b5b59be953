import { isRecord } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";
import { jsonVariable, type Preset, WHOLE_JOB } from "./preset.ts";

/** An agent of our own, because its rules come after all of the user's, and the last rule that matches wins. */
const AGENT = "agentctl";
const UNASKED = ["read", "glob", "grep", "list", "todowrite", "skill"];

function config({ program, tools }: Launch): object {
  const users = jsonVariable(program.env, "OPENCODE_CONFIG_CONTENT");
  const allowed = [...UNASKED, ...(tools?.toolNames.map((tool) => `${tools.name}_${tool}`) ?? [])];
  // A request from one of its own subagents never reaches the client, and the turn hangs.
  const permission = { "*": "ask", ...Object.fromEntries(allowed.map((tool) => [tool, "allow"])), task: "deny" };
  return {
    ...users,
    default_agent: AGENT,
    agent: { ...(isRecord(users.agent) && users.agent), [AGENT]: { mode: "primary", permission } },
    experimental: { ...(isRecord(users.experimental) && users.experimental), continue_loop_on_deny: true },
  };
}

export const opencode: Preset = {
  protocol: "acp",
  command: "opencode",
  args: ["acp"],
  npmPackage: "opencode-ai",
  tested: "1.19.5",
  takes: ["model"],
  quirks: {
    signIn: "run `opencode auth login`",
    env: (launch) => ({ OPENCODE_CONFIG_CONTENT: JSON.stringify(config(launch)) }),
    mode: () => AGENT,
    // Each report of progress gives a call another minute.
    toolWait: WHOLE_JOB,
  },
};
