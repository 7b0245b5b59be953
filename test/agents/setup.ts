import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { startFakeModel } from "../../fixtures/fake-model/server.js";
import { ROOT } from "../support/workspace.js";

export const PATIENCE = { timeout: 90_000, interval: 200 };
export const PROGRAMS = { claude: "claude-agent-acp", codex: "codex-acp" };

export const eventsOf = async (w, id) => (await w.json("logs", id)).data.events;

export const codexConfig = (url) => `
model_provider = "fake"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, apps = false }

[model_providers.fake]
name = "fake"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "FAKE_API_KEY"
`;

export function writeHome(w, name, content) {
  mkdirSync(dirname(join(w.folder, name)), { recursive: true });
  writeFileSync(join(w.folder, name), typeof content === "string" ? content : JSON.stringify(content));
}

/** Points the pinned agents at a fake model. agentctl itself has no config, as for a new user. */
export async function withRealAgents(w, scripts, { codexSettings = "" } = {}) {
  const model = await startFakeModel(scripts);
  onTestFinished(() => model.close());
  writeHome(w, "state/config.json", {});
  writeHome(w, ".codex/config.toml", codexSettings + codexConfig(model.url));
  mkdirSync(join(w.folder, "tmp"));
  // Whatever the settings below fail to turn off goes to a proxy that refuses it.
  const proxy = { HTTPS_PROXY: model.url, HTTP_PROXY: model.url, NO_PROXY: "127.0.0.1,localhost" };
  Object.assign(w.env, proxy, {
    PATH: `${join(ROOT, "fixtures/real-agents/node_modules/.bin")}:${w.env.PATH}`,
    TMPDIR: join(w.folder, "tmp"),
    NO_COLOR: "1",
    NO_BROWSER: "1",
    FAKE_API_KEY: "dummy",
    ANTHROPIC_API_KEY: "dummy",
    ANTHROPIC_BASE_URL: model.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_MAX_RETRIES: "0",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_ERROR_REPORTING: "1",
    DISABLE_TELEMETRY: "1",
  });
  return model;
}
