import { type Command, type Flag, GLOBAL_FLAGS } from "./command.ts";
import { columns } from "./terminal/columns.ts";

const FIRST_STEPS = [
  "agentctl demo",
  'agentctl run claude "have codex review my change"',
  'agentctl send claude-1 "now fix what it found"',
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

export function overview(commands: readonly Command[]): string {
  return [
    "agentctl supervises coding agents as they delegate to one another.",
    "Usage: agentctl COMMAND [OPTIONS]",
    ...section(
      "Commands",
      commands.map(({ name, args, summary }) => [[name, ...args].join(" "), summary]),
    ),
    ...section("Options", flagRows(GLOBAL_FLAGS)),
    ...section(
      "Examples",
      FIRST_STEPS.map((example) => [example]),
    ),
    "`agentctl COMMAND --help` has the options and examples of each.",
  ].join("\n\n");
}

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
