/** The key for any child that has come to rest, and any job that has come or gone. */
export const LOAD = "load";

/** The key for any event at all. */
export const EVERYTHING = "*";

/** Wakes those who wait on a job or a conversation once a change to it has been committed. */
export class Changes {
  readonly #watchers = new Map<string, Set<() => void>>();
  readonly #touched = new Set<string>();
  #ended: { readonly error: unknown } | undefined;

  touch(keys: Iterable<string>): void {
    for (const key of keys) this.#touched.add(key);
  }

  publish(): void {
    const keys = [...this.#touched];
    this.#touched.clear();
    for (const key of keys) for (const wake of this.#watchers.get(key) ?? []) wake();
  }

  /** Fails every wait, now and later. */
  end(error: unknown): void {
    this.#ended ??= { error };
    this.touch(this.#watchers.keys());
    this.publish();
  }

  throwIfEnded(): void {
    if (this.#ended) throw this.#ended.error;
  }

  /** Resolves with the first truthy result of `look`, which runs now and after each change to one of the keys. */
  async until<Result>(
    keys: readonly string[],
    look: () => Result | false | undefined,
    signal?: AbortSignal,
  ): Promise<Result> {
    for (;;) {
      signal?.throwIfAborted();
      this.throwIfEnded();
      const result = look();
      if (result) return result;
      await this.#next(keys, signal);
    }
  }

  #next(keys: readonly string[], signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        for (const key of keys) {
          const watchers = this.#watchers.get(key);
          if (watchers?.delete(wake) && watchers.size === 0) this.#watchers.delete(key);
        }
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      for (const key of keys) this.#watchers.set(key, (this.#watchers.get(key) ?? new Set()).add(wake));
      signal?.addEventListener("abort", wake);
    });
  }
}
