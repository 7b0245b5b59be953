import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readBoundedFile } from "../../../adapters/files/read-file.ts";
import { replaceFile } from "../../../adapters/files/replace-file.ts";
import type { RuleRow } from "../../../adapters/journal/rules.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import type { LearnedRule } from "../../api/records.ts";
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

export interface RuleFileChange {
  /** Where the file that was there before is kept. */
  readonly copy: string | undefined;
  undo(): void;
}

function rulesOf({ subject, versions, version }: RuleRow): Rule[] | undefined {
  const wanted = versions[version - 1];
  return wanted?.matches.map((match) => ({ kind: subject.kind, match, exact: true, action: wanted.action }));
}

function describeRule({ action, kind, match, exact }: Rule): string {
  if (match === undefined) return `${action} every ${kind}`;
  return `${action} ${kind} ${match}${exact ? "" : kind === "execute" ? ", with any arguments" : ", as a pattern"}`;
}

/** How the rule's file differs from the version that was put in force, if it does. */
export function editOf(configFile: string, row: RuleRow): LearnedRule["edited"] {
  const [file, adopted] = [ruleFile(configFile, row.id), rulesOf(row)];
  if (!existsSync(file)) return adopted && { rules: [], problem: `${file} has been deleted.` };
  try {
    const { project, rules } = readChecked(RulesFile, file);
    const elsewhere = project === row.subject.project ? "" : ` in ${project}`;
    if (elsewhere === "" && isDeepStrictEqual(rules, adopted)) return undefined;
    return { rules: rules.map((rule) => describeRule(rule) + elsewhere), problem: null };
  } catch (error) {
    return { rules: [], problem: messageOf(error) };
  }
}

function ruleText(row: RuleRow): string | undefined {
  const [{ subject, version }, rules] = [row, rulesOf(row)];
  if (!rules) return undefined;
  return `// Learned from your answers. Edit it as you like; an edit applies to the next request.\n${JSON.stringify({ project: subject.project, version, rules }, null, 2)}\n`;
}

function setContent(file: string, content: string | Buffer | undefined): void {
  if (content === undefined) rmSync(file, { force: true });
  else replaceFile(file, content);
}

/** Puts the row's version in force, or with version 0 none. */
export function writeRuleFile(configFile: string, row: RuleRow, time: string): RuleFileChange {
  const file = ruleFile(configFile, row.id);
  const folder = join(dirname(file), "replaced");
  const before = existsSync(file) ? readBoundedFile(file) : undefined;
  const copy = join(folder, `${row.id}.${time.replaceAll(":", "-")}.${crypto.randomUUID().slice(0, 4)}.json`);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (before) writeFileSync(copy, before, { mode: 0o600, flag: "wx" });
    setContent(file, ruleText(row));
    return { copy: before && copy, undo: () => setContent(file, before) };
  } catch (error) {
    throw new AgentctlError(
      "config.invalid",
      `${file} cannot be written (${messageOf(error)}). The rule is as it was.`,
    );
  }
}
