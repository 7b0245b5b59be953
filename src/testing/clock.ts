import { setImmediate } from "node:timers/promises";
import { DURATION_FORMS, parseDuration } from "../../machines/domain/duration.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import type { Clock } from "../api/options.ts";
import type { Duration } from "../api/orchestrator.ts";

/** Lets promises and fibers come to rest. It does not wait for processes or files. */
export async function rest(): Promise<void> {
  for (let turn = 0; turn < 3; turn++) await setImmediate();
}

/** A clock that moves only when told, so that a test of an hour's timeout takes no time. */
export class VirtualClock implements Clock {
  readonly #timers = new Set<{ readonly at: number; readonly fire: () => void }>();
  #now = 0;

  now(): number {
    return this.#now;
  }

  after(millis: number, fire: () => void): () => void {
    const timer = { at: this.#now + millis, fire };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  /** Fires the timers that fall due, in order, and lets what each sets off come to rest. */
  async advance(duration: Duration): Promise<void> {
    const millis = parseDuration(duration);
    if (millis === undefined)
      throw new AgentctlError("usage.invalid", `"${duration}" is not a duration: ${DURATION_FORMS}.`);
    await rest();
    for (const end = this.#now + millis; this.#now < end || this.nextIn === 0; await rest()) this.jump(end - this.#now);
  }

  /** @internal */
  get nextIn(): number {
    return Math.min(...this.#timers.values().map(({ at }) => at - this.#now));
  }

  /** @internal Moves on by this much, or only to the next timer, which it then fires. */
  jump(millis: number): void {
    this.#now += Math.min(millis, this.nextIn);
    const timer = this.#timers.values().find(({ at }) => at <= this.#now);
    if (timer && this.#timers.delete(timer)) timer.fire();
  }
}
