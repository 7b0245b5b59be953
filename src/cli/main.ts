import { VERSION } from "../../adapters/wire/version.ts";
import { type Failure, failureOf } from "../../machines/domain/failure.ts";
import { type Result, usageError } from "./command.ts";
import { COMPLETE } from "./commands/completion.ts";
import { COMMANDS, DAILY_COMMANDS, OTHER_COMMANDS } from "./commands/index.ts";
import { collectHint, exitCode } from "./exit.ts";
import { commandHelp, groupHelp, overview } from "./help.ts";
import { Invocation } from "./invocation.ts";
import { type Format, FORMATS, Output } from "./output.ts";
import { validateArgs, parse, unknownCommand } from "./parse.ts";

const BROKEN_PIPE = 141;

const isCompleting = process.argv[2] === COMPLETE;
const parsed = parse(isCompleting ? [] : process.argv.slice(2), COMMANDS);
const { command, words, flags } = parsed;
const format = (flags.output ?? "text") as Format;
const output = new Output(FORMATS.includes(format) ? format : "text", words.join("."));
let invocation: Invocation | undefined;
let summarise = (result: Result): Result => result;

async function execute(): Promise<Result> {
  if (isCompleting)
    return { text: (await (await import("./complete.ts")).complete(process.argv.slice(3), COMMANDS)).join("\n") };
  if (flags.version !== undefined) return { text: VERSION, data: { version: VERSION } };
  const group = COMMANDS.filter(({ name }) => words.length === 0 || name.startsWith(`${words.join(" ")} `));
  const wantsHelp = !parsed.problem && (flags.help !== undefined || words.length === 0);
  if (wantsHelp && (command || group.length > 0)) {
    const help = command
      ? commandHelp(command)
      : words.length > 0
        ? groupHelp(group)
        : overview(DAILY_COMMANDS, OTHER_COMMANDS);
    return { text: help, data: { help } };
  }
  if (!command && words.length > 0) throw unknownCommand(words, COMMANDS);
  if (!command || parsed.problem) throw usageError(parsed.problem!);
  if (format !== output.format) throw usageError(`--output takes text, json or jsonl, not "${format}".`);
  validateArgs(command, parsed.args);
  invocation = new Invocation(parsed, output);
  if (flags.summary !== undefined) summarise = (await import("./summary.ts")).openSummary(invocation, flags.summary);
  return command.run(invocation);
}

function explain(error: unknown): Failure {
  const interrupted = error instanceof Error && error.name === "AbortError";
  const failure: Failure = interrupted ? { code: "operation.cancelled", message: "Interrupted." } : failureOf(error);
  const unfinished = invocation?.unfinished ?? [];
  if (unfinished.length > 0 && (interrupted || /^(daemon\.lost|journal\.)/.test(failure.code))) {
    const fate = interrupted
      ? "The work goes on."
      : "What was under way on this machine is interrupted, and what it had produced is stored.";
    return { ...failure, message: `${failure.message} ${fate} ${collectHint(unfinished)}` };
  }
  if (unfinished.length > 0 && failure.code === "daemon.silent")
    return {
      ...failure,
      message: `${failure.message} If the daemon recovers, the work goes on. ${collectHint(unfinished)}`,
    };
  return failure.code === "daemon.lost"
    ? { ...failure, message: `${failure.message} \`agentctl ps --all\` shows what it had stored.` }
    : failure;
}

async function main(): Promise<void> {
  process.stdout.on("error", () => {
    if (invocation?.unfinished.length)
      output.warn(`Nobody reads the output. The work goes on. ${collectHint(invocation.unfinished)}`);
    process.exit(BROKEN_PIPE);
  });
  process.stderr.on("error", () => {});
  const ended = await execute().catch((error: unknown): Result => ({ error: explain(error) }));
  const result = summarise(ended);
  await invocation?.close();
  output.finish(result);
  process.exitCode = result.exit ?? (result.error ? exitCode(result.error) : 0);
}

void main();
