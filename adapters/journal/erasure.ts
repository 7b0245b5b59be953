import type { PageFile } from "./page-file.ts";

/**
 * One pass over the journal's file, which blanks the copies that SQLite leaves when it moves a row, even with `secure_delete`.
 * `VACUUM` would do that too, but nothing can be written until it ends.
 */
export class Erasure {
  #next = 1;
  /** A write can bring any page's content to one that the pass has left behind. */
  readonly #again = new Set<number>();

  noteWritten(pages: readonly number[]): void {
    for (const page of pages) if (page < this.#next) this.#again.add(page);
  }

  /** Reads about `budget` of the file's pages. Returns whether there are more. */
  advance(file: Pick<PageFile, "blankUnused" | "sync">, pageCount: number, budget: number): boolean {
    for (; budget > 0 && this.#next <= pageCount; this.#next++) budget -= file.blankUnused(this.#next);
    // Last, since the same few pages are written over and over.
    for (const page of this.#again) {
      if (budget <= 0) break;
      if (page <= pageCount) budget -= file.blankUnused(page);
      this.#again.delete(page);
    }
    file.sync();
    return this.#next <= pageCount || this.#again.size > 0;
  }
}
