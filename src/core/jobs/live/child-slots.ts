import type { Failure } from "../../../../machines/domain/failure.ts";
import type { LiveChild } from "./live-child.ts";

interface Claim {
  readonly maxChildren: number;
  /** The job's ancestors hold places while they wait for the job, so waiting could be a deadlock. */
  readonly nested: boolean;
  /** The job waits its turn in a pool of workers, already runs elsewhere or inside its parent, or shares its author's place, and so must not wait here. */
  readonly exempt: boolean;
}

export function noRoom(maxChildren: number): Failure {
  return {
    code: "limit.children",
    message: `All ${maxChildren} places for agents are in use (maxChildren). Wait for one of your jobs to end, or do this work yourself.`,
  };
}

/** Shares out the `maxChildren` places. */
export class ChildSlots {
  readonly #claims = new Map<LiveChild, Claim>();
  readonly #exempt = new Set<LiveChild>();
  readonly holders = new Set<LiveChild>();

  get #counted(): Set<LiveChild> {
    return this.holders.difference(this.#exempt);
  }

  get #taken(): number {
    return this.holders.size - this.#exempt.size;
  }

  claim(child: LiveChild, claim: Claim): void {
    if (!claim.exempt) return void this.#claims.set(child, claim);
    this.#exempt.add(child);
    this.#admit(child);
  }

  #admit(child: LiveChild): void {
    this.holders.add(child);
    child.actor.send({ type: "room" });
  }

  leave(child: LiveChild): void {
    this.#claims.delete(child);
    this.#exempt.delete(child);
    this.holders.delete(child);
  }

  /** Whether one more nested claim would get a place, now or after an eviction. */
  hasRoom(maxChildren: number): boolean {
    const freeable = [...this.#counted].filter((child) => child.stopping || child.evictable).length;
    const ahead = [...this.#claims.values()].filter(({ nested }) => nested).length;
    return this.#taken - freeable + ahead < maxChildren;
  }

  /** Call when every snapshot is current. */
  allot(): void {
    if (this.#claims.size === 0) return;
    const holders = [...this.#counted];
    // Evicting a child that cannot resume ends its conversation, so those go last.
    const victims = holders
      .filter((child) => child.evictable)
      .sort((a, b) => Number(a.unresumable) - Number(b.unresumable) || a.lastUsed - b.lastUsed);
    let staying = holders.filter((child) => !child.stopping).length;

    for (const [child, { maxChildren, nested }] of [...this.#claims].sort(
      ([, a], [, b]) => Number(b.nested) - Number(a.nested),
    )) {
      if (this.#taken < maxChildren) {
        this.#claims.delete(child);
        this.#admit(child);
      } else if (staying - victims.length < maxChildren) {
        for (; staying >= maxChildren; staying--) victims.shift()!.actor.send({ type: "release" });
      } else {
        if (nested) child.actor.send({ type: "noRoom", failure: noRoom(maxChildren) });
        continue;
      }
      staying++;
    }
  }
}
