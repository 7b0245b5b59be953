import { setImmediate } from "node:timers/promises";
import type { FurtherTurn } from "../../../machines/domain/further-turns.ts";
import { hasSpentAll } from "../../../machines/job-parts/setup.ts";
import type { LiveJob } from "./job.ts";

/** What a model should hear about one of its requests, beyond the bare no that protocols allow. */
export interface Note {
  readonly text: string;
  /** Set if the note is worth a turn of its own. */
  readonly reason?: "refusal" | "unanswered";
}

const GO_ON = "Go on with what you can do without it, and say what is left.";

export const refusalNote = (request: string, reason: string): Note => ({
  text: `The user refused this request: ${request}\nThe user says: ${reason}\nGo on with the task accordingly.`,
  reason: "refusal",
});

export const unansweredNote = (request: string): Note => ({
  text: `Nobody answered this request in time, so it was not allowed: ${request}\nThe user has not refused it. ${GO_ON}`,
  reason: "unanswered",
});

export const NOBODY_THERE: Note = {
  text: "Nobody is there to answer your question. Decide for yourself, and say what you chose.",
};

const NOTICES = {
  refusal: "Gets a further turn, to hear why it was refused.",
  unanswered: "Gets a further turn, to hear that nobody answered.",
};

/** Brings a job's notes to its model: within the turn if the agent takes that, and otherwise by a further turn. */
export class Notes {
  readonly #job: LiveJob;
  #ofThisTurn: { readonly note: Note; steered: boolean }[] = [];

  constructor(job: LiveJob) {
    this.#job = job;
  }

  /** Call within a step. Returns what to call once the agent has been given its no. */
  add(note: Note): () => Promise<void> {
    const { actor, conversation } = this.#job;
    const entry = { note, steered: false };
    this.#ofThisTurn.push(entry);
    if (note.reason) actor.send({ type: "noteOwed" });
    return async () => {
      // The adapter sends the no in this turn of the event loop, and the note must follow it.
      await setImmediate();
      const child = conversation.current === this.#job ? conversation.child.busy : undefined;
      entry.steered = (await child?.steer([{ type: "text", text: note.text }]).catch(() => false)) ?? false;
    };
  }

  /** Call as a turn is reviewed. If a no has ended the turn, a note that was added to it may have been lost with it. */
  takeFurtherTurn(): FurtherTurn | undefined {
    const { context } = this.#job.actor.snapshot;
    const otherwise = context.outcome!;
    const owed = this.#ofThisTurn.filter(({ note, steered }) => note.reason && (!steered || otherwise.error));
    this.#ofThisTurn = [];
    if (owed.length === 0 || hasSpentAll(context)) return undefined;
    const reason = owed.some(({ note }) => note.reason === "refusal") ? "refusal" : "unanswered";
    const text = owed.map(({ note }) => note.text).join("\n\n");
    return { reason, prompt: [{ type: "text", text }], notice: NOTICES[reason], otherwise };
  }
}

/** A subagent takes no prompt, so its agent is told in its place. */
export const notesFor = (job: LiveJob): Notes => job.lineage.find(({ subagent }) => !subagent)!.notes;
