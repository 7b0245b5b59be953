import { existsSync } from "node:fs";
import { join } from "node:path";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { readBoundedFile } from "../../files/read-file.ts";
import { askingHomeOf, codexHomeOf, ruleFilesFor } from "./codex-rules.ts";
import { inHome, type Place, type SandboxNeeds } from "./needs.ts";

/** SQLite needs a folder to write in. Codex fills its databases from the sessions, so the sandboxes can have their own. */
const DATABASES = "agentctl-sandbox";

const CODEX_SCRATCH = [
  "{.tmp,tmp,log,cache,shell_snapshots,thread-writer-locks,installation_id,history.jsonl,models_cache.json,version.json}",
  "*.sqlite*",
];

export function codexSettingsOf(place: Place): string {
  const file = join(codexHomeOf(place), "config.toml");
  return existsSync(file) ? readBoundedFile(file).toString() : "";
}

export const codexNeeds: SandboxNeeds = {
  homes: (place) => [
    {
      path: codexHomeOf(place),
      keeps: ["sessions/", `${DATABASES}/`],
      signIn: "auth.json",
      scratch: CODEX_SCRATCH,
      settings: ["config.toml", "AGENTS.md", "hooks.json", "rules/", "prompts/"],
    },
  ],
  reads: (place) => [inHome(place, ".agents/skills"), join(codexHomeOf(place), "skills")],
  variables(place) {
    const settings = `${codexSettingsOf(place)}\n${place.env.CODEX_CONFIG ?? ""}`;
    const named = settings.matchAll(/^[^#\n]*?(?:env_key|bearer_token_env_var)"?\s*[=:]\s*["'](\w+)["']/gm);
    return [
      "CODEX_*",
      "CODEX_API_KEY",
      "CODEX_CONFIG",
      "OPENAI_*",
      "OPENAI_API_KEY",
      ...[...named].map(([, name]) => name!),
    ];
  },
  hosts(place) {
    const settings = `${codexSettingsOf(place)}\n${place.env.CODEX_CONFIG ?? ""}`;
    const configured = [...settings.matchAll(/^[^#\n]*?base_url"?\s*[=:]\s*["'](.+?)["']/gm)].map(([, url]) => url);
    return [...configured, place.env.OPENAI_BASE_URL, "api.openai.com:443", "chatgpt.com:443", "auth.openai.com:443"];
  },
  // It updates its list of plugins.
  startupHosts: ["github.com:443", "api.github.com:443"],
  env: (place) => ({ CODEX_SQLITE_HOME: join(codexHomeOf(place), DATABASES) }),
};

export const askingCodexNeeds: SandboxNeeds = {
  ...codexNeeds,
  madeHomes(place, mayRead) {
    const hidden = ruleFilesFor(place).find((file) => !mayRead(file));
    if (hidden !== undefined)
      throw new AgentctlError(
        "access.denied",
        `${hidden} is a rule of Codex that the sandbox hides. Remove it, or the link to it.`,
      );
    const asking = askingHomeOf(place);
    return asking ? [{ path: asking.home, scratch: CODEX_SCRATCH }] : [];
  },
};
