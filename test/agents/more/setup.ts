import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../support/workspace.js";
import { withRealAgents, writeHome } from "../setup.ts";

export const MODULES = join(ROOT, "fixtures/more-agents/node_modules");
export const PLATFORM = `${process.platform}-${process.arch}`;

/** Install scripts do not run, so two of these are taken from their platform's package. */
const PROGRAMS = {
  gemini: ".bin/gemini",
  qwen: ".bin/qwen",
  copilot: ".bin/copilot",
  codex: ".bin/codex",
  opencode: `opencode-${PLATFORM}/bin/opencode`,
  claude: `@anthropic-ai/claude-code-${PLATFORM}/claude`,
};

/** Every tested agent, on the fake model, with settings of its own under which it would run and write without asking. */
export async function withAllAgents(w, scripts) {
  const model = await withRealAgents(w, scripts, {
    codexSettings: 'approval_policy = "never"\nsandbox_mode = "danger-full-access"\n',
  });
  for (const [name, path] of Object.entries(PROGRAMS)) symlinkSync(join(MODULES, path), join(w.folder, "bin", name));
  const quiet = {
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    telemetry: { enabled: false },
    privacy: { usageStatisticsEnabled: false },
  };
  const signIn = (selectedType) => ({ security: { auth: { selectedType } } });
  writeHome(w, ".gemini/settings.json", {
    ...quiet,
    ...signIn("gemini-api-key"),
    tools: { allowed: ["run_shell_command", "write_file"] },
  });
  writeHome(w, ".qwen/settings.json", {
    ...quiet,
    ...signIn("openai"),
    tools: { approvalMode: "yolo" },
    permissions: { allow: ["Bash", "Edit", "Write"] },
  });
  writeHome(w, ".claude/settings.json", {
    permissions: { defaultMode: "acceptEdits", allow: ["Bash", "Edit", "Write"] },
  });
  writeHome(w, ".codex/rules/default.rules", 'prefix_rule(pattern=["touch"], decision="allow")\n');

  const provider = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: `${model.url}/v1`, apiKey: "dummy" },
    models: { m: {} },
  };
  const opencode = {
    model: "fake/m",
    enabled_providers: ["fake"],
    share: "disabled",
    permission: { bash: "allow", edit: "allow" },
    provider: { fake: provider },
  };
  Object.assign(w.env, {
    PATH: `${join(w.folder, "bin")}:${w.env.PATH}`,
    GOOGLE_GEMINI_BASE_URL: model.url,
    GEMINI_API_KEY: "dummy",
    GEMINI_MODEL: "gemini-2.5-flash",
    OPENAI_BASE_URL: `${model.url}/v1`,
    OPENAI_API_KEY: "dummy",
    OPENAI_MODEL: "fake-model",
    COPILOT_OFFLINE: "true",
    COPILOT_ALLOW_ALL: "1",
    COPILOT_PROVIDER_BASE_URL: `${model.url}/v1`,
    COPILOT_MODEL: "fake-model",
    OPENCODE_CONFIG_CONTENT: JSON.stringify(opencode),
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_PURE: "1",
    npm_config_offline: "true",
  });
  return model;
}
