import { join } from "node:path";
import { z } from "zod";
import type { AgentRule } from "../../../machines/domain/approval.ts";
import { readJsonc } from "../../files/jsonc.ts";
import { homeBy } from "./needs.ts";
import { reading, type RuleSource, type RuleSources, type Scope, writing } from "./own-rules.ts";

export const MANAGED_FOLDER =
  process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";

const list = z.array(z.string()).default([]);
const Settings = z.object({ permissions: z.object({ deny: list, ask: list }).optional() }).optional();

const withWildcards = (text: string, any = "[^]*"): string =>
  text
    .split("*")
    .map((part) => RegExp.escape(part))
    .join(any);

/** `git push:*` and `git push *` both stand for that command with any arguments or none. */
function commandScope(pattern: string): Scope {
  const lead = pattern.replace(/[: ]\*$/, "");
  return { kind: "execute", regex: `^${withWildcards(lead)}${lead === pattern ? "$" : "( |$)"}` };
}

/** One slash stands for the folder that the settings are for, and two for the root. */
function globsOf(pattern: string, folder: string): string[] {
  if (pattern.startsWith("//")) return [pattern.slice(1)];
  return pattern.startsWith("/") ? [join(folder, pattern), `.${pattern}`] : [pattern];
}

function scopesOf(rule: string, folder: string): Scope[] | undefined {
  const [, tool = "", given] = /^([^(]+)(?:\(([^]*)\))?$/.exec(rule.trim()) ?? [];
  const pattern = given === "*" || given === "" ? undefined : given;
  const globs = pattern === undefined ? [undefined] : globsOf(pattern, folder);
  if (tool === "Bash") return [pattern === undefined ? { kind: "execute" } : commandScope(pattern)];
  if (pattern?.startsWith("!")) return undefined;
  if (tool === "Read") return globs.flatMap(reading);
  if (tool === "Edit" || tool === "Write") return globs.flatMap(writing);
  if (tool === "WebFetch") {
    const host = pattern === undefined ? "[^/]*" : withWildcards(pattern.replace(/^domain:/, ""), "[^/]*");
    return [{ kind: "fetch", regex: `^\\w+://([^/]*@)?${host}\\.?(:\\d+)?([/?#]|$)` }];
  }
  return pattern === undefined ? [{ kind: "other", regex: `^${withWildcards(tool)}(__|$)` }] : undefined;
}

const source = (file: string, folder: string): RuleSource => ({
  file,
  read(text) {
    const { permissions } = Settings.parse(readJsonc(file, text).value) ?? {};
    return (["deny", "ask"] as const).flatMap(
      (action) => permissions?.[action].map((name) => ({ name, action, scopes: scopesOf(name, folder) })) ?? [],
    );
  },
});

export const claudeRules: RuleSources = (place, folders) => {
  const home = homeBy(place, "CLAUDE_CONFIG_DIR", ".claude");
  return [
    source(join(MANAGED_FOLDER, "managed-settings.json"), place.cwd),
    source(join(home, "settings.json"), home),
    ...folders.flatMap((folder) =>
      ["settings.json", "settings.local.json"].map((name) => source(join(folder, ".claude", name), folder)),
    ),
  ];
};

/** Claude asks about no read, and may not see the file that a rule is from, so it is given those rules in its own words. */
export function readRulesForClaude(rules: readonly AgentRule[], action: AgentRule["action"]): string[] {
  return rules
    .filter((rule) => rule.action === action && rule.kind === "read")
    .map(({ match }) => (match === undefined ? "Read" : `Read(${match.replace(/^\//, "//")})`));
}
