import { stripVTControlCharacters } from "node:util";
import { OutputTail } from "../../../adapters/process/output-tail.ts";
import { inShell } from "../../../adapters/process/shell-words.ts";
import type { Program } from "../../../adapters/process/supervised.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { Failure } from "../../../machines/domain/failure.ts";
import { failed } from "../../../machines/domain/outcome.ts";
import type { LiveJob } from "../actors/job.ts";
import { noteRefusedWrites } from "../sandbox/refused-writes.ts";
import type { Supervisor } from "../supervisor.ts";
import type { CommandRun } from "./workplaces.ts";
import { environmentIn } from "./worktree-environment.ts";

const KEPT_OUTPUT = 16 * 1024;
/** One pipe keeps the two streams in the order in which they were written. */
const ONE_STREAM = process.platform === "win32" ? "" : "exec 2>&1; ";

async function run({ processes, secrets }: Supervisor, program: Program, signal: AbortSignal): Promise<CommandRun> {
  signal.throwIfAborted();
  const child = processes.spawn(program);
  const tail = new OutputTail(secrets.hide, KEPT_OUTPUT);
  const kill = (): void => void child.kill();
  processes.commands.add(child);
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text: string) => tail.add(text));
  child.stdin.end();
  signal.addEventListener("abort", kill);
  try {
    const ending = await child.exited;
    const { exitCode } = child;
    return { succeeded: exitCode === 0, exitCode, ending, output: stripVTControlCharacters(tail.text) };
  } finally {
    await child.kill();
    processes.commands.delete(child);
    processes.forget(child.family.mark);
  }
}

export interface JobCommand {
  readonly purpose: "set-up" | "check";
  readonly line: string;
  readonly cwd: string;
  /** Beside those that the job's environment gives it. */
  readonly variables?: Environment;
}

/** Runs a line in the shell, with no input, confined as the job is. When this resolves, nothing that the line started is left. */
export async function runCommand(
  supervisor: Supervisor,
  job: LiveJob,
  { line, cwd, variables }: JobCommand,
  signal: AbortSignal,
): Promise<CommandRun> {
  const [command, ...args] = inShell(ONE_STREAM + line);
  const env = environmentIn(supervisor.journal.conversations, job.conversation.id, job.tree.env ?? {});
  const program = { command, args, cwd, env: { ...env, ...variables } };
  if (!job.settings.sandbox) return run(supervisor, program, signal);
  const stop = (failure: Failure): void => job.actor.send({ type: "stop", outcome: failed(failure), force: true });
  const sandbox = await (await import("../sandbox/open.ts")).openForCommand(supervisor, job, stop);
  try {
    const result = await run(supervisor, sandbox.confine(program), signal);
    noteRefusedWrites(job, result.output);
    return result;
  } finally {
    await sandbox.close();
  }
}
