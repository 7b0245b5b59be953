import { stripVTControlCharacters } from "node:util";
import { OutputTail } from "../../../adapters/process/output-tail.ts";
import { inShell } from "../../../adapters/process/shell-words.ts";
import type { Program } from "../../../adapters/process/supervised.ts";
import { withoutVariables } from "../../../adapters/process/variable-patterns.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { Move } from "../../../adapters/relocation/move.ts";
import { findAgent } from "../config/agents.ts";
import type { Services } from "../services.ts";
import type { Copy } from "./copies/copy.ts";
import { workspaceAt, type WorkspaceRows } from "./find-workspace.ts";
import type { CommandControl, JobSite } from "./job-site.ts";
import type { LiveSandbox } from "./sandbox/live-sandbox.ts";
import { noteRefusals } from "./sandbox/refusals.ts";
import type { CommandRun } from "./workplaces.ts";
import { environmentAfter } from "./worktree-environment.ts";

const KEPT_OUTPUT = 16 * 1024;
/** One pipe keeps the two streams in the order in which they were written. */
const ONE_STREAM = process.platform === "win32" ? "" : "exec 2>&1; ";

export type CommandServices = Pick<Services, "processes" | "secrets" | "journal" | "options" | "interpreter">;

async function run(
  { processes, secrets }: CommandServices,
  program: Program,
  signal: AbortSignal,
  onOutput: JobCommand["onOutput"],
): Promise<CommandRun> {
  signal.throwIfAborted();
  const child = processes.spawn(program);
  const tail = new OutputTail(secrets.hide, KEPT_OUTPUT);
  const kill = (): void => void child.kill();
  processes.commands.add(child);
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text: string) => {
      tail.add(text);
      onOutput?.(text);
    });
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

/** A checkout of ours in which a command runs: the job's workspace, or a copy. */
export interface Place {
  readonly top: string;
  readonly move: Move | undefined;
  readonly copy?: Copy;
}

export function environmentAt(
  journal: WorkspaceRows,
  { conversation, tree }: JobSite,
  place: Place | undefined,
): Environment {
  const env = tree.env ?? {};
  return place ? environmentAfter(place.move, workspaceAt(journal, conversation.id), env) : env;
}

export interface JobCommand {
  readonly purpose: "set-up" | "check";
  readonly line: string;
  readonly cwd: string;
  /** Beside those that the job's environment gives it. */
  readonly variables?: Environment;
  /** Undefined in the user's own directory. */
  readonly place?: Place;
  /** An agent has had a say in what runs. */
  readonly afterWork?: boolean;
  readonly onOutput?: (text: string) => void;
}

/** Runs a line in the shell, with no input. When this resolves, nothing that the line started is left. */
export function runLine(
  services: CommandServices,
  { line, cwd, variables, onOutput }: Omit<JobCommand, "purpose">,
  env: Environment,
  sandbox: LiveSandbox | undefined,
  signal: AbortSignal,
): Promise<CommandRun> {
  const [command, ...args] = inShell(ONE_STREAM + line);
  const program = { command, args, cwd, env: { ...(sandbox?.passed(env) ?? env), ...variables } };
  return run(services, sandbox?.confine(program) ?? program, signal, onOutput);
}

/** Confined as the job is, and without the variables that its agent is not to have. */
export async function runCommand(
  services: CommandServices,
  job: JobSite,
  command: JobCommand,
  { signal, openGate }: CommandControl,
): Promise<CommandRun> {
  const users = environmentAt(services.journal, job, command.place);
  const env = withoutVariables(users, findAgent(job.config, job.row.agent).unsetEnv);
  await using sandbox =
    job.settings.sandbox &&
    (await (
      await import("./sandbox/open.ts")
    ).openForCommand(services, job, { ...command, copy: command.place?.copy }, openGate()));
  const result = await runLine(services, command, env, sandbox, signal);
  noteRefusals(job, result.output);
  return result;
}
