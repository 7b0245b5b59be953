import type { EventBody } from "../../../../machines/domain/events.ts";

export interface Activity {
  readonly text?: string;
  readonly waitingFor?: string;
  readonly at: number;
}

/** Never a tool's output, and never the agent's words: a secret in those may be split between two chunks. */
function activityIn(body: EventBody): string | undefined {
  if (body.type === "message") return "writing";
  if (body.type === "thought") return "thinking";
  if (body.type === "plan") return body.entries.find(({ status }) => status !== "completed")?.content;
  if (body.type !== "tool") return undefined;
  return body.status === "pending" || body.status === "in_progress"
    ? (body.label ?? (body.title || body.kind))
    : "thinking";
}

export function activityAfter(before: Activity, body: EventBody, at: number): Activity {
  if (body.type === "notice" && body.waitingFor !== undefined) return { waitingFor: body.waitingFor, at };
  const text = activityIn(body);
  return text === undefined ? { ...before, at } : { text, at };
}
