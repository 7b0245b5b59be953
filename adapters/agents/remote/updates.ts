import type { Update } from "../../../machines/domain/events.ts";
import type { Event } from "../../wire/remote-records.ts";

/** The remote tree as one agent's output. A job below its root is a tool call, and that job's words are thoughts. */
export function updateFor(event: Event, rootDepth: number): Update | undefined {
  const { seq: _, job, conversation, depth, ...body } = event;
  const below = depth > rootDepth;
  const label = below ? `${conversation}: ` : "";
  switch (body.type) {
    case "message":
    case "thought":
      return { ...body, type: below ? "thought" : body.type, messageId: `${job}/${body.messageId}` };
    case "tool":
      return { ...body, toolCallId: `${job}/${body.toolCallId}`, title: label + body.title };
    case "notice":
      return { ...body, text: label + body.text };
    case "plan":
      return below ? undefined : body;
    case "job_started":
    case "job_ended": {
      const status = body.status === undefined ? "in_progress" : body.status === "completed" ? "completed" : "failed";
      return below ? { type: "tool", toolCallId: job, title: conversation, kind: "other", status } : undefined;
    }
    default:
      return undefined;
  }
}
