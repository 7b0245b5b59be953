import { setImmediate } from "node:timers/promises";
import type { FurtherTurn } from "../../../../machines/domain/further-turns.ts";
import { hasSpentAll } from "../../../../machines/job-parts/setup.ts";
import type { LiveJob, Note } from "../live/live-job.ts";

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

/** Returns what to call once the agent has been given its no. That steers the note into the turn, if the agent takes it. */
export function addNote(asker: LiveJob, note: Note): () => Promise<void> {
  // A subagent takes no prompt, so its agent is told in its place.
  const job = asker.lineage.find(({ subagent }) => !subagent)!;
  const { actor, conversation } = job;
  const entry = { note, steered: false };
  job.notes.push(entry);
  if (note.reason) actor.send({ type: "noteOwed" });
  return async () => {
    // The adapter sends the no in this turn of the event loop, and the note must follow it.
    await setImmediate();
    const child = conversation.current === job ? conversation.child.busy : undefined;
    entry.steered = (await child?.steer([{ type: "text", text: note.text }]).catch(() => false)) ?? false;
  };
}

/** Takes the notes of a turn that has ended. If a no has ended it, even a note that was steered into it may be lost. */
export function turnForNotes(job: LiveJob): FurtherTurn | undefined {
  const { context } = job.actor.snapshot;
  const otherwise = context.outcome!;
  const owed = job.notes.splice(0).filter(({ note, steered }) => note.reason && (!steered || otherwise.error));
  if (owed.length === 0 || hasSpentAll(context)) return undefined;
  const reason = owed.some(({ note }) => note.reason === "refusal") ? "refusal" : "unanswered";
  const text = owed.map(({ note }) => note.text).join("\n\n");
  return { reason, prompt: [{ type: "text", text }], notice: NOTICES[reason], otherwise };
}
