import type { Clock } from "../../api/options.ts";

/** A timer of the system's that fires this much late has met a busy machine, not a pause. */
const TOLERANCE = 250;
/** How often the clock looks at the time: several times within its shortest timer, and within these bounds. */
const LOOKS = { perTimer: 8, soonest: 50, latest: 5000 };

interface Timer {
  readonly due: number;
  readonly lookEvery: number;
  readonly fire: () => void;
}

const SYSTEM: Clock = {
  now: () => performance.now(),
  after(millis, fire) {
    const timer = setTimeout(fire, Math.ceil(millis));
    return () => clearTimeout(timer);
  },
};

/**
 * Counts the time for which the supervisor has been able to work. A stopped process cannot see that it is stopped, so
 * the clock keeps a look at the time pending, and leaves out whatever passes once that look is overdue.
 */
export class RunningClock implements Clock {
  readonly #base: Clock;
  readonly #timers = new Set<Timer>();
  #now = 0;
  #readAt: number;
  #holds = 0;
  #look: { readonly at: number; readonly withdraw: () => void } | undefined;

  /** `base` is monotonic, and goes on during a pause. */
  constructor(base = SYSTEM) {
    this.#base = base;
    this.#readAt = base.now();
  }

  now(): number {
    const time = this.#base.now();
    const countsUntil = Math.min(time, (this.#look?.at ?? Infinity) + TOLERANCE);
    if (this.#holds === 0) this.#now += Math.max(0, countsUntil - this.#readAt);
    this.#readAt = time;
    return this.#now;
  }

  after(millis: number, fire: () => void): () => void {
    const lookEvery = Math.min(LOOKS.latest, Math.max(LOOKS.soonest, millis / LOOKS.perTimer));
    const timer = { due: this.now() + millis, lookEvery, fire };
    this.#timers.add(timer);
    this.#lookWithin(Math.min(millis, lookEvery));
    return () => {
      if (this.#timers.delete(timer) && this.#timers.size === 0) this.#withdrawLook();
    };
  }

  /** Stops the clock until the returned function is called. */
  hold(): () => void {
    this.now();
    this.#holds++;
    return () => {
      this.now();
      this.#holds--;
    };
  }

  #lookWithin(millis: number): void {
    const at = this.#base.now() + millis;
    if (millis === Infinity || (this.#look && this.#look.at <= at)) return;
    this.#look?.withdraw();
    this.#look = { at, withdraw: this.#base.after(millis, () => this.#fireDueTimers()) };
  }

  #withdrawLook(): void {
    this.now();
    this.#look?.withdraw();
    this.#look = undefined;
  }

  #fireDueTimers(): void {
    this.#withdrawLook();
    const now = this.#now;
    const due = [...this.#timers].filter((timer) => timer.due <= now).sort((a, b) => a.due - b.due);
    // One timer's step may withdraw another.
    for (const timer of due) if (this.#timers.delete(timer)) timer.fire();
    let next = Infinity;
    for (const timer of this.#timers)
      next = Math.min(next, timer.lookEvery, this.#holds > 0 ? Infinity : Math.max(0, timer.due - this.#now));
    this.#lookWithin(next);
  }
}
