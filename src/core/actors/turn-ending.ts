import type { Journal } from "../../../adapters/journal/journal.ts";
import type { JobEvent } from "../../../machines/domain/job-contract.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";
import { withAlternatives } from "../config/agents.ts";
import type { LiveJob } from "./job.ts";

/** What the agent said last, after the event with this `seq`. */
export function lastMessage(
  journal: Journal,
  job: string,
  after: number,
): { readonly text: string; readonly seq: number } {
  let last = { messageId: "", text: "", seq: after };
  for (const event of journal.events.messagesOf(job, after)) {
    last = { ...event, text: event.messageId === last.messageId ? last.text + event.text : event.text };
  }
  return last;
}

/** The adapter's outcome with what only the core knows: who else could do the job, and whether the reply fits its schema. */
export function turnEnding(journal: Journal, job: LiveJob, outcome: Outcome): JobEvent {
  const { expected, tree, row, conversation } = job;
  if (outcome.error)
    return {
      type: "turnEnded",
      outcome: {
        ...outcome,
        error: withAlternatives(outcome.error, row.agent, () => job.config, tree.env ?? {}, conversation.cwd),
      },
    };
  if (!expected) return { type: "turnEnded", outcome };

  const reading = expected.read(lastMessage(journal, job.id, job.answeredUpTo).text);
  if ("flaw" in reading) return { type: "turnEnded", outcome, flaw: reading.flaw };
  journal.jobs.update(job.id, { output: reading });
  return { type: "turnEnded", outcome };
}
