import { dirname } from "node:path";
import { MIB } from "../files/read-file.ts";
import { Semaphore } from "../wire/semaphore.ts";
import { Draft } from "./draft.ts";
import { IN_MEMORY } from "./open.ts";
import type { Removal } from "./removal.ts";
import {
  freeBytes,
  FULL_BELOW_BYTES,
  growReserve,
  MAX_RESERVE_BYTES,
  releaseReserveIfFull,
  sizeOf,
} from "./reserve.ts";
import { JournalBusy, type Store } from "./store.ts";

/** SQLite's default. */
const CHECKPOINT_PAGES = 1000;
/** The write-ahead log outgrows this only while a reader keeps it from being emptied. */
const MAX_LOG_BYTES = 16 * MIB;
const MAX_SLICE = 512;
/** Several times what deleting a row or moving a page adds to the log. */
const ROOM_PER_ROW = 64 * 1024;
const RESERVE_STEP_BYTES = 256 * 1024;

/** Repeats `slice`, with other work in between, while it returns true or throws `JournalBusy`. */
export type Repeat = (slice: () => boolean | Promise<boolean>) => Promise<void>;

/** The journal's room on its disk: the reserve, the write-ahead log and the free pages. Use it between transactions. */
export class Space {
  readonly #store: Store;
  readonly #removal: Pick<Removal, "owesErasure">;
  readonly #file: string;
  readonly #folder: string | undefined;
  readonly #erasures = new Semaphore(1);
  #draft: Draft | undefined;
  #ownReaders = 0;
  #wasFull = false;
  #checkpointsOff = false;
  /** Erases the copies that deleted text has outside the journal. */
  onErase: () => void = () => {};

  constructor(store: Store, file: string, removal: Pick<Removal, "owesErasure">) {
    this.#store = store;
    this.#removal = removal;
    this.#file = file;
    this.#folder = file === IN_MEMORY ? undefined : dirname(file);
  }

  /** How many rows to delete, or pages to move, in one transaction: few enough to be quick, and to fit on the disk. */
  get sliceSize(): number {
    return Math.max(1, Math.min(MAX_SLICE, Math.floor(this.#free() / ROOM_PER_ROW)));
  }

  /** The reserve grows with the journal, whose log cannot need more room than the journal has pages. */
  keepReserve(): void {
    if (this.#folder === undefined) return;
    // Room may have come back since.
    if (this.#checkpointsOff) this.emptyLog();
    const steps = Math.ceil(this.#pageBytes() / RESERVE_STEP_BYTES) + 1;
    growReserve(this.#folder, Math.min(MAX_RESERVE_BYTES, steps * RESERVE_STEP_BYTES));
  }

  /** On a full disk, gives up the reserve and empties the log. False if a reader keeps the log too long to add to. */
  makeRoom(): boolean {
    if (this.#folder === undefined) return true;
    const full = this.#free() < FULL_BELOW_BYTES;
    const logIsLong = (): boolean => sizeOf(`${this.#file}-wal`) > MAX_LOG_BYTES;
    if (!full && !this.#wasFull && !logIsLong()) return true;
    this.#wasFull = full;
    releaseReserveIfFull(this.#folder);
    return this.emptyLog() || !logIsLong();
  }

  /** Copies the log into the journal, if the disk has room for that. False if a reader is in the way. */
  emptyLog(): boolean {
    const fits = this.#logFits();
    this.#checkpointsOff = !fits;
    // A checkpoint that fails keeps the room that it took, which would leave none in which to delete anything.
    this.#store.all(`PRAGMA wal_autocheckpoint = ${fits ? CHECKPOINT_PAGES : 0}`);
    return !fits || this.#store.all<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)")[0]?.busy === 0;
  }

  /** Cuts up to `pages` free pages off the file. Returns whether there are more. */
  shrink(pages: number): boolean {
    const before = this.#store.number("freelist_count");
    if (before > 0) this.#store.transaction(() => this.#store.all(`PRAGMA incremental_vacuum(${pages})`));
    const after = this.#store.number("freelist_count");
    return after > 0 && after < before;
  }

  /**
   * Leaves nothing of the rows that have been deleted until now. False if the disk lacks the room, so that it stays owed.
   * Only rewriting the file will do: even with `secure_delete`, a page keeps copies of the rows that SQLite has moved off it.
   */
  erase(repeat: Repeat): Promise<boolean> {
    return this.#erasures.pass(async () => {
      if (this.#folder === undefined || !this.#removal.owesErasure) return true;
      // What is deleted from now on may be in the draft already, and is owed anew.
      this.#removal.owesErasure = false;
      let isErased = false;
      try {
        return (isErased = await this.#rewrite(repeat));
      } finally {
        this.#removal.owesErasure ||= !isErased;
      }
    });
  }

  /** For `read` on another connection of this process. The file is not replaced meanwhile. */
  async keepingFile<Result>(read: () => Promise<Result>): Promise<Result> {
    this.#ownReaders++;
    try {
      return await read();
    } finally {
      this.#ownReaders--;
    }
  }

  /** Closing runs a checkpoint, which must not take the room that the next start needs. */
  prepareToClose(): void {
    this.#draft?.[Symbol.dispose]();
    if (this.#folder === undefined || !(this.#wasFull || this.#checkpointsOff)) return;
    if (this.#logFits()) {
      this.emptyLog();
      this.keepReserve();
    } else {
      growReserve(this.#folder, MAX_RESERVE_BYTES, 1);
    }
  }

  async #rewrite(repeat: Repeat): Promise<boolean> {
    const withEmptyLog = (work = (): void => {}): Promise<void> =>
      repeat(() => {
        if (!this.emptyLog()) throw new JournalBusy();
        work();
        return false;
      });
    this.onErase();
    await withEmptyLog();
    // A rewrite in place needs a copy in the log and one in a temporary file.
    if (2 * this.#pageBytes() > this.#free()) return false;
    if (await this.#replaceByDraft(repeat)) return true;
    await withEmptyLog(() => this.#store.rewrite());
    await withEmptyLog();
    return true;
  }

  async #replaceByDraft(repeat: Repeat): Promise<boolean> {
    using draft = (this.#draft = new Draft(this.#store, this.#file));
    let isReplaced = false;
    await repeat(() => draft.copySlice());
    await repeat(() => {
      if (this.#ownReaders > 0) throw new JournalBusy();
      isReplaced = draft.replaceJournal();
      return false;
    });
    return isReplaced;
  }

  #logFits(): boolean {
    return this.#folder === undefined || this.#pageBytes() - sizeOf(this.#file) <= this.#free();
  }

  #free(): number {
    return this.#folder === undefined ? Infinity : freeBytes(this.#folder);
  }

  /** The size that the file has once the log is copied into it. */
  #pageBytes(): number {
    return this.#store.number("page_count") * this.#store.number("page_size");
  }
}
