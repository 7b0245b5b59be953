import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Readable, Writable } from "node:stream";
import { messageOf } from "../../machines/domain/failure.ts";
import { type Family, findMembers, MARKS_VARIABLE } from "./family.ts";
import { signal, sweep } from "./sweep.ts";
import { type ProcessId, table } from "./table.ts";
import type { Environment } from "./which.ts";

const STDERR_TAIL = 2048;
/** A helper can keep the pipes open for ever. What the process itself wrote has arrived by then. */
const DRAIN_TIME = 100;

export interface Program {
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Environment;
}

/** A marked process in a session of its own, with the three rungs of the stop ladder. The child's chart times them. */
export class SupervisedProcess {
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #mark: string;
  #known: ProcessId[] = [];
  #stderr = "";
  #hungUp: Promise<void> | undefined;
  #killed: Promise<ProcessId[]> | undefined;

  /** Says how it ended, such as `exited with code 3`. */
  readonly exited: Promise<string>;

  constructor({ command, args, cwd, env }: Program, mark: string) {
    const marks = [env[MARKS_VARIABLE], mark].filter(Boolean).join(",");
    // Windows runs npm's .cmd wrappers only through its shell.
    const shell = process.platform === "win32" && /\.(cmd|bat)$/i.test(command);
    const quote = (word: string): string => (shell ? `"${word.replaceAll('"', '""')}"` : word);
    const child = spawn(quote(command), args.map(quote), {
      cwd,
      env: { ...env, [MARKS_VARIABLE]: marks },
      detached: process.platform !== "win32",
      windowsHide: true,
      shell,
    });
    this.#process = child;
    this.#mark = mark;
    if (child.pid !== undefined) this.#known = [{ pid: child.pid, started: table.get(child.pid)?.started ?? 0 }];

    child.stdin.on("error", () => {});
    child.stderr
      .setEncoding("utf8")
      .on("data", (text: string) => (this.#stderr = (this.#stderr + text).slice(-STDERR_TAIL)));
    this.exited = new Promise((resolve) => {
      child.on("error", (error) => resolve(`could not be started (${messageOf(error)})`));
      child.on("exit", (code, killer) => {
        const ending = killer ? `was killed by ${killer}` : `exited with code ${code}`;
        const draining = setTimeout(() => setImmediate(resolve, ending), DRAIN_TIME);
        child.on("close", () => {
          clearTimeout(draining);
          resolve(ending);
        });
      });
    });
  }

  get pid(): number | null {
    return this.#process.pid ?? null;
  }

  get stdin(): Writable {
    return this.#process.stdin;
  }

  get stdout(): Readable {
    return this.#process.stdout;
  }

  get stderrTail(): string {
    return this.#stderr.trim();
  }

  /** Null while it runs, and if a signal ended it. */
  get exitCode(): number | null {
    return this.#process.exitCode;
  }

  get family(): Family {
    const orphanedPid = process.platform === "win32" && !this.#running;
    return { mark: this.#mark, known: orphanedPid ? [] : this.#known };
  }

  get #running(): boolean {
    return this.pid !== null && this.#process.exitCode === null && this.#process.signalCode === null;
  }

  hangUp(): Promise<void> {
    // Take the roll first. Once the process exits, nothing ties it to a helper that detached with a clean environment.
    this.#hungUp ??= findMembers(this.family).then((members) => {
      this.#known = [...this.#known, ...members];
      this.#process.stdin.end();
    });
    return this.#hungUp;
  }

  async terminate(): Promise<void> {
    await this.hangUp();
    if (this.#running && process.platform !== "win32") signal(-this.pid!, "SIGTERM");
  }

  /** Returns the processes that would not die. */
  kill(): Promise<ProcessId[]> {
    return (this.#killed ??= this.#sweep());
  }

  async #sweep(): Promise<ProcessId[]> {
    await this.#hungUp;
    const survivors = await sweep(this.family);
    if (survivors.length === 0) await this.exited;
    for (const stream of this.#process.stdio) stream?.destroy();
    return survivors;
  }
}
