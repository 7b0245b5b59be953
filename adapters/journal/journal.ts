import { Approvals } from "./approvals.ts";
import { Conversations } from "./conversations.ts";
import { Events } from "./events.ts";
import { Families } from "./families.ts";
import { Jobs } from "./jobs.ts";
import { Rules } from "./rules.ts";
import { Store, type StoreOptions } from "./store.ts";
import { Tokens } from "./tokens.ts";

/** All that agentctl remembers. It has one writer, the holder of the lock. */
export class Journal {
  readonly #store: Store;
  readonly conversations: Conversations;
  readonly jobs: Jobs;
  readonly approvals: Approvals;
  readonly events: Events;
  readonly families: Families;
  readonly rules: Rules;
  readonly tokens: Tokens;
  readonly file: string;

  constructor(file: string, options?: StoreOptions) {
    const store = (this.#store = new Store(file, options));
    this.file = file;
    this.rules = new Rules(store);
    this.tokens = new Tokens(store);
    this.conversations = new Conversations(store);
    this.jobs = new Jobs(store);
    this.approvals = new Approvals(store);
    this.events = new Events(store);
    this.families = new Families(store);
  }

  /** Waiting events go first, so the step sees all the text that came before it. */
  transaction(work: () => void, synced = false): void {
    this.#store.transaction(() => {
      this.events.flush();
      work();
      this.events.flush();
    }, synced);
  }

  /** Gives the space of deleted rows back to the file system. */
  shrink(): void {
    this.#store.all("PRAGMA incremental_vacuum");
    this.#store.all("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  close(): void {
    this.#store.close();
  }
}
