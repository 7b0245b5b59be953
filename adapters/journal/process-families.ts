import type { Family } from "../process/family.ts";
import type { Store } from "./store.ts";

/** The process families of children that may be alive. If both the supervisor and its watchdog die, the next start finds them here. */
export class ProcessFamilies {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  save({ mark, known, seen }: Family, boot: string): void {
    const members = [...known, ...(seen?.members ?? [])];
    this.#store.run("INSERT OR REPLACE INTO families VALUES (?, ?, ?)", mark, boot, JSON.stringify(members));
  }

  forget(mark: string): void {
    this.#store.run("DELETE FROM families WHERE mark = ?", mark);
  }

  all(): (Family & { readonly boot: string })[] {
    return this.#store
      .all<Record<"mark" | "boot" | "known", string>>("SELECT mark, boot, known FROM families")
      .map(({ mark, boot, known }) => ({ mark, boot, known: JSON.parse(known) as Family["known"], stale: true }));
  }
}
