import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Environment } from "../../process/which.ts";
import type { Launch } from "../adapter.ts";

/** Starlark that declares each rule again, with `prompt` in place of `allow`. */
const PRELUDE = `def asking_rule(pattern, decision = "allow", **rest):
    prefix_rule(pattern = pattern, decision = "prompt" if decision == "allow" else decision, **rest)
`;

function ruleFiles(configFolder: string): string[] {
  const folder = join(configFolder, "rules");
  if (!existsSync(folder)) return [];
  return readdirSync(folder).flatMap((name) => (name.endsWith(".rules") ? join(folder, name) : []));
}

function projectFolders(cwd: string): string[] {
  return [join(cwd, ".codex"), ...(dirname(cwd) === cwd ? [] : projectFolders(dirname(cwd)))];
}

/**
 * A command that one of Codex's own rules allows runs unasked and outside its sandbox, even when it is read-only,
 * and no setting turns the rules off. But the strictest rule that matches wins. So where there are rules, Codex gets
 * a home of links to the real one, in which every rule has a twin that asks. The user's files stay as they are.
 */
export function homeThatAsks({ program: { cwd, env }, host }: Launch): Environment {
  const real = resolve(cwd, env.CODEX_HOME || join(env.HOME || homedir(), ".codex"));
  const files = [...new Set([real, "/etc/codex", ...projectFolders(cwd)])].flatMap(ruleFiles);
  if (files.length === 0) return {};

  const home = host.scratch();
  // Whatever Codex creates at the top of its home would vanish with ours, and it needs this to resume.
  mkdirSync(join(real, "sessions"), { recursive: true });
  for (const name of readdirSync(real)) if (name !== "rules") symlinkSync(join(real, name), join(home, name));
  mkdirSync(join(home, "rules"));
  for (const [index, file] of files.entries()) {
    const twin = PRELUDE + readFileSync(file, "utf8").replaceAll(/\bprefix_rule\b/g, "asking_rule");
    writeFileSync(join(home, "rules", `${index}.rules`), twin);
  }
  return { CODEX_HOME: home, CODEX_SQLITE_HOME: env.CODEX_SQLITE_HOME || real };
}
