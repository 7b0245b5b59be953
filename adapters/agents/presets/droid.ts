import { join } from "node:path";
import { homeBy } from "./needs.ts";
import type { Preset } from "./preset.ts";

export const droid: Preset = {
  protocol: "acp",
  command: "droid",
  // Not `acp-daemon`, which is for many sessions in one process.
  args: ["exec", "--output-format", "acp"],
  npmPackage: "droid",
  tested: "0.215.0",
  // It asks for most things, but not for the commands on its allowlist, nor to start a subagent.
  asks: false,
  takes: ["model"],
  sandbox: {
    variables: () => ["FACTORY_*", "FACTORY_API_KEY"],
    homes: (place) => [
      {
        path: join(homeBy(place, "FACTORY_HOME_OVERRIDE", "."), ".factory"),
        keeps: ["sessions/"],
        scratch: ["{logs,cache,certs,temp,telemetry}", "{background-*,task-invocations}.json*"],
      },
    ],
    hosts: () => ["api.factory.ai:443", "api.eu.factory.ai:443", "api.workos.com:443"],
    startupHosts: ["telemetry.factory.ai:443", "downloads.factory.ai:443"],
    // Its telemetry would be a question in every turn.
    env: () => ({ OTEL_SDK_DISABLED: "true" }),
    projectSettings: [".factory"],
  },
  quirks: {
    startsFrom: [".factory"],
    signIn: "run `droid` and use /login, or set FACTORY_API_KEY",
    env: () => ({ FACTORY_DROID_AUTO_UPDATE_ENABLED: "false" }),
    // The title of an MCP tool's call is its name. That of a command begins with a backtick.
    completeCall: ({ title }) =>
      /^[\w-]+___[\w-]+$/.test(title ?? "") ? { name: `mcp__${title!.replace("___", "__")}` } : {},
    extraRights: () => ({
      rights: [],
      kinds: [],
      fields: ["summary", "riskLevel", "riskLevelReason", "old_str", "new_str"],
    }),
  },
};
