import { z } from "zod";
import type { Environment } from "../../process/which.ts";
import type { Host } from "../adapter.ts";
import { trustsFolder } from "./folder-trust.ts";
import { geminiHomeOf, geminiRules } from "./gemini-rules.ts";
import { inHome } from "./needs.ts";
import type { Preset } from "./preset.ts";

/** The admin tier outranks the user's own allow rules. */
const POLICY = `[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "web_fetch"]
decision = "ask_user"
priority = 1
`;

export function policyArgs(host: Pick<Host, "file">): string[] {
  return ["--admin-policy", host.file("gemini-policy.toml", POLICY)];
}

/** Left alone it trusts no new folder, where it silently drops every MCP server, ours too. */
export const trustVariable = (launch: Parameters<typeof trustsFolder>[0]): Environment => ({
  GEMINI_CLI_TRUST_WORKSPACE: String(trustsFolder(launch)),
});

const McpCall = z.object({
  "gemini-cli": z.object({ mcp: z.object({ server_name: z.string(), tool_name: z.string() }) }),
});

export const gemini: Preset = {
  protocol: "acp",
  command: "gemini",
  args: ["--acp"],
  npmPackage: "@google/gemini-cli",
  tested: "0.72.0",
  takes: ["model"],
  sandbox: {
    variables: () => [
      "GEMINI_*",
      "GEMINI_API_KEY",
      "GOOGLE_API_KEY",
      "GOOGLE_GEMINI_BASE_URL",
      "GOOGLE_GENAI_*",
      "GOOGLE_CLOUD_*",
    ],
    homes: (place) => [
      {
        path: geminiHomeOf(place),
        keeps: ["tmp/", "history/"],
        signIn: "oauth_creds.json",
        scratch: ["{projects.json,state.json,installation_id,google_accounts.json}", "*.lock"],
        // It runs the ripgrep that it finds in tmp/bin.
        settings: ["settings.json", "GEMINI.md", ".env", "policies/", "extensions/", "commands/", "tmp/bin/"],
      },
    ],
    reads: (place) => [inHome(place, ".agents/skills")],
    hosts: ({ env }) => [
      env.GOOGLE_GEMINI_BASE_URL,
      ...["generativelanguage", "cloudcode-pa", "oauth2", "www"].map((name) => `${name}.googleapis.com:443`),
    ],
  },
  quirks: {
    signIn: "run `gemini` and choose a method, or set GEMINI_API_KEY",
    args: ({ host }) => policyArgs(host),
    ruleSources: geminiRules,
    // A relaunch costs 170 MB and outlives SIGKILL.
    env: (launch) => ({ ...trustVariable(launch), GEMINI_CLI_NO_RELAUNCH: "true" }),
    mode: () => "default",
    // It gives up on a call after ten minutes.
    toolWait: 570,
    notAMessage: /^\[MODE_UPDATE\] \w+$/,
    toolName(meta) {
      const mcp = McpCall.safeParse(meta).data?.["gemini-cli"].mcp;
      return mcp && `mcp__${mcp.server_name}__${mcp.tool_name}`;
    },
  },
};
