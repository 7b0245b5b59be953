import { Writable } from "node:stream";

const BACKLOG = 4 * 1024 * 1024;
const PATIENCE = 30_000;

/** A protocol's way out. It lets a slow reader take its time, and notices one that has stopped for good. */
export class PacedOutput extends Writable {
  readonly #target: Writable;
  readonly #patience: number;
  readonly #stall = Promise.withResolvers<void>();
  #progress = Promise.withResolvers<void>();
  #timer: NodeJS.Timeout | undefined;

  /** Resolves when the reader has taken nothing for too long, while we waited for it. */
  readonly stalled: Promise<void> = this.#stall.promise;

  constructor(target: Writable, patience = PATIENCE) {
    super();
    this.#target = target;
    this.#patience = patience;
  }

  // A line at a time. Written as one batch, a backlog would show no progress until all of it had been read.
  override _write(line: Buffer, _: string, done: () => void): void {
    this.#target.write(line, () => {
      done();
      clearTimeout(this.#timer);
      this.#timer = undefined;
      this.#progress.resolve();
      this.#progress = Promise.withResolvers();
    });
  }

  /** Resolves when fewer than this many bytes wait. */
  async room(bytes = BACKLOG): Promise<void> {
    while (this.writableLength >= bytes) {
      this.#timer ??= setTimeout(this.#stall.resolve, this.#patience);
      await this.#progress.promise;
    }
  }
}
