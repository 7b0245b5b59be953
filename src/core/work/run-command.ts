import { stripVTControlCharacters } from "node:util";
import { OutputTail } from "../../../adapters/process/output-tail.ts";
import { inShell } from "../../../adapters/process/shell-words.ts";
import type { Program } from "../../../adapters/process/supervised.ts";
import type { Supervisor } from "../supervisor.ts";
import type { CommandRun } from "./workplaces.ts";

const KEPT_OUTPUT = 16 * 1024;
/** One pipe keeps the two streams in the order in which they were written. */
const ONE_STREAM = process.platform === "win32" ? "" : "exec 2>&1; ";

/** Runs a line in the shell, with no input. When this resolves, nothing that the line started is left. */
export async function runCommand(
  { processes, secrets }: Supervisor,
  line: string,
  place: Pick<Program, "cwd" | "env">,
  signal: AbortSignal,
): Promise<CommandRun> {
  signal.throwIfAborted();
  const [command, ...args] = inShell(ONE_STREAM + line);
  const child = processes.spawn({ command, args, ...place });
  const tail = new OutputTail(secrets.hide, KEPT_OUTPUT);
  const kill = (): void => void child.kill();
  processes.commands.add(child);
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text: string) => tail.add(text));
  child.stdin.end();
  signal.addEventListener("abort", kill);
  try {
    const ending = await child.exited;
    return { succeeded: child.exitCode === 0, ending, output: stripVTControlCharacters(tail.text) };
  } finally {
    await child.kill();
    processes.commands.delete(child);
    processes.forget(child.family.mark);
  }
}
