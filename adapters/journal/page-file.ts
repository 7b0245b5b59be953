import { closeSync, fdatasyncSync, openSync, readSync, writeSync } from "node:fs";
import { damagedError, explainError } from "./errors.ts";
import { sizeOf } from "./reserve.ts";
import { type Chain, chainsFrom, gapsIn, type Range } from "./unused-bytes.ts";

/** What the pointer map calls the pages that a table or an index consists of. */
const MAPPED_AS = { root: 1, firstOfChain: 3, laterInChain: 4, branch: 5 } as const;
const MAP_ENTRY_BYTES = 5;
/** SQLite leaves the page at this offset to the system's locks. */
const LOCK_OFFSET = 2 ** 30;
const RESERVED_BYTES_OFFSET = 20;
const LOG = { headerBytes: 32, frameHeaderBytes: 24 };

function read(descriptor: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, position));
}

/** The pages that the write-ahead log has a version of. */
export function pagesInLog(file: string, pageSize: number): number[] {
  const [size, frame] = [sizeOf(`${file}-wal`), LOG.frameHeaderBytes + pageSize];
  if (size === 0) return [];
  const descriptor = openSync(`${file}-wal`, "r");
  try {
    return Array.from({ length: Math.floor((size - LOG.headerBytes) / frame) }, (_, index) =>
      read(descriptor, LOG.headerBytes + index * frame, 4).readUInt32BE(),
    );
  } finally {
    closeSync(descriptor);
  }
}

/**
 * The journal's file as pages. It writes only zeros, and only over bytes that SQLite never reads, so neither a reader nor a
 * crash can notice. Use it under the write lock, while the log is empty, on a file with `auto_vacuum`, which has a pointer map.
 */
export class PageFile {
  readonly #file: string;
  readonly #pageSize: number;
  readonly #descriptor: number;
  readonly #usableBytes: number;
  readonly #zeros: Buffer;
  #unsynced = false;

  constructor(file: string, pageSize: number) {
    this.#file = file;
    this.#pageSize = pageSize;
    this.#descriptor = openSync(file, "r+");
    this.#usableBytes = pageSize - read(this.#descriptor, RESERVED_BYTES_OFFSET, 1).readUInt8();
    this.#zeros = Buffer.alloc(pageSize);
  }

  /** Blanks what the page does not use, and what the chains of its long rows do not. Returns how many pages that read. */
  blankUnused(number: number): number {
    try {
      const role = this.#roleOf(number);
      if (role !== MAPPED_AS.root && role !== MAPPED_AS.branch) return 1;
      const page = this.#page(number);
      const [gaps, chains] = [gapsIn(page), chainsFrom(page)];
      for (const gap of gaps) this.#blank(number, page, gap);
      for (const chain of chains) this.#blankEndOf(chain);
      return chains.reduce((sum, { length }) => sum + length, 1);
    } catch (error) {
      if (error instanceof RangeError) throw damagedError(this.#file, `page ${number} is damaged (${error.message})`);
      throw explainError(error, this.#file, "write");
    }
  }

  sync(): void {
    if (this.#unsynced) fdatasyncSync(this.#descriptor);
    this.#unsynced = false;
  }

  /** Only after the connection: closing any descriptor of a file drops all the locks that the process has on it. */
  close(): void {
    closeSync(this.#descriptor);
  }

  #blankEndOf({ first, length, end }: Chain): void {
    let last = first;
    for (let count = 1; count < length; count++) last = this.#page(last, 4).readUInt32BE();
    const page = this.#page(last);
    if (page.readUInt32BE() !== 0 || this.#roleOf(last) !== MAPPED_AS[length === 1 ? "firstOfChain" : "laterInChain"])
      throw new RangeError("a long row does not end where it should");
    this.#blank(last, page, [end, page.length]);
  }

  #blank(number: number, page: Buffer, [start, end]: Range): void {
    if (page.compare(this.#zeros, start, end, start, end) === 0) return;
    writeSync(this.#descriptor, this.#zeros, 0, end - start, (number - 1) * this.#pageSize + start);
    this.#unsynced = true;
  }

  /** Undefined for the schema's first page, the map's own pages and the page of locks. */
  #roleOf(number: number): number | undefined {
    const locks = LOCK_OFFSET / this.#pageSize + 1;
    const pagesPerMap = Math.floor(this.#usableBytes / MAP_ENTRY_BYTES) + 1;
    const place = number - ((number - 2) % pagesPerMap);
    const map = place === locks ? place + 1 : place;
    if (number <= map || number === locks) return undefined;
    return read(this.#descriptor, (map - 1) * this.#pageSize + MAP_ENTRY_BYTES * (number - map - 1), 1).readUInt8();
  }

  #page(number: number, bytes = this.#usableBytes): Buffer {
    return read(this.#descriptor, (number - 1) * this.#pageSize, bytes);
  }
}
