import { Tinypool } from "tinypool";
import type { Journal } from "../../../adapters/journal/journal.ts";
import { IN_MEMORY } from "../../../adapters/journal/open.ts";
import { programPath } from "../../programs.ts";
import { carryOut, type Order, type Tasks } from "./tasks.ts";

const IDLE_TIME = 10_000;

/** Reads the journal in a worker, on a connection of its own, so that no agent's output waits for a search. */
export class Threads {
  readonly #journal: Journal;
  #pool: Tinypool | undefined;

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  async read<Name extends keyof Tasks>(order: Order<Name>): Promise<ReturnType<Tasks[Name]>> {
    const { file } = this.#journal;
    // No other connection can see such a journal.
    if (file === IN_MEMORY) return carryOut(this.#journal, order);
    this.#pool ??= new Tinypool({
      filename: programPath("thread"),
      name: "read",
      minThreads: 0,
      maxThreads: 2,
      idleTimeout: IDLE_TIME,
      execArgv: [],
    });
    return (await this.#pool.run({ file, order })) as ReturnType<Tasks[Name]>;
  }

  async close(): Promise<void> {
    await this.#pool?.destroy();
  }
}
