import type { PlanRow } from "../../../../adapters/journal/plans.ts";
import type { Starter } from "../task-jobs.ts";

/** Keeps a plan's remote up to its branch. One push runs at a time, so that none overtakes a later one. */
export class BranchPusher {
  readonly #starter: () => Starter;
  readonly #plan: () => PlanRow;
  readonly #ended = new AbortController();
  #last: Promise<unknown> = Promise.resolve();
  #pushed: { readonly remote: string; readonly tip: string | undefined } | undefined;

  constructor(starter: () => Starter, plan: () => PlanRow) {
    [this.#starter, this.#plan] = [starter, plan];
  }

  /** The signal ends only the wait, since others may wait for the same push. */
  push(signal?: AbortSignal): Promise<void> {
    const { top, branch, terms } = this.#plan();
    const remote = terms.remote?.name;
    if (remote === undefined) return Promise.resolve();
    const pushing = this.#last.then(async () => {
      const { caller, env } = this.#starter();
      const { pool } = await caller.services.workplaces();
      const pushed = this.#pushed?.remote === remote ? this.#pushed.tip : undefined;
      const tip = await pool.pushTip({ top, branch, remote, pushed }, { env, signal: this.#ended.signal });
      this.#pushed = { remote, tip };
    });
    this.#last = pushing.catch(() => {});
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      signal?.addEventListener("abort", () => reject(signal.reason as Error), { once: true });
      pushing.then(resolve, reject);
    });
  }

  stop(): void {
    this.#ended.abort();
  }
}
