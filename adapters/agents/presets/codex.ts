import { z } from "zod";
import type { ApproveMode } from "../../../machines/domain/approval.ts";
import { isRecord } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";
import { homeThatAsks } from "./codex-rules.ts";
import { jsonVariable, type Preset } from "./preset.ts";

const FailedTurn = z.object({
  _meta: z.object({
    jetbrains: z.object({
      air: z.object({ sessionFailure: z.object({ title: z.string() }) }),
    }),
  }),
});

/** Under `workspace-write` it edits unasked, and its default sends approvals to a model instead of the client. */
function mode(approve: ApproveMode): string {
  return approve === "all" ? "workspace-write" : "read-only";
}

function config({ program, tools }: Launch): object {
  const users = jsonVariable(program.env, "CODEX_CONFIG");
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
  tested: "2.13.0",
  takes: ["model", "effort"],
  quirks: {
    signIn: "run `codex login`",
    mode,
    serversElsewhere: "ours",
    env: (launch) => ({
      ...homeThatAsks(launch.program),
      INITIAL_AGENT_MODE: mode(launch.approve),
      CODEX_CONFIG: JSON.stringify(config(launch)),
    }),
    // Without this, an HTTP error arrives as the text of a turn that ends normally.
    capabilitiesMeta: { jetbrains: { air: { version: 1, capabilities: ["sessionFailure"] } } },
    hiddenFailure: (result) => FailedTurn.safeParse(result).data?._meta.jetbrains.air.sessionFailure.title,
  },
};
