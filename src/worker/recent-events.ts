import type { Stretch } from "../../adapters/temporal/contract.ts";
import { type Event as Sent, readEvent } from "../../adapters/wire/remote-records.ts";
import type { Event } from "../../machines/domain/events.ts";

export interface EventLimits {
  readonly age: number;
  /** In characters of JSON. */
  readonly size: number;
}

/** A submitter must ask for any older events that it has not read. */
export const RECENT_EVENT_LIMITS = {
  heartbeat: { age: 10_000, size: 200_000 },
  result: { age: Infinity, size: 50_000 },
} as const;

/** Adds an event as a submitter reads it. Adjacent text becomes one event, with the `seq` of the last. */
export function addTo(events: Sent[], event: Event): void {
  const [[next], last] = [readEvent(event), events.at(-1)];
  if (!next || next.type === "usage") return;
  const runsOn =
    last !== undefined &&
    "messageId" in last &&
    "messageId" in next &&
    !last.content &&
    !next.content &&
    (["type", "job", "messageId"] as const).every((key) => last[key] === next[key]);
  if (runsOn) events[events.length - 1] = { ...next, text: last.text + next.text };
  else events.push(next);
}

/** The latest events of a tree. A reader's cursor always falls between two pieces, so text is joined only within one. */
export class RecentEvents {
  #pieces: { readonly after: number; readonly events: Sent[]; readonly size: number; readonly at: number }[] = [];
  #open: Sent[] = [];
  #sealed = 0;
  #newest = 0;
  #held = 0;

  add(event: Event): void {
    addTo(this.#open, event);
    this.#newest = event.seq;
    // While no heartbeat gets through, nothing else would bound the open piece.
    if ((this.#held += JSON.stringify(event).length) > 10 * RECENT_EVENT_LIMITS.heartbeat.size) this.#seal(-Infinity);
  }

  latest(now: number, limits: EventLimits): Stretch {
    this.#seal(now);
    const pieces = this.#within(now, limits);
    return {
      after: pieces[0]?.after ?? this.#newest,
      until: this.#newest,
      events: pieces.flatMap(({ events }) => events),
    };
  }

  #seal(at: number): void {
    if (this.#newest === this.#sealed) return;
    this.#pieces.push({ after: this.#sealed, events: this.#open, size: JSON.stringify(this.#open).length, at });
    this.#pieces = this.#within(at, { ...RECENT_EVENT_LIMITS.heartbeat, age: Infinity });
    [this.#open, this.#sealed, this.#held] = [[], this.#newest, 0];
  }

  #within(now: number, { age, size }: EventLimits) {
    let total = 0;
    return this.#pieces.slice(
      this.#pieces.findLastIndex((piece) => (total += piece.size) > size || now - piece.at > age) + 1,
    );
  }
}
