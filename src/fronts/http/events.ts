import { z } from "zod";
import type { Event } from "../../../machines/domain/events.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { event as eventShape } from "../../api/domain-shapes.ts";
import { both, count, list, nullable, optional, record, text } from "../../api/shape.ts";
import { API, type Call, type Route, route } from "./route.ts";

const LARGE = 16 * 1024;
const PREVIEW = 1024;

const seq = z
  .string()
  .regex(/^\d{1,15}$/, "must be an event's seq")
  .transform(Number);
const trueOrFalse = z.enum(["true", "false"]).transform((word) => word === "true");
const Paging = z.strictObject({ after: seq.optional(), limit: seq.pipe(z.number().min(1).max(1000)).optional() });

/** Keeps an event's small fields and the beginning of its text. `ref` has the whole. */
function byReference(event: Event): object {
  const bytes = Buffer.byteLength(JSON.stringify(event));
  if (bytes <= LARGE) return event;
  const kept = Object.entries(event).flatMap(([name, value]) =>
    typeof value === "string"
      ? [[name, value.slice(0, PREVIEW).toWellFormed()]]
      : JSON.stringify(value).length <= PREVIEW
        ? [[name, value]]
        : [],
  );
  return { ...Object.fromEntries(kept), ref: `${API}/events/${event.seq}`, bytes };
}

async function history({
  agents,
  id,
  input: { after = 0, limit = 200 },
}: Call<z.output<typeof Paging>>): Promise<object> {
  const events: Event[] = [];
  for await (const event of agents.events(id, { after, follow: false })) {
    if (events.length === limit) return { events, next: events.at(-1)!.seq };
    events.push(byReference(event) as Event);
  }
  return { events, next: null };
}

const ENVELOPE = ["seq", "at", "type", "job", "conversation", "depth"];

async function* serverSent(events: AsyncIterable<Event>, brief = false): AsyncGenerator<string> {
  for await (const event of events)
    yield `id: ${event.seq}\ndata: ${JSON.stringify(event, brief ? ENVELOPE : undefined)}\n\n`;
}

export const EVENT_ROUTES: readonly Route[] = [
  ...["conversations", "jobs"].flatMap((noun) => [
    route(
      `GET /${noun}/{id}/history`,
      "Its subtree's events, a page at a time. One above 16 KiB is cut, and has a `ref`",
      {
        input: Paging,
        output: record({ events: list(both(eventShape, record({ ref: optional(text) }))), next: nullable(count) }),
        serve: history,
      },
    ),
    route(`GET /${noun}/{id}/export`, "Its subtree's transcript", {
      input: z.strictObject({ format: z.enum(["md", "jsonl"]).default("md") }),
      output: "text/plain",
      async serve({ agents, id, input }) {
        await agents.events(id, { after: "now", follow: false })[Symbol.asyncIterator]().next();
        return agents.export(id, input.format);
      },
    }),
  ]),
  route("GET /events", "Server-sent events of a job or conversation from its beginning, or of every tree from now", {
    input: z.strictObject({
      id: z.string().optional(),
      after: seq.optional(),
      types: z
        .string()
        .transform((names) => names.split(","))
        .optional(),
      follow: trueOrFalse.optional(),
      brief: trueOrFalse.optional(),
    }),
    output: "text/event-stream",
    async serve({ agents, input: { id = null, after, types, follow, brief }, lastEventId, signal }) {
      const resumed = seq.safeParse(lastEventId);
      if (lastEventId && resumed.error)
        throw new AgentctlError("usage.invalid", "Last-Event-ID must be an event's seq.");
      // An unknown id is refused here, while there is still a status to say so with.
      await agents.events(id, { after: "now", follow: false })[Symbol.asyncIterator]().next();
      const from = resumed.data ?? after ?? (id === null ? "now" : 0);
      return serverSent(
        agents.events(id, { after: from, types: types as Event["type"][] | undefined, follow, signal }),
        brief,
      );
    },
  }),
  route("GET /events/{id}", "One event, whole, by its seq", {
    output: eventShape,
    async serve({ agents, id }) {
      const wanted = seq.safeParse(id).data;
      if (wanted)
        for await (const event of agents.events(null, { after: wanted - 1, follow: false })) {
          if (event.seq === wanted) return event;
          break;
        }
      throw new AgentctlError("job.unknown", `There is no event ${id}.`);
    },
  }),
];
