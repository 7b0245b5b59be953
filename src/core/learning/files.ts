import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { readBoundedFile } from "../../../adapters/files/read-file.ts";
import { replaceFile } from "../../../adapters/files/replace-file.ts";
import type { RuleRow } from "../../../adapters/journal/rules.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { readChecked } from "../config/file.ts";
import { type Rule, RulesFile } from "../config/schema.ts";

export const rulesFolder = (configFile: string): string => join(dirname(configFile), "rules");
export const ruleFile = (configFile: string, id: string): string => join(rulesFolder(configFile), `${id}.json`);

/** The files are the truth about what is in force, so a person's edit holds from the next request on. */
export function adoptedRules(configFile: string, project: string): Rule[] {
  const folder = rulesFolder(configFile);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => /^rule-.*\.json$/.test(name)) : [];
  return names.flatMap((name) => {
    const file = readChecked(RulesFile, join(folder, name));
    return file.project === project
      ? file.rules.map((rule) => ({ ...rule, name: `${basename(name, ".json")} v${file.version}` }))
      : [];
  });
}

/** Puts this version in force, or with 0 none. Returns the copy that it kept of the file before. */
export function putInForce(
  configFile: string,
  { id, subject, versions }: RuleRow,
  version: number,
  time: string,
): string | undefined {
  const file = ruleFile(configFile, id);
  const [wanted, folder] = [versions[version - 1], join(dirname(file), "replaced")];
  const copy = existsSync(file)
    ? join(folder, `${id}.${time.replaceAll(":", "-")}.${crypto.randomUUID().slice(0, 4)}.json`)
    : undefined;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (copy) writeFileSync(copy, readBoundedFile(file), { mode: 0o600, flag: "wx" });
    if (wanted) {
      const rules = wanted.matches.map((match) => ({ kind: subject.kind, match, exact: true, action: wanted.action }));
      const text = `// Learned from your answers. Edit it as you like; an edit applies to the next request.\n${JSON.stringify({ project: subject.project, version, rules }, null, 2)}\n`;
      replaceFile(file, text);
    } else {
      rmSync(file, { force: true });
    }
    return copy;
  } catch (error) {
    throw new AgentctlError(
      "config.invalid",
      `${file} cannot be written (${messageOf(error)}). The rule is as it was.`,
    );
  }
}
