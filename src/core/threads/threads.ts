import type { Journal } from "../../../adapters/journal/journal.ts";
import { IN_MEMORY } from "../../../adapters/journal/open.ts";
import type { Computation, ComputationCall, ComputationName } from "./computations.ts";
import { Deadline } from "./deadline.ts";
import { type Queries, type Query, runQuery } from "./queries.ts";
import { ThreadGroup } from "./thread-group.ts";

export interface ComputationLimits {
  /** In milliseconds of the computation's own work: the wait for a thread and the thread's start do not count. */
  readonly deadline: number;
  readonly signal?: AbortSignal | undefined;
}

/** Work that no agent's output should wait for. Reads and computations have threads of their own, so neither starves the other. */
export class Threads {
  readonly #journal: Journal;
  readonly #readers = new ThreadGroup({ entry: "read", size: 2, heapMegabytes: 2048 });
  readonly #computers = new ThreadGroup({ entry: "compute", size: 4, heapMegabytes: 512 });

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  /** Reads the journal on a connection of its own. */
  async read<Name extends keyof Queries>(query: Query<Name>): Promise<ReturnType<Queries[Name]>> {
    const { file, space } = this.#journal;
    // No other connection can see such a journal.
    if (file === IN_MEMORY) return runQuery(this.#journal, query);
    return (await space.keepingFile(() => this.#readers.run({ file, query }))) as ReturnType<Queries[Name]>;
  }

  /** Rejects with an `Overrun` if the computation runs out of time or memory, and with the signal's reason after an abort. */
  async compute<Name extends ComputationName>(
    call: ComputationCall<Name>,
    limits: ComputationLimits,
  ): Promise<ReturnType<Computation<Name>>> {
    const deadline = new Deadline(limits.deadline);
    const signals = limits.signal ? [deadline.signal, limits.signal] : [deadline.signal];
    try {
      return (await this.#computers.run({ ...call, working: deadline.working }, signals)) as ReturnType<
        Computation<Name>
      >;
    } finally {
      deadline.clear();
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#readers.close(), this.#computers.close()]);
  }
}
