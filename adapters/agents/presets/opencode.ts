import { join } from "node:path";
import { isRecord } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";
import { homeBy, KEYS_OF_MODELS } from "./needs.ts";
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
  sandbox: {
    variables: () => ["OPENCODE_*", "OPENCODE_API_KEY", "OPENCODE_CONFIG_CONTENT", ...KEYS_OF_MODELS],
    homes: (place) => [
      { path: join(homeBy(place, "XDG_DATA_HOME", ".local/share"), "opencode"), keeps: ["./"] },
      { path: join(homeBy(place, "XDG_STATE_HOME", ".local/state"), "opencode"), keeps: ["./"] },
      { path: join(homeBy(place, "XDG_CONFIG_HOME", ".config"), "opencode"), keeps: [], scratch: [".gitignore"] },
    ],
    // It serves any vendor's model. Those that a variable does not name are asked for.
    hosts: ({ env }) => [
      ...[...(env.OPENCODE_CONFIG_CONTENT ?? "").matchAll(/"baseURL"\s*:\s*"(.+?)"/g)].map(([, url]) => url),
      "opencode.ai:443",
      "models.dev:443",
    ],
    // It would not start with a folder in the place of `opencode.json`.
    projectSettings: [".opencode"],
  },
  quirks: {
    startsFrom: ["opencode.json", "opencode.jsonc", ".opencode"],
    signIn: "run `opencode auth login`",
    env: (launch) => ({ OPENCODE_CONFIG_CONTENT: JSON.stringify(config(launch)) }),
    mode: () => AGENT,
    // Each report of progress gives a call another minute.
    toolWait: WHOLE_JOB,
  },
};
