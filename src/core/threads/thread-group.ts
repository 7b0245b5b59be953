import { Tinypool } from "tinypool";
import { programPath } from "../../programs.ts";
import { Overrun } from "./overrun.ts";

const IDLE_TIME = 10_000;
/** Node ends a thread at its heap limit, but the whole process if one collection overshoots that limit by 16 MB. */
const YOUNG_MEGABYTES = 12;

export interface ThreadGroupOptions {
  /** The function of worker.ts that the threads call. */
  readonly entry: "read" | "compute";
  readonly size: number;
  readonly heapMegabytes: number;
}

/**
 * Runs calls in order of arrival on a few threads, which start on demand.
 *
 * Each thread has a Tinypool to itself, which goes when a call is aborted or fails. A shared Tinypool would start no
 * thread for the calls in its queue after losing one, and could hand a call to the very thread that it is ending.
 */
export class ThreadGroup {
  readonly #options: ThreadGroupOptions;
  readonly #idle: Tinypool[] = [];
  readonly #waiting = new Set<() => void>();
  readonly #running = new Set<Promise<unknown>>();
  readonly #closing = new AbortController();
  #freePlaces: number;

  constructor(options: ThreadGroupOptions) {
    this.#options = options;
    this.#freePlaces = options.size;
  }

  /** An abort rejects with the signal's reason, once the thread has ended. */
  async run(call: unknown, signals: readonly AbortSignal[] = []): Promise<unknown> {
    const signal = AbortSignal.any([this.#closing.signal, ...signals]);
    await this.#takePlace(signal);
    const running = this.#runOnThread(call, signal);
    this.#running.add(running);
    try {
      return await running;
    } finally {
      this.#running.delete(running);
      this.#passPlaceOn();
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error("The supervisor has closed."));
    await Promise.allSettled(this.#running);
    await Promise.allSettled(this.#idle.splice(0).map((thread) => thread.destroy()));
  }

  async #takePlace(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (this.#freePlaces > 0) {
      this.#freePlaces--;
      return;
    }
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const giveUp = (): void => {
      if (this.#waiting.delete(resolve)) reject(signal.reason);
    };
    this.#waiting.add(resolve);
    signal.addEventListener("abort", giveUp);
    await promise.finally(() => signal.removeEventListener("abort", giveUp));
  }

  #passPlaceOn(): void {
    const [next] = this.#waiting;
    if (next) {
      this.#waiting.delete(next);
      next();
    } else this.#freePlaces++;
  }

  async #runOnThread(call: unknown, signal: AbortSignal): Promise<unknown> {
    signal.throwIfAborted();
    const thread = this.#idle.pop() ?? this.#newThread();
    const { promise: cutShort, reject } = Promise.withResolvers<never>();
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    // A thread that cannot start says so here, and leaves its call in the queue.
    thread.on("error", reject);
    try {
      const result: unknown = await Promise.race([cutShort, thread.run(call)]);
      this.#idle.push(thread);
      return result;
    } catch (error) {
      await thread.destroy().catch(() => {});
      const outOfMemory = (error as NodeJS.ErrnoException | null)?.code === "ERR_WORKER_OUT_OF_MEMORY";
      throw outOfMemory ? new Overrun(`needs more than ${this.#options.heapMegabytes} MB of memory`) : error;
    } finally {
      signal.removeEventListener("abort", abort);
      thread.off("error", reject);
    }
  }

  #newThread(): Tinypool {
    const thread = new Tinypool({
      filename: programPath("thread"),
      name: this.#options.entry,
      minThreads: 0,
      maxThreads: 1,
      idleTimeout: IDLE_TIME,
      execArgv: [],
      resourceLimits: {
        maxOldGenerationSizeMb: this.#options.heapMegabytes,
        maxYoungGenerationSizeMb: YOUNG_MEGABYTES,
      },
    });
    // The death of a thread that has no call harms nobody: the next call starts another.
    thread.on("error", () => {});
    return thread;
  }
}
