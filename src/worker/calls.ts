import { updateFor } from "../../adapters/agents/remote/updates.ts";
import {
  type Deliverables,
  Call,
  pack,
  type Part,
  PART_LENGTH,
  type Question,
  type Stretch,
} from "../../adapters/temporal/contract.ts";
import type { Event as Sent } from "../../adapters/wire/remote-records.ts";
import type { TextUpdate } from "../../machines/domain/events.ts";
import { failureOf } from "../../machines/domain/failure.ts";
import type { Backend } from "../api/backend.ts";
import type { Orchestrator } from "../api/orchestrator.ts";
import { addTo } from "./recent-events.ts";

/** Replies whose last part has not been fetched. */
const KEPT = 8;

export async function deliverablesOf(agents: Orchestrator, id: string): Promise<Deliverables> {
  const job = await agents.result(id, { replyLimit: 0 });
  const said: Sent[] = [];
  for await (const event of agents.events(id, { follow: false, types: ["message"] }))
    if (event.depth === job.depth) addTo(said, event);
  const messages = said.map((event) => updateFor(event, job.depth) as TextUpdate);
  const patch = await agents
    .patch(job.conversation)
    .catch((error: unknown) => (failureOf(error).code === "usage.invalid" ? undefined : Promise.reject(error)));
  return {
    messages: messages.map((update) => ({ messageId: update.messageId, text: update.text })),
    output: job.output,
    check: job.check,
    review: job.review,
    changes: job.changes,
    patch,
  };
}

/** Answers what submitters ask of this worker. */
export class CallHandler {
  readonly #agents: Orchestrator;
  readonly #backend: Backend;
  readonly #replies = new Map<string, string>();

  constructor(agents: Orchestrator, backend: Backend) {
    [this.#agents, this.#backend] = [agents, backend];
  }

  async call(call: unknown): Promise<Part> {
    const { question, offset } = Call.parse(call);
    const key = JSON.stringify(question);
    const reply = this.#replies.get(key) ?? pack(await this.#reply(question));
    const more = offset + PART_LENGTH < reply.length;
    this.#replies.delete(key);
    if (more) this.#replies.set(key, reply);
    for (const old of [...this.#replies.keys()].slice(0, -KEPT)) this.#replies.delete(old);
    return { text: reply.slice(offset, offset + PART_LENGTH), more };
  }

  async #reply(question: Question): Promise<object> {
    switch (question.type) {
      case "answer":
        // If another answer came first, the events say so.
        await this.#agents
          .answer(question.approval, { answer: question.answer, reason: question.reason }, "pool")
          .catch((error: unknown) =>
            failureOf(error).code === "approval.not_pending" ? undefined : Promise.reject(error),
          );
        return {};
      case "reply":
        await this.#agents
          .answerQuestion(question.question, question.values, question.by)
          .catch((error: unknown) =>
            failureOf(error).code === "question.unknown" ? undefined : Promise.reject(error),
          );
        return {};
      case "belongings":
        return deliverablesOf(this.#agents, question.job);
      case "events": {
        const { job, after, until } = question;
        const events: Sent[] = [];
        let [cursor, size] = [after, 0];
        // A page of small chunks is little text, and each call costs a workflow.
        while (cursor < until && size < PART_LENGTH) {
          const page = await this.#backend.call("events", { id: job, after: cursor, follow: false });
          for (const event of page.events) if (event.seq <= until) addTo(events, event);
          size += JSON.stringify(page.events).length;
          cursor = page.done ? until : Math.min(until, page.cursor);
        }
        return { after, until: cursor, events } satisfies Stretch;
      }
    }
  }
}
