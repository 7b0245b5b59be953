import treeKill from "tree-kill";
import { launch, type Program } from "./launch.ts";
import { OutputTail } from "./output-tail.ts";
import { signal } from "./sweep.ts";
import { which } from "./which.ts";

export interface HelperOptions {
  readonly input: string;
  /** In milliseconds. */
  readonly timeLimit: number;
  /** Takes the credentials out of a text. */
  readonly hide: (text: string) => string;
}

function killTree(pid: number): void {
  // Without `ps`, as in a slim container, tree-kill throws where nobody can catch it.
  if (process.platform === "linux" && !which("ps", process.env, "/")) signal(-pid, "SIGKILL");
  else treeKill(pid, "SIGKILL", () => {});
}

/** Runs a short command of the user's own, which needs no mark and no sweep. Rejects unless it succeeds in time. */
export async function runHelper(program: Program, { input, timeLimit, hide }: HelperOptions): Promise<void> {
  const { child, stdin, stdout, stderr, exited } = launch(program);
  const complaint = new OutputTail(hide);
  stdin.on("error", () => {}).end(input);
  stdout.resume();
  stderr.setEncoding("utf8").on("data", (text: string) => complaint.add(text));
  let late = false;
  using _ = setTimeout(() => {
    late = true;
    if (child?.pid !== undefined) killTree(child.pid);
  }, timeLimit);
  const ending = await exited;
  for (const stream of [stdin, stdout, stderr]) stream.destroy();
  // Its children are killed first, and a shell that has waited for them may exit with 0.
  if (late || child?.exitCode !== 0)
    throw new Error(`The command ${late ? "took too long" : ending}. ${complaint.text}`);
}
