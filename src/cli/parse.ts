import { parseArgs } from "node:util";
import { didYouMean } from "../api/suggest.ts";
import { type Command, type Flag, GLOBAL_FLAGS, usageError } from "./command.ts";

export interface Parsed {
  readonly command: Command | undefined;
  /** The words that were meant to name a command. */
  readonly words: readonly string[];
  readonly args: readonly string[];
  /** A switch has the value "". Values stay text: `--name 007` is not a number. A NUL parts repeated ones. */
  readonly flags: Readonly<Record<string, string | undefined>>;
  /** The first mistake. Parsing goes on past it, so that it can be reported in the format that was asked for. */
  readonly problem: string | undefined;
}

function tokenize(args: string[], flags: Readonly<Record<string, Flag>>) {
  const options = Object.entries(flags).map(([name, { value, short }]) => [
    name,
    { type: value ? "string" : "boolean", ...(short && { short }) },
  ]);
  return parseArgs({ args, options: Object.fromEntries(options), strict: false, tokens: true }).tokens;
}

export function parse(argv: string[], commands: readonly Command[]): Parsed {
  const everyFlag = Object.assign({}, ...commands.map(({ flags }) => flags), GLOBAL_FLAGS) as Record<string, Flag>;
  const tokens = tokenize(argv, everyFlag);
  const positionals = tokens.flatMap((token) => (token.kind === "positional" ? token.value : []));
  const askedForHelp = positionals[0] === "help" && positionals.shift() !== undefined;
  const isGroup = commands.some(({ name }) => name.startsWith(`${positionals[0]} `));
  const words = positionals.splice(0, isGroup ? 2 : 1);
  const command = commands.find(({ name }) => name === words.join(" "));

  const known = { ...GLOBAL_FLAGS, ...command?.flags };
  const flags: Record<string, string> = askedForHelp ? { help: "" } : {};
  const problems: string[] = [];
  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const { name, rawName, value, inlineValue } = token;
    const flag = Object.hasOwn(known, name) ? known[name] : undefined;
    const typed = argv[token.index]!;
    if (!flag) {
      const hint = /\s/.test(typed)
        ? " Put -- before text that begins with a dash."
        : didYouMean(
            typed.split("=")[0]!,
            Object.keys(known).map((option) => `--${option}`),
          );
      problems.push(`There is no option ${typed.split("=")[0]}${command ? ` for ${command.name}` : ""}.${hint}`);
    } else if (flag.value && (!value || (!inlineValue && value.startsWith("--")))) {
      problems.push(`${rawName} needs a value: ${rawName} ${flag.value}.`);
    } else if (!flag.value && value !== undefined) {
      problems.push(`${rawName} takes no value.`);
    } else {
      flags[name] = flag.repeats && name in flags ? `${flags[name]}\0${value}` : (value ?? "");
    }
  }
  return { command, words, args: positionals, flags, problem: problems[0] };
}

/** Where a command has one option, a spare argument was most likely meant for it. */
function usageOfSole(flags: NonNullable<Command["flags"]>): string {
  const [sole, ...others] = Object.entries(flags);
  return sole?.[1].value && others.length === 0 ? ` [--${sole[0]} ${sole[1].value}]` : "";
}

export function validateArgs({ name, args: expected, flags = {} }: Command, given: readonly string[]): void {
  const usage = `Usage: agentctl ${[name, ...expected].join(" ")}`;
  const missing = expected[given.length];
  if (missing !== undefined && !missing.startsWith("["))
    throw usageError(`${missing.replace("...", "")} is missing. ${usage}`);
  if (given.length > expected.length && !expected.at(-1)?.includes("..."))
    throw usageError(`"${given[expected.length]}" is one argument too many. ${usage}${usageOfSole(flags)}`);
}

export function unknownCommand(words: readonly string[], commands: readonly Command[]): Error {
  const names = commands.map(({ name }) => name);
  const group = names.filter((name) => name.startsWith(`${words[0]} `)).map((name) => name.split(" ")[1]!);
  if (group.length > 0)
    return usageError(`${words[0]} takes one of: ${group.join(", ")}.${didYouMean(words[1] ?? "", group)}`);
  const hint = didYouMean(words[0] ?? "", new Set(names.map((name) => name.split(" ")[0]!)));
  return usageError(`There is no command "${words[0] ?? ""}".${hint} \`agentctl --help\` lists them.`);
}
