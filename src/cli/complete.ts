// The candidates for the word that is being typed, by the commands' own usage lines and flags.
import { APPROVE_MODES } from "../../machines/domain/approval.ts";
import type { Orchestrator } from "../api/orchestrator.ts";
import { type Command, GLOBAL_FLAGS } from "./command.ts";
import { Invocation } from "./invocation.ts";
import { FORMATS, Output } from "./output.ts";
import { parse } from "./parse.ts";

/** By the flag, or by the placeholder of an argument. */
const VALUES: Readonly<Record<string, readonly string[]>> = {
  approve: APPROVE_MODES,
  output: FORMATS,
  "on-busy": ["queue", "fail", "steer"],
  "on-limit": ["fail", "wait"],
  SHELL: ["bash", "zsh", "fish"],
};

const idsOf = (rows: readonly { readonly id: string }[]): string[] => rows.map(({ id }) => id);

/** By the placeholder in the usage line. */
const LOOKUPS: readonly (readonly [RegExp, (orchestrator: Orchestrator) => Promise<string[]>])[] = [
  [/AGENT/, async (all) => (await all.agents()).flatMap(({ name, installed }) => (installed ? name : []))],
  [/CONVERSATION|JOB/, async (all) => idsOf((await all.list()).conversations)],
  [/^ID$|APPROVAL|QUESTION/, async (all) => idsOf([...(await all.approvals()), ...(await all.questions())])],
];

async function candidates(before: string[], current: string, commands: readonly Command[]): Promise<readonly string[]> {
  const parsed = parse(before, commands);
  const { command, words, args } = parsed;
  const flags = { ...command?.flags, ...GLOBAL_FLAGS };
  const flag = /^--(.+)/.exec(before.at(-1) ?? "")?.[1] ?? "";
  const value = Object.hasOwn(flags, flag) ? flags[flag]!.value : undefined;
  if (!value && current.startsWith("-")) return Object.keys(flags).map((name) => `--${name}`);
  if (!value && !command) {
    const names = commands
      .map(({ name }) => name.split(" "))
      .filter((name) => words.every((word, at) => name[at] === word));
    return names.flatMap((name) => name[words.length] ?? []);
  }
  const last = command?.args.at(-1) ?? "";
  const wanted =
    flag === "on-limit" ? "AGENT" : (value ?? command?.args[args.length] ?? (last.includes("...") ? last : ""));
  const lookups = LOOKUPS.filter(([placeholder]) => placeholder.test(wanted));
  const invocation = new Invocation(parsed, new Output("json", ""));
  try {
    const found = [...(VALUES[value ? flag : wanted] ?? [])];
    for (const [, lookUp] of lookups) found.push(...(await lookUp(await invocation.connect())));
    return found;
  } finally {
    await invocation.close();
  }
}

/** The last of the words is the one that is being typed. */
export async function complete(typed: string[], commands: readonly Command[]): Promise<string[]> {
  const current = typed.at(-1) ?? "";
  const all = await candidates(typed.slice(0, -1), current, commands).catch(() => []);
  return [...new Set(all)].filter((word) => word.startsWith(current));
}
