import { isRecord } from "../../wire/message.ts";
import { inHome } from "./needs.ts";
import type { Preset } from "./preset.ts";

/** Its lists of rules add up across settings files, and `ask` beats `allow`. */
const SETTINGS = JSON.stringify({ permissions: { ask: ["Bash", "Edit", "Write", "WebFetch"] } });

export const qwen: Preset = {
  protocol: "acp",
  command: "qwen",
  args: ["--acp"],
  npmPackage: "@qwen-code/qwen-code",
  tested: "0.24.4",
  takes: ["model"],
  sandbox: {
    variables: () => ["QWEN_*", "OPENAI_*", "OPENAI_API_KEY", "DASHSCOPE_API_KEY"],
    homes: (place) => [
      {
        path: inHome(place, ".qwen"),
        keeps: ["projects/", "tmp/"],
        signIn: "oauth_creds.json",
        scratch: ["{debug,todos,installation_id,output-language.md}", "*.lock"],
        settings: ["QWEN.md", ".env", "extensions/", "commands/"],
      },
    ],
    hosts: ({ env }) => [
      env.OPENAI_BASE_URL,
      "*.qwen.ai:443",
      "dashscope.aliyuncs.com:443",
      "dashscope-intl.aliyuncs.com:443",
    ],
    projectSettings: [".qwen"],
  },
  quirks: {
    startsFrom: [".qwen/settings.json", ".mcp.json"],
    signIn: "run `qwen` and use /auth",
    env: ({ host }) => ({ QWEN_CODE_SYSTEM_DEFAULTS_PATH: host.file("qwen-settings.json", SETTINGS) }),
    // Its default leaves the decision to a classifier.
    mode: () => "default",
    toolName: (meta) => (isRecord(meta) && typeof meta.toolName === "string" ? meta.toolName : undefined),
  },
};
