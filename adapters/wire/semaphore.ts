// Not Effect's: the CLI uses this too, and Effect takes longer to load (68 ms) than a whole `send`.
/** Lets so many through at a time, in the order in which they came. */
export class Semaphore {
  readonly #waiting = new Set<() => void>();
  #free: number;

  constructor(places: number) {
    this.#free = places;
  }

  /** The signal ends the wait for a place, not the work. */
  async pass<Value>(work: () => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    signal?.throwIfAborted();
    if (this.#free > 0) this.#free--;
    else await this.#queue(signal);
    try {
      return await work();
    } finally {
      const [next] = this.#waiting;
      if (next) next();
      else this.#free++;
    }
  }

  #queue(signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.#waiting.delete(leave);
        signal?.removeEventListener("abort", leave);
        if (signal?.aborted) reject(signal.reason as Error);
        else resolve();
      };
      this.#waiting.add(leave);
      signal?.addEventListener("abort", leave);
    });
  }
}
