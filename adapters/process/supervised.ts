import type { Readable, Writable } from "node:stream";
import { detachedAmong, type Family, findMembers, MARKS_VARIABLE, membersAmong } from "./family.ts";
import { JobObject } from "./job-object.ts";
import { launch, type Launched, type Program } from "./launch.ts";
import { OutputTail } from "./output-tail.ts";
import { outlastShortage } from "./shortage.ts";
import { outlive, signal, stillAlive, sweep, waitBriefly } from "./sweep.ts";
import { type ProcessEntry, type ProcessId, same, table } from "./table.ts";

export type { Program };

/** A marked process in a session of its own, with the three rungs of the stop ladder. The child's chart times them. */
export class SupervisedProcess {
  readonly #launched: Launched;
  readonly #mark: string;
  readonly #stderr: OutputTail;
  readonly #job = process.platform === "win32" ? new JobObject() : undefined;
  #seen: Family["seen"];
  #known: ProcessId[] = [];
  #childrenAtHangUp: ProcessId[] = [];
  #hungUp: Promise<void> | undefined;
  #killed: Promise<ProcessId[]> | undefined;

  /** The commands that had been detached from the process when it was hung up on. */
  detachedAtHangUp: readonly string[] = [];
  /** Resolves when `family` has the process itself. */
  readonly identified: Promise<void>;
  /** Says how the process ended, such as `exited with code 3`, or why it could not be started. */
  readonly exited: Promise<string>;

  /** `hide` takes the credentials out of a text. */
  constructor(program: Program, mark: string, hide: (text: string) => string) {
    const marks = [program.env[MARKS_VARIABLE], mark].filter(Boolean).join(",");
    this.#launched = launch({ ...program, env: { ...program.env, [MARKS_VARIABLE]: marks } });
    this.#mark = mark;
    this.#stderr = new OutputTail(hide);
    this.exited = this.#launched.exited;
    this.#launched.stdin.on("error", () => {});
    this.#launched.stderr.setEncoding("utf8").on("data", (text: string) => this.#stderr.add(text));
    const { pid } = this;
    // A process that cannot be held must not run.
    if (pid !== null && this.#job?.add(pid) === false) this.#launched.child!.kill();
    this.identified = pid === null ? Promise.resolve() : this.#identify(pid);
  }

  get pid(): number | null {
    return this.#launched.child?.pid ?? null;
  }

  get stdin(): Writable {
    return this.#launched.stdin;
  }

  get stdout(): Readable {
    return this.#launched.stdout;
  }

  get stderr(): Readable {
    return this.#launched.stderr;
  }

  get stderrTail(): string {
    return this.#stderr.text;
  }

  /** Null while the process runs, if a signal ended it, and if the system refused to start it. */
  get exitCode(): number | null {
    return this.#launched.child?.exitCode ?? null;
  }

  get family(): Family {
    return { mark: this.#mark, known: this.#known, ...(this.#seen && { seen: this.#seen }) };
  }

  get #running(): boolean {
    return this.pid !== null && this.exitCode === null && this.#launched.child?.signalCode === null;
  }

  hangUp(): Promise<void> {
    return (this.#hungUp ??= this.#hangUp());
  }

  async terminate(): Promise<void> {
    await this.hangUp();
    if (this.pid !== null && this.#running && process.platform !== "win32") signal(-this.pid, "SIGTERM");
  }

  /** If the process has exited well at a hang-up, gives those that it had started itself a moment to do the same. */
  async letChildrenExit(): Promise<void> {
    if (this.exitCode === 0) await outlive(this.#childrenAtHangUp);
  }

  /** Returns the processes that would not die. */
  kill(): Promise<ProcessId[]> {
    return (this.#killed ??= this.#sweep());
  }

  /** Kills the members of the family that have this variable, and their descendants. The process itself stays. */
  async killPart(variable: string, value: string): Promise<void> {
    const view = await outlastShortage(() => table.view(MARKS_VARIABLE, variable));
    const members = await findMembers(this.family, view);
    const known = members.filter(({ pid }) => pid !== this.pid && view.variable(pid, variable) === value);
    if (known.length > 0) await sweep({ mark: crypto.randomUUID(), known });
  }

  /** Remembers who descends from the process now, since a mark can be hidden. Returns whether that has changed. */
  noteMembers(entries: readonly ProcessEntry[]): boolean {
    const before = this.#seen?.members ?? [];
    const members = membersAmong(entries, this.family, () => false).flatMap(({ pid, started }) =>
      pid === this.pid ? [] : { pid, started },
    );
    this.#seen = members.length > 0 ? { members, at: Date.now() } : undefined;
    return members.length !== before.length || members.some((id, index) => !same(id, before[index]!));
  }

  /** For a process that is not to be killed. What it has left running lives on. */
  release(): void {
    this.#job?.release();
  }

  async #identify(pid: number): Promise<void> {
    // After a wait, the pid is the child's only for as long as the child runs.
    const entry = await outlastShortage(async () => (await table.view()).get(pid));
    this.#known = [{ pid, started: (this.#running && entry?.started) || 0 }];
  }

  async #killJob(job: JobObject): Promise<ProcessId[]> {
    job.kill();
    if (!job.isEmpty) await waitBriefly(() => job.isEmpty);
    return stillAlive(this.#known);
  }

  async #hangUp(): Promise<void> {
    // List the members first. Once the process exits, nothing ties it to a helper that detached with a clean environment.
    const members = await this.identified.then(() => (this.pid === null ? [] : findMembers(this.family)));
    this.#known = [...this.#known, ...members];
    this.#childrenAtHangUp = members.filter(({ parent }) => parent === this.pid);
    if (members.length > 1 && this.#running)
      this.detachedAtHangUp = await outlastShortage(async () => detachedAmong(members, this.pid!, await table.view()));
    this.stdin.end();
  }

  async #sweep(): Promise<ProcessId[]> {
    await (this.#hungUp ?? this.identified);
    const survivors = this.pid === null ? [] : await (this.#job ? this.#killJob(this.#job) : sweep(this.family));
    this.release();
    if (survivors.length === 0) await this.exited;
    for (const stream of [this.stdin, this.stdout, this.#launched.stderr]) stream.destroy();
    return survivors;
  }
}
