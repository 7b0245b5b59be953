import type { Failure } from "../../machines/failure.ts";
import type { LiveChild } from "./actors/child.ts";

interface Claim {
  readonly maxChildren: number;
  /** Its ancestors hold places while they wait for it, so waiting could be a deadlock. */
  readonly nested: boolean;
}

export function noRoom(maxChildren: number): Failure {
  return {
    code: "limit.children",
    message: `All ${maxChildren} places for agents are in use (maxChildren). Wait for one of your jobs to end, or do this work yourself.`,
  };
}

/** Shares out the `maxChildren` places. */
export class Pool {
  readonly #claims = new Map<LiveChild, Claim>();
  readonly holders = new Set<LiveChild>();

  claim(child: LiveChild, claim: Claim): void {
    this.#claims.set(child, claim);
  }

  leave(child: LiveChild): void {
    this.#claims.delete(child);
    this.holders.delete(child);
  }

  /** Whether one more nested claim would get a place, now or after an eviction. */
  hasRoom(maxChildren: number): boolean {
    const freeable = [...this.holders].filter((child) => child.stopping || child.evictable).length;
    const ahead = [...this.#claims.values()].filter(({ nested }) => nested).length;
    return this.holders.size - freeable + ahead < maxChildren;
  }

  /** Call when every snapshot is current. */
  allot(): void {
    if (this.#claims.size === 0) return;
    const holders = [...this.holders];
    // Evicting a child that cannot resume ends its conversation, so those go last.
    const victims = holders
      .filter((child) => child.evictable)
      .sort((a, b) => Number(a.fragile) - Number(b.fragile) || a.lastUsed - b.lastUsed);
    let staying = holders.filter((child) => !child.stopping).length;

    for (const [child, { maxChildren, nested }] of [...this.#claims].sort(
      ([, a], [, b]) => Number(b.nested) - Number(a.nested),
    )) {
      if (this.holders.size < maxChildren) {
        this.#claims.delete(child);
        this.holders.add(child);
        child.actor.send({ type: "room" });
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
