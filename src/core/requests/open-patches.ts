import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Caller } from "../jobs/caller.ts";

/** A part is sent once it has this many characters. */
const PART_LENGTH = 200_000;

/** The patches that one caller has begun to read. Each holds a file open until its last part, or until the caller goes. */
class OpenPatches {
  readonly #open = new Map<number, AsyncGenerator<string>>();
  #last = 0;
  #closed = false;

  add(pieces: AsyncGenerator<string>): number {
    this.#open.set(++this.#last, pieces);
    return this.#last;
  }

  async nextPart(number: number): Promise<{ readonly patch: string; readonly rest?: number }> {
    const pieces = this.#open.get(number);
    if (!pieces) throw new AgentctlError("usage.invalid", "That patch is not being read. Ask for it from its start.");
    this.#open.delete(number);
    let patch = "";
    while (patch.length < PART_LENGTH) {
      const piece = await pieces.next();
      if (piece.done) return { patch };
      patch += piece.value;
    }
    this.#open.set(number, pieces);
    if (this.#closed) await this.close();
    return { patch, rest: number };
  }

  async close(): Promise<void> {
    const open = [...this.#open.values()];
    this.#closed = true;
    this.#open.clear();
    await Promise.allSettled(open.map((pieces) => pieces.return(undefined)));
  }
}

const BY_CALLER = new WeakMap<Caller, OpenPatches>();

export function openPatchesOf(caller: Caller): OpenPatches {
  if (!BY_CALLER.has(caller)) BY_CALLER.set(caller, new OpenPatches());
  return BY_CALLER.get(caller)!;
}
