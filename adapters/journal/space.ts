import { dirname } from "node:path";
import { MIB } from "../files/read-file.ts";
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

/** The journal's room on its disk: the reserve, the write-ahead log and the free pages. Use it between transactions. */
export class Space {
  readonly #store: Store;
  readonly #removal: Pick<Removal, "owesErasure">;
  readonly #file: string;
  readonly #folder: string | undefined;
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

  /** Cuts up to `pages` free pages off the file, and after the last erases what was deleted. Returns whether there are more. */
  shrink(pages: number): boolean {
    const before = this.#number("freelist_count");
    if (before > 0) this.#store.transaction(() => this.#store.all(`PRAGMA incremental_vacuum(${pages})`));
    const after = this.#number("freelist_count");
    if (after > 0 && after < before) return true;
    if (this.#folder !== undefined && this.#removal.owesErasure) this.#erase();
    return false;
  }

  /** Closing runs a checkpoint, which must not take the room that the next start needs. */
  prepareToClose(): void {
    if (this.#folder === undefined || !(this.#wasFull || this.#checkpointsOff)) return;
    if (this.#logFits()) {
      this.emptyLog();
      this.keepReserve();
    } else {
      growReserve(this.#folder, MAX_RESERVE_BYTES, 1);
    }
  }

  /** Only rewriting the file will do: even with `secure_delete`, a page keeps copies of the rows that SQLite has moved off it. */
  #erase(): void {
    this.onErase();
    // Before the rewrite too, which would otherwise be repeated for as long as a reader is in the way.
    if (!this.emptyLog()) throw new JournalBusy();
    // The rewrite needs a copy in the log and one in a temporary file. On a full disk it stays owed, so that `gc` works.
    if (2 * this.#pageBytes() > this.#free()) return;
    this.#store.rewrite();
    if (!this.emptyLog()) throw new JournalBusy();
    this.#removal.owesErasure = false;
  }

  #logFits(): boolean {
    return this.#folder === undefined || this.#pageBytes() - sizeOf(this.#file) <= this.#free();
  }

  #free(): number {
    return this.#folder === undefined ? Infinity : freeBytes(this.#folder);
  }

  /** The size that the file has once the log is copied into it. */
  #pageBytes(): number {
    return this.#number("page_count") * this.#number("page_size");
  }

  #number(pragma: string): number {
    return this.#store.tuples<[number]>(`PRAGMA ${pragma}`, [])[0]?.[0] ?? 0;
  }
}
