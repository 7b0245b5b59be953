import type { JobEvent } from "../../../machines/domain/job-contract.ts";
import { schemaMismatch } from "../../../machines/domain/job-endings.ts";
import type { JournalReader } from "../runtime/step.ts";
import { repairPrompt } from "../schema/prompts.ts";
import { readReply } from "../schema/replies.ts";
import type { JsonSchema } from "../schema/types.ts";
import type { Services } from "../services.ts";

/** Looks at a turn that has completed, and either accepts it or asks for a further one. */
export type Inspection = (signal: AbortSignal) => Promise<Extract<JobEvent, { type: "accepted" | "rejected" }>>;

/** What the agent said last, after the event with this `seq`. */
export function lastMessage(
  journal: JournalReader,
  job: string,
  after: number,
): { readonly text: string; readonly seq: number } {
  let last = { messageId: "", text: "", seq: after };
  for (const event of journal.events.messagesOf(job, after))
    last = { ...event, text: event.messageId === last.messageId ? last.text + event.text : event.text };
  return last;
}

export function schemaInspection(
  services: Pick<Services, "journal" | "threads">,
  job: string,
  schema: JsonSchema,
): Inspection {
  let inspectedUpTo = 0;
  return async (signal) => {
    const { text, seq } = lastMessage(services.journal, job, inspectedUpTo);
    inspectedUpTo = seq;
    const reading = await readReply(await services.threads(), schema, text, signal);
    if (!("flaw" in reading)) return { type: "accepted", output: reading };
    const { flaw } = reading;
    return {
      type: "rejected",
      further: {
        reason: "repair",
        prompt: repairPrompt(schema, text, flaw),
        notice: `The reply does not fit the schema (${flaw}), so the agent gets a turn to repair it.`,
        otherwise: schemaMismatch(flaw),
      },
    };
  };
}
