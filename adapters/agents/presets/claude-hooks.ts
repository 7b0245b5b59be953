// When Claude's `ask` rules do not bring a call to us, a hook of ours has to, which runs before Claude decides anything.
import { existsSync, globSync } from "node:fs";
import { join } from "node:path";
import { foldersUpFrom } from "../../files/folders-up.ts";
import { readText } from "../../files/jsonc.ts";
import type { Launch, Rights } from "../adapter.ts";
import { MANAGED_FOLDER } from "./claude-rules.ts";
import { homeBy } from "./needs.ts";

const PLACES_OF_HOOKS = [
  "{settings,settings.local,remote-settings,managed-settings}.json",
  "managed-settings.d/*.json",
  "skills/*/SKILL.md",
  "{agents,commands}/{,*/}*.md",
  "{skills/*,plugins/cache/*/*/*}/{hooks/*.json,.claude-plugin/plugin.json,skills/*/SKILL.md,commands/*.md}",
];

/** Such a hook races the client for the answer. The setting drops our rules. */
const GETS_AROUND_RULES = /PermissionRequest|"allowManagedPermissionRulesOnly"\s*:\s*true/;

const INLINE_COMMAND = /(^|\s)(!`|```!)/;

/** Claude puts a skill's inline command to no hook and no client, so it can be let through only where all is allowed. */
export const allowsEverything = ({ approve, hasDenyRules, rules }: Rights): boolean =>
  approve === "all" && !hasDenyRules && rules.length === 0;

function mayHave(pattern: RegExp, file: string): boolean {
  try {
    return pattern.test(readText(file));
  } catch {
    return true;
  }
}

/** Our hook costs a process for each call, so it is there only where it is needed. */
export function needsHookOfOurs(
  { program, project }: Pick<Launch, "program" | "project">,
  forInlineCommands = false,
): boolean {
  const pattern = forInlineCommands
    ? new RegExp(`${GETS_AROUND_RULES.source}|${INLINE_COMMAND.source}`)
    : GETS_AROUND_RULES;
  const ofProject = [program.cwd, project].flatMap(foldersUpFrom).map((folder) => join(folder, ".claude"));
  return [...new Set([MANAGED_FOLDER, homeBy(program, "CLAUDE_CONFIG_DIR", ".claude"), ...ofProject])]
    .filter((folder) => existsSync(folder))
    .some((cwd) => globSync(PLACES_OF_HOOKS, { cwd }).some((name) => mayHave(pattern, join(cwd, name))));
}

/** In seconds. Claude goes on with a call whose hook has timed out, so this is near the most that a timer takes. */
const HOOK_TIMEOUT = 20 * 24 * 3600;

/** Only the exit code 2 stops a call, so any failure of the command becomes that. */
export const hookBefore = (tools: readonly string[], command: string): object => ({
  PreToolUse: [
    {
      matcher: `^(${tools.join("|")})$`,
      hooks: [{ type: "command", command: `${command} || exit 2`, timeout: HOOK_TIMEOUT }],
    },
  ],
});
