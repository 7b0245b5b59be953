import { hash } from "node:crypto";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { foldersUpFrom } from "../../files/folders-up.ts";
import { ensureLink } from "../../files/link.ts";
import { MIB, readBoundedFile } from "../../files/read-file.ts";
import { replaceFile } from "../../files/replace-file.ts";
import type { Environment } from "../../process/which.ts";
import { homeBy, type Place } from "./needs.ts";
import { beginningWith, filesIn, type OwnRule, type RuleSources } from "./own-rules.ts";

/** Starlark that declares each rule again, with `prompt` in place of `allow`. */
const PRELUDE = `def asking_rule(pattern, decision = "allow", **rest):
    prefix_rule(pattern = pattern, decision = "prompt" if decision == "allow" else decision, **rest)
`;

/** Codex adds a rule for each command that a user allows for good, so its files only grow. */
const MAX_RULES_BYTES = 8 * MIB;

function askingTwinOf(file: string): string {
  const rules = readBoundedFile(file, { maxBytes: MAX_RULES_BYTES }).toString();
  return PRELUDE + rules.replaceAll(/\bprefix_rule\b/g, "asking_rule");
}

const ruleFiles = (configFolder: string): string[] => filesIn(join(configFolder, "rules"), ".rules");

const STRING = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'`;
const CALL = new RegExp(String.raw`^prefix_rule\(((?:${STRING}|#.*|[^"'()#])*)\)`, "gm");
const LIST = new RegExp(String.raw`\[((?:${STRING}|\[(?:${STRING}|[\s,])*\]|[\s,])*)\]`);
const ITEM = new RegExp(String.raw`${STRING}|\[(?:${STRING}|[\s,])*\]`, "g");

/** The file is a program in Starlark, of which only the calls with literal arguments can be read. */
function ownRulesIn(text: string): OwnRule[] {
  const code = text.replaceAll(new RegExp(`(${STRING})|#.*`, "g"), "$1");
  const rules = [...code.matchAll(CALL)].flatMap(([, args]): OwnRule[] => {
    const decision = /["'](forbidden|prompt)["']/.exec(args!)?.[1];
    const list = new RegExp(String.raw`(?:^\s*|\bpattern\s*=\s*)${LIST.source}\s*(?:,|$)`).exec(args!)?.[1];
    const words = list?.match(ITEM)?.map((item) => item.match(new RegExp(STRING, "g"))!.map((one) => one.slice(1, -1)));
    const name = words?.map((one) => one.join("|")).join(" ") ?? "a rule with a computed pattern";
    return decision
      ? [{ name, action: decision === "prompt" ? "ask" : "deny", scopes: words && [beginningWith(words)] }]
      : [];
  });
  const isComputed = /["'](forbidden|prompt)["']/.test(code.replaceAll(CALL, ""));
  return isComputed ? [...rules, { name: "a rule that is computed", action: "deny", scopes: undefined }] : rules;
}

export const codexRules: RuleSources = (place, folders) =>
  [codexHomeOf(place), "/etc/codex", ...folders.map((folder) => join(folder, ".codex"))]
    .flatMap(ruleFiles)
    .map((file) => ({ file, read: ownRulesIn }));

export const codexHomeOf = (place: Place): string => homeBy(place, "CODEX_HOME", ".codex");

const projectFolders = (cwd: string): string[] => foldersUpFrom(cwd).map((folder) => join(folder, ".codex"));

export function ruleFilesFor(place: Place): string[] {
  return [...new Set([codexHomeOf(place), "/etc/codex", ...projectFolders(place.cwd)])].flatMap(ruleFiles);
}

export function askingHomeOf(place: Place): { readonly home: string; readonly twins: readonly string[] } | undefined {
  const twins = ruleFilesFor(place).map(askingTwinOf);
  if (twins.length === 0) return undefined;
  // This home must last: Codex records where it wrote each session, by this path, and resumes from nowhere else.
  const name = hash("sha256", JSON.stringify([codexHomeOf(place), twins])).slice(0, 16);
  return { home: join(homeBy(place, "XDG_STATE_HOME", ".local/state"), "agentctl/codex-homes", name), twins };
}

/**
 * A command that one of Codex's own rules allows runs unasked and outside its sandbox, even when it is read-only,
 * and no setting turns the rules off. But the strictest rule that matches wins. So where there are rules, Codex gets
 * a home of links to the real one, in which every rule has a twin that asks. The user's files stay as they are.
 */
export function homeThatAsks(place: Place): Environment {
  const asking = askingHomeOf(place);
  if (!asking) return {};
  const [{ home, twins }, real] = [asking, codexHomeOf(place)];
  mkdirSync(join(home, "rules"), { recursive: true, mode: 0o700 });
  for (const [index, twin] of twins.entries()) {
    const file = join(home, "rules", `${index}.rules`);
    // Whole or not at all, since another Codex may be reading the file.
    replaceFile(file, twin);
  }
  mkdirSync(join(real, "sessions"), { recursive: true });
  for (const entry of readdirSync(real)) ensureLink(join(real, entry), join(home, entry));
  return { CODEX_HOME: home, CODEX_SQLITE_HOME: place.env.CODEX_SQLITE_HOME || real };
}
