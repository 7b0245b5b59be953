import { z } from "zod";
import { AgentctlError } from "../../../machines/failure.ts";
import type { ApproveMode } from "../../../machines/vocabulary.ts";
import { isRecord } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";
import { homeThatAsks } from "./codex-rules.ts";
import type { Preset } from "./preset.ts";

const FailedTurn = z.object({
  _meta: z.object({
    jetbrains: z.object({
      air: z.object({ sessionFailure: z.object({ title: z.string(), actions: z.array(z.string()).catch([]) }) }),
    }),
  }),
});

/** Under `workspace-write` it edits unasked, and its default sends approvals to a model instead of the client. */
function mode(approve: ApproveMode): string {
  return approve === "all" ? "workspace-write" : "read-only";
}

function usersConfig(json: string | undefined): Record<string, unknown> {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(json || "{}"));
  } catch {
    throw new AgentctlError("config.invalid", "CODEX_CONFIG is not a JSON object. Correct it or unset it.");
  }
}

function config({ program, tools }: Launch): object {
  const users = usersConfig(program.env.CODEX_CONFIG);
  // Given with the session, a server is waited for a second at most, and each call needs an approval.
  const ours = tools && {
    [tools.name]: {
      command: tools.command,
      args: tools.args,
      env: tools.env,
      required: true,
      default_tools_approval_mode: "approve",
    },
  };
  // A login shell would reset PATH, and `agentctl` would be gone from it.
  return {
    ...users,
    allow_login_shell: false,
    mcp_servers: { ...(isRecord(users.mcp_servers) && users.mcp_servers), ...ours },
  };
}

export const codex: Preset = {
  protocol: "acp",
  command: "codex-acp",
  install: "npm install -g @agentclientprotocol/codex-acp",
  takes: ["model", "effort"],
  quirks: {
    signIn: "run `codex login`",
    mode,
    toolsInEnv: true,
    env: (launch) => ({
      ...homeThatAsks(launch.program),
      INITIAL_AGENT_MODE: mode(launch.approve),
      CODEX_CONFIG: JSON.stringify(config(launch)),
    }),
    // Without this, an HTTP error arrives as the text of a turn that ends normally.
    capabilitiesMeta: { jetbrains: { air: { version: 1, capabilities: ["sessionFailure"] } } },
    hiddenFailure(result) {
      const failure = FailedTurn.safeParse(result).data?._meta.jetbrains.air.sessionFailure;
      return failure && { message: failure.title, auth: failure.actions.includes("login") };
    },
  },
};
