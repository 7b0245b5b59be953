import { type Command, type Flag, GLOBAL_FLAGS } from "./command.ts";
import { columns } from "./terminal/columns.ts";

const FIRST_STEPS = [
  "agentctl demo --plan",
  'agentctl plan TODO.md --agent claude --check "npm test" --background',
  "agentctl status",
  'agentctl run claude "have codex review my change"',
];

function section(title: string, rows: readonly string[][]): string[] {
  return rows.length === 0 ? [] : [`${title}:\n${columns(rows.map((row) => ["", ...row]))}`];
}

function flagRows(flags: Readonly<Record<string, Flag>> = {}): string[][] {
  return Object.entries(flags).map(([name, { short, value, help }]) => [
    `${short ? `-${short}, ` : ""}--${name}${value ? ` ${value}` : ""}`,
    help,
  ]);
}

const commandRows = (commands: readonly Command[]): string[][] =>
  commands.map(({ name, args, summary }) => [[name, ...args].join(" "), summary]);

const MORE = "`agentctl COMMAND --help` has the options and examples of each.";

/** `others` are by their headings. Commands such as `daemon start` appear by their first word. */
export function overview(daily: readonly Command[], others: Readonly<Record<string, readonly Command[]>>): string {
  const firstWords = (commands: readonly Command[]): string =>
    [...new Set(commands.map(({ name }) => name.split(" ")[0]))].join(", ");
  return [
    "agentctl supervises coding agents as they delegate to one another.",
    "Usage: agentctl COMMAND [OPTIONS]",
    ...section("Every day", commandRows(daily)),
    ...section(
      "More",
      Object.entries(others).map(([heading, commands]) => [heading, firstWords(commands)]),
    ),
    ...section("Options", flagRows(GLOBAL_FLAGS)),
    ...section(
      "Examples",
      FIRST_STEPS.map((example) => [example]),
    ),
    MORE,
  ].join("\n\n");
}

export const groupHelp = (commands: readonly Command[]): string =>
  [...section("Commands", commandRows(commands)), MORE].join("\n\n");

export function commandHelp({ name, args, summary, flags, examples }: Command): string {
  return [
    `${summary}.`,
    `Usage: agentctl ${[name, ...args].join(" ")} [OPTIONS]`,
    ...section("Options", flagRows(flags)),
    ...section("Global options", flagRows(GLOBAL_FLAGS)),
    ...section(
      "Examples",
      examples.map((example) => [example]),
    ),
  ].join("\n\n");
}
