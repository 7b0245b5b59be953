import type { Store } from "./store.ts";

/** The `updatedAt` of a conversation that is marked for removal. Any version's `gc` takes such a one for old. */
export const MARKED = -1;
/** Deleting this much text takes about as long as deleting one more row. */
const BYTES_PER_ROW = 16 * 1024;
/** A job's row has entries in several indexes, which lie far apart. */
const ROWS_PER_JOB = 4;

/** The tables whose rows belong to a job, each with its large column. */
const PARTS_OF_A_JOB = Object.entries({ events: "body", approvals: "approval" });

export interface UsePosition {
  readonly updatedAt: number;
  readonly rowid: number;
}

/**
 * A conversation can hold more than one transaction should delete. So one small write marks it, which hides it and its
 * jobs from every table, also after a crash. Its rows are then deleted a slice at a time.
 */
export class Removal {
  readonly #store: Store;
  #marked: Set<string> | undefined;
  /** The file may hold pieces of deleted rows. True at first, since the last supervisor may have left some. */
  owesErasure = true;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Oldest first, which puts every conversation after the one that started it. */
  get marked(): ReadonlySet<string> {
    const sql = `SELECT id FROM conversations WHERE updatedAt = ${MARKED} ORDER BY rowid`;
    return (this.#marked ??= new Set(this.#store.all<{ id: string }>(sql).map(({ id }) => id)));
  }

  /** Call after a rollback, which may have undone a mark. */
  reload(): void {
    this.#marked = undefined;
  }

  mark(conversations: readonly string[]): void {
    const sql = `UPDATE conversations SET state = 'closed', offer = 'null', updatedAt = ${MARKED} WHERE id = ?`;
    for (const id of conversations) this.#store.run(sql, id);
    this.reload();
  }

  /** A hidden job must not keep a new one from using its idempotency key. */
  releaseKey(owner: string, key: string): void {
    const sql = `UPDATE jobs SET idempotencyKey = NULL WHERE owner = ? AND idempotencyKey = ?
                 AND (SELECT updatedAt FROM conversations WHERE id = conversation) = ${MARKED}`;
    if (this.marked.size > 0) this.#store.run(sql, owner, key);
  }

  /** A page of the unmarked conversations that were last used at `time` or before, least recently used first. */
  unusedSince(time: number, after: UsePosition | undefined, size: number) {
    const { updatedAt, rowid } = after ?? { updatedAt: MARKED, rowid: Number.MAX_SAFE_INTEGER };
    const sql = `SELECT id, parent, updatedAt, rowid FROM conversations
                 WHERE (updatedAt, rowid) > (?, ?) AND updatedAt <= ? ORDER BY updatedAt, rowid LIMIT ?`;
    return this.#store.all<UsePosition & { id: string; parent: string | null }>(sql, updatedAt, rowid, time, size);
  }

  /** The conversations that have a job, ended or not, in a tree that has not settled. */
  inUnsettledTrees(): Set<string> {
    const sql = `SELECT DISTINCT below.conversation AS id FROM jobs AS above INDEXED BY jobs_unsettled CROSS JOIN jobs AS below
                 ON below.path >= above.path AND below.path < above.path || '~' WHERE above.settled = 0`;
    return new Set(this.#store.all<{ id: string }>(sql).map(({ id }) => id));
  }

  countJobs(conversation: string): number {
    const sql = "SELECT count(*) AS count FROM jobs WHERE conversation = ?";
    return this.#store.all<{ count: number }>(sql, conversation)[0]?.count ?? 0;
  }

  /**
   * Deletes about `rows` rows of these marked conversations in a transaction of its own, beginning with the last.
   * Returns the conversations that are not gone yet.
   */
  deleteSlice(conversations: readonly string[], rows: number): string[] {
    const left = [...conversations];
    this.owesErasure = true;
    this.#store.transaction(() => {
      for (let budget = rows, id = left.at(-1); budget > 0 && id !== undefined; id = left.at(-1)) {
        const spent = this.#deleteFromNextJob(id, budget);
        if (spent === 0) this.#store.run("DELETE FROM conversations WHERE id = ?", left.pop() ?? null);
        budget -= spent || ROWS_PER_JOB;
      }
    });
    this.reload();
    return left;
  }

  /** Returns how much of the budget that took, which is 0 if the conversation has no job. */
  #deleteFromNextJob(conversation: string, budget: number): number {
    const [job] = this.#store.all<{ id: string; bytes: number }>(
      "SELECT id, octet_length(output) + octet_length(prompt) AS bytes FROM jobs WHERE conversation = ? LIMIT 1",
      conversation,
    );
    if (!job) return 0;
    let spent = 0;
    for (const [table, column] of PARTS_OF_A_JOB) {
      const sql = `SELECT rowid, octet_length(${column}) FROM ${table} WHERE job = ? LIMIT ?`;
      for (const [rowid, bytes] of this.#store.tuples<[number, number]>(sql, [job.id, Math.ceil(budget)])) {
        this.#store.run(`DELETE FROM ${table} WHERE rowid = ?`, rowid);
        spent += 1 + bytes / BYTES_PER_ROW;
        if (spent >= budget) return spent;
      }
    }
    this.#store.run("DELETE FROM jobs WHERE id = ?", job.id);
    return spent + ROWS_PER_JOB + job.bytes / BYTES_PER_ROW;
  }
}
