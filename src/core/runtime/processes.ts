import { randomBytes } from "node:crypto";
import type { Family } from "../../../adapters/process/family.ts";
import { trackMembers } from "../../../adapters/process/member-tracker.ts";
import { holdSpareDescriptor } from "../../../adapters/process/shortage.ts";
import { type Program, SupervisedProcess } from "../../../adapters/process/supervised.ts";
import { sweep } from "../../../adapters/process/sweep.ts";
import { table } from "../../../adapters/process/table.ts";
import { Watchdog } from "../../../adapters/process/watchdog.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { watchdogCode } from "../../programs.ts";
import { recordHolders, releaseRecordedHolders } from "./holder-record.ts";
import type { Interpreter } from "./interpreter.ts";
import type { JournalReader } from "./step.ts";

const familySoFar = (mark: string, child: SupervisedProcess | undefined): Family =>
  child?.family ?? { mark, known: [] };

interface ProcessesNeeds {
  readonly interpreter: Interpreter;
  readonly journal: JournalReader;
  /** Hides credentials. */
  readonly hide: (text: string) => string;
  readonly isAtWork: () => boolean;
}

/** Starts processes, and records each so that the watchdog or the next start can end it if we die. */
export class Processes {
  readonly #needs: ProcessesNeeds;
  /** By mark. A process is missing while it is being started. */
  readonly #children = new Map<string, SupervisedProcess | undefined>();
  readonly #holders = new Set<readonly string[]>();
  /** Set-ups and checks. They run a project's code, which an agent may have written. */
  readonly commands = new Set<SupervisedProcess>();
  readonly #boot = table.boot();
  readonly #watchdog = new Watchdog(watchdogCode());
  /** A sweep must read the process table, also when descriptors have run out. */
  readonly #releaseSpare = holdSpareDescriptor();

  readonly #tracker = trackMembers({
    children: () => this.#children.values().filter((child) => child !== undefined),
    isAtWork: () => this.#needs.isAtWork(),
    onChange: (changed) => changed.forEach((child) => this.#update(child)),
  });

  constructor(needs: ProcessesNeeds) {
    this.#needs = needs;
  }

  get isEmpty(): boolean {
    return this.#children.size === 0;
  }

  spawn(program: Program): SupervisedProcess {
    const mark = randomBytes(12).toString("hex");
    // The mark goes on record first, since we could die between the spawn and the record of its pid.
    this.#remember(mark);
    try {
      if (this.#needs.interpreter.halted)
        throw new AgentctlError("daemon.lost", "The supervisor has stopped, so no process was started.");
      const child = new SupervisedProcess(program, mark, this.#needs.hide);
      this.#children.set(mark, child);
      void child.identified.then(() => this.#update(child));
      return child;
    } catch (error) {
      this.forget(mark);
      throw error;
    }
  }

  /** For a program of our own that ends by itself. What the program leaves then, such as a shared ssh connection, may stay. */
  async run(program: Program, signal: AbortSignal, input?: Buffer): Promise<string> {
    signal.throwIfAborted();
    const child = this.spawn(program);
    const kill = (): void => void child.kill();
    let output = "";
    child.stdin.end(input);
    child.stdout.setEncoding("utf8").on("data", (text: string) => (output += text));
    signal.addEventListener("abort", kill);
    const ending = await child.exited;
    signal.removeEventListener("abort", kill);
    if (signal.aborted) await child.kill();
    this.forget(child.family.mark);
    signal.throwIfAborted();
    if (child.exitCode !== 0) throw new Error(child.stderrTail || `${program.command} ${ending}`);
    return output;
  }

  /** Call after the family's sweep. */
  forget(mark: string): void {
    this.#children.get(mark)?.release();
    this.#children.delete(mark);
    this.#tellWatchdog();
    this.#needs.interpreter.step(({ journal }) => journal.families.forget(mark));
  }

  /** If we die, the watchdog or else the next start releases these holders of placeholders. Returns a function that takes that back. */
  guardHolders(holders: readonly string[]): () => void {
    this.#holders.add(holders);
    this.#noteHolders();
    return () => {
      this.#holders.delete(holders);
      this.#noteHolders();
    };
  }

  /** Ends what a supervisor left behind when its watchdog died with it. */
  async sweepLeftovers(): Promise<void> {
    for (const family of this.#needs.journal.families.all()) {
      if (family.boot === this.#boot) await sweep(family);
      this.forget(family.mark);
    }
    releaseRecordedHolders(this.#needs.journal.file);
  }

  async close(): Promise<void> {
    this.#tracker[Symbol.dispose]();
    this.#releaseSpare();
    await this.#watchdog.dismiss();
  }

  #noteHolders(): void {
    this.#tellWatchdog();
    recordHolders(this.#needs.journal.file, [...this.#holders].flat());
  }

  #tellWatchdog(): void {
    const families = [...this.#children].map(([mark, child]) => familySoFar(mark, child));
    this.#watchdog.watch(families, [...this.#holders].flat());
  }

  #update(child: SupervisedProcess): void {
    if (this.#children.has(child.family.mark)) this.#remember(child.family.mark, child);
  }

  /** The watchdog is told outside the step, which may have to wait for the journal. */
  #remember(mark: string, child?: SupervisedProcess): void {
    this.#children.set(mark, child);
    this.#tellWatchdog();
    this.#needs.interpreter.step(({ journal }) => journal.families.save(familySoFar(mark, child), this.#boot));
  }
}
