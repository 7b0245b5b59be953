import { Overrun } from "./overrun.ts";

const TICK = 50;

/** A flag in shared memory, which a thread raises while a call's own work runs. */
export type WorkingFlag = Int32Array<SharedArrayBuffer>;

/**
 * Aborts once a thread has worked for so many milliseconds. The time is counted in ticks and not read from a clock, so
 * a pause of the whole process costs a call one tick, however long the pause was.
 */
export class Deadline {
  readonly working: WorkingFlag = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  readonly #passed = new AbortController();
  readonly signal = this.#passed.signal;
  readonly #timer: NodeJS.Timeout;

  constructor(milliseconds: number) {
    let spent = 0;
    this.#timer = setInterval(() => {
      spent += TICK * Atomics.load(this.working, 0);
      if (spent > milliseconds) this.#passed.abort(new Overrun(`takes longer than ${milliseconds / 1000} s`));
    }, TICK);
  }

  clear(): void {
    clearInterval(this.#timer);
  }
}
