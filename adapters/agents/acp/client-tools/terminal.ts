import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { launch, type Launched } from "../../../process/launch.ts";
import { inShell } from "../../../process/shell-words.ts";
import { signal } from "../../../process/sweep.ts";
import { which } from "../../../process/which.ts";
import { RPC, RpcError } from "../../../wire/message.ts";
import { type ExitStatus, TERMINAL_VARIABLE, type TerminalOrder } from "./contract.ts";

const MAX_OUTPUT_BYTES = 1024 * 1024;
/** What a shell exits with when it finds no such program. */
const NOT_STARTED = 127;

/** Many agents send a whole line as the command, and their models write for Bash. */
function wordsOf({ command, args, cwd }: TerminalOrder): readonly string[] {
  if (args.length > 0) return [command, ...args];
  const bash = process.platform === "win32" ? undefined : which("bash", process.env, cwd);
  return bash ? [bash, "-c", command] : inShell(command);
}

/** One command of an agent's, with no input, and the end of what it prints. */
export class Terminal {
  readonly #launched: Launched;
  readonly #limit: number;
  #bytes = Buffer.alloc(0);
  #truncated = false;
  #status: ExitStatus | undefined;

  readonly exited: Promise<ExitStatus>;

  constructor(order: TerminalOrder) {
    const { cwd, variables, terminalId, outputByteLimit = MAX_OUTPUT_BYTES } = order;
    if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
      throw new RpcError(RPC.invalidParams, `There is no directory ${cwd} to run the command in.`);
    const [command, ...args] = wordsOf(order) as [string, ...string[]];
    const env = { ...process.env, ...variables, [TERMINAL_VARIABLE]: terminalId };
    const { child, stdin, stdout, stderr, exited } = (this.#launched = launch({ command, args, cwd, env }));
    this.#limit = Math.min(outputByteLimit, MAX_OUTPUT_BYTES);
    stdin.on("error", () => {}).end();
    for (const stream of [stdout, stderr]) stream.setEncoding("utf8").on("data", (text: string) => this.#add(text));
    this.exited = exited.then((ending) => {
      if (child?.pid !== undefined) return (this.#status = { exitCode: child.exitCode, signal: child.signalCode });
      this.#add(`${command} ${ending}\n`);
      return (this.#status = { exitCode: NOT_STARTED, signal: null });
    });
  }

  output(): { readonly output: string; readonly truncated: boolean; readonly exitStatus: ExitStatus | undefined } {
    return { output: this.#bytes.toString(), truncated: this.#truncated, exitStatus: this.#status };
  }

  /** A command that has ended is left alone, and so is a server that it has put in the background. */
  async kill(): Promise<void> {
    const { pid, exitCode, signalCode } = this.#launched.child ?? {};
    if (pid !== undefined && exitCode === null && signalCode === null) {
      if (process.platform === "win32") execFile("taskkill", ["/T", "/F", "/PID", `${pid}`], { windowsHide: true });
      else signal(-pid, "SIGKILL");
    }
    await this.exited;
  }

  #add(text: string): void {
    const all = Buffer.concat([this.#bytes, Buffer.from(text)]);
    let start = Math.max(0, all.length - this.#limit);
    // In UTF-8, these bytes continue a character.
    while (start < all.length && all[start]! >> 6 === 0b10) start++;
    this.#bytes = all.subarray(start);
    this.#truncated ||= start > 0;
  }
}
