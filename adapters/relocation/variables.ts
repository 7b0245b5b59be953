import { existsSync, statSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import { type Environment, pathVariable } from "../process/which.ts";
import type { Move } from "./move.ts";
import { isOnlyInOrigin, leadText, type Mention } from "./paths-in-text.ts";

const AGENTS = "CLAUDE|CODEX|COPILOT|CURSOR|DEVIN|GEMINI|GOOSE|GROK|JUNIE|KIMI|KIRO|OPENCODE|QWEN";
/** These say where the user's and the agents' own settings are, even if that is in the checkout. */
const NEVER_MOVED = new RegExp(
  `^(HOME|USERPROFILE|(AGENTCTL|XDG)_.*|(${AGENTS})_(\\w*_)?(HOME|CONFIG\\w*|SETTINGS\\w*|PATH_ROOT))$`,
  "i",
);
/** An ignored folder by one of these names is a tool or its settings. Any other is the project's data or output. */
const TOOLING = /_HOME$|^(GO|\w+ENV_|DOTNET_|SDK)ROOT$|^(CONDA|NVM|ASDF|MISE)_|CERT|CONFIG|CACHE|^(TMPDIR|TEMP|TMP)$/i;

/** `isOwn` tells, of a path from the top, whether the new checkout is to have its own, though it may not have it yet. */
export function leadVariables(move: Move, env: Environment, isOwn: (path: string) => boolean): Environment {
  const stays = (name: string, mention: Mention): boolean =>
    isOnlyInOrigin(mention) &&
    !isOwn(relative(move.to, mention.twin)) &&
    (TOOLING.test(name) || !statSync(mention.path, { throwIfNoEntry: false })?.isDirectory());
  /** Tools that only the user's checkout has are still found. Its venv is not, or `pip` would change that. */
  function leadFolderOfPrograms(folder: string): string[] {
    const led = leadText(move, folder);
    if (led === folder) return [folder];
    const isVenv = existsSync(join(folder, "../pyvenv.cfg"));
    return existsSync(led) || isVenv || isOwn(relative(move.to, led)) ? [led] : [led, folder];
  }
  const entries = Object.entries(env).map(([name, value]) => {
    if (value === undefined || NEVER_MOVED.test(name)) return [name, value];
    if (name === pathVariable(env)) return [name, value.split(delimiter).flatMap(leadFolderOfPrograms).join(delimiter)];
    return [name, leadText(move, value, (mention) => (stays(name, mention) ? undefined : mention.start))];
  });
  return Object.fromEntries(entries) as Environment;
}
