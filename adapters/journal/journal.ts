import { Approvals } from "./approvals.ts";
import { EventsBesideRemoval, JobsBesideRemoval } from "./beside-removal.ts";
import { Conversations } from "./conversations.ts";
import { removeDraftOf } from "./draft.ts";
import type { Events } from "./events.ts";
import type { Jobs } from "./jobs.ts";
import { Listing } from "./listing.ts";
import { Plans, Tasks } from "./plans.ts";
import { ProcessFamilies } from "./process-families.ts";
import { Removal } from "./removal.ts";
import { Rules } from "./rules.ts";
import { Space } from "./space.ts";
import { Store, type StoreOptions } from "./store.ts";
import { Tokens } from "./tokens.ts";
import { Verdicts } from "./verdicts.ts";
import { Workspaces } from "./workspaces.ts";
import { Writes } from "./writes.ts";

/** How much text is stored between two looks at the reserve. */
const CHARS_PER_RESERVE_CHECK = 128 * 1024;

/** All that agentctl remembers. The journal has one writer, the holder of the lock. */
export class Journal {
  readonly #store: Store;
  readonly conversations: Conversations;
  readonly jobs: Jobs;
  readonly approvals: Approvals;
  readonly events: Events;
  readonly families: ProcessFamilies;
  readonly plans: Plans;
  readonly rules: Rules;
  readonly tasks: Tasks;
  readonly tokens: Tokens;
  readonly verdicts: Verdicts;
  readonly workspaces: Workspaces;
  readonly writes: Writes;
  readonly removal: Removal;
  readonly space: Space;
  readonly listing: Listing;
  readonly file: string;
  #nextReserveCheck = CHARS_PER_RESERVE_CHECK;

  constructor(file: string, options?: StoreOptions) {
    const store = (this.#store = new Store(file, options));
    const removal = (this.removal = new Removal(store));
    this.file = file;
    this.space = new Space(store, file, removal);
    this.listing = new Listing(store);
    this.plans = new Plans(store);
    this.rules = new Rules(store);
    this.tasks = new Tasks(store);
    this.tokens = new Tokens(store);
    this.verdicts = new Verdicts(store);
    this.workspaces = new Workspaces(store);
    this.writes = new Writes(store);
    this.conversations = new Conversations(store).hiding(({ id }) => removal.marked.has(id));
    this.jobs = new JobsBesideRemoval(store, removal);
    this.approvals = new Approvals(store).hiding(({ approval }) => removal.marked.has(approval.conversation));
    this.events = new EventsBesideRemoval(store, removal);
    this.families = new ProcessFamilies(store);
    if (options?.readOnly) return;
    this.#tendSpace(() => removeDraftOf(file));
    this.#tendSpace(() => this.space.makeRoom());
  }

  /** Waiting events go first, so the step sees all the text that came before it. */
  transaction(work: () => void, synced = false): void {
    try {
      this.#store.transaction(() => {
        this.events.flush();
        work();
        this.events.flush();
      }, synced);
    } catch (error) {
      this.removal.reload();
      throw error;
    }
    // A new job is synced, so the first job makes the reserve, and a daemon's start does not wait for it.
    if (synced || this.#store.encodedChars >= this.#nextReserveCheck) {
      this.#nextReserveCheck = this.#store.encodedChars + CHARS_PER_RESERVE_CHECK;
      this.#tendSpace(() => this.space.keepReserve());
    }
  }

  close(): void {
    this.#tendSpace(() => this.space.prepareToClose());
    this.#store.close();
  }

  #tendSpace(chore: () => void): void {
    try {
      chore();
    } catch {
      // The caller's own work has succeeded. If the disk has a fault, the next statement reports it.
    }
  }
}
