import type { SQLInputValue } from "node:sqlite";
import { type EventPage, Events } from "./events.ts";
import { type JobRow, Jobs } from "./jobs.ts";
import type { Removal } from "./removal.ts";
import type { Store } from "./store.ts";

/** The jobs, as if the conversations that are marked for removal were gone already. */
export class JobsBesideRemoval extends Jobs {
  readonly #removal: Removal;

  constructor(store: Store, removal: Removal) {
    super(store);
    this.#removal = removal;
    this.hiding(({ conversation }) => removal.marked.has(conversation));
  }

  override insert(row: JobRow, extra?: Readonly<Record<string, SQLInputValue>>): void {
    if (row.idempotencyKey !== null) this.#removal.releaseKey(row.owner, row.idempotencyKey);
    super.insert(row, extra);
  }
}

/** The events, likewise. */
export class EventsBesideRemoval extends Events {
  readonly #removal: Removal;

  constructor(store: Store, removal: Removal) {
    super(store);
    this.#removal = removal;
  }

  override read(...query: Parameters<Events["read"]>): EventPage {
    const page = super.read(...query);
    const { marked } = this.#removal;
    if (marked.size === 0) return page;
    return { ...page, events: page.events.filter(({ conversation }) => !marked.has(conversation)) };
  }
}
