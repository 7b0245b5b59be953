import type { EventBody } from "../../machines/domain/events.ts";
import type { Job } from "../api/records.ts";
import { activityLine } from "../text/safe.ts";
import type { LiveJob } from "./actors/job.ts";
import type { Supervisor } from "./supervisor.ts";

const WIDTH = 200;

/** Never a tool's output, and never the agent's words: a secret in those may be split between two chunks. */
export function activityIn(body: EventBody): string | undefined {
  if (body.type === "message") return "writing";
  if (body.type === "thought") return "thinking";
  if (body.type === "plan") return body.entries.find(({ status }) => status !== "completed")?.content;
  if (body.type !== "tool") return undefined;
  return body.status === "pending" || body.status === "in_progress" ? body.title || body.kind : "thinking";
}

function waitOf(job: LiveJob): string | null {
  const { snapshot } = job.actor;
  const child = job.conversation.child.actor.snapshot;
  const [approval] = job.approvals.values();
  const below = [...job.below].map(({ row }) => (row.origin === "report" ? "its report" : row.conversation));
  if (job.remoteTurn?.outage) return `its host, which cannot be reached (${job.remoteTurn.outage})`;
  if (approval) return `an answer: ${approval.record.summary.replace(/^\[.*?\] /, "")}`;
  if (snapshot.matches("queued") || snapshot.matches("rejoining"))
    return job.conversation.current === job ? "a free place (maxChildren)" : "its turn";
  if (snapshot.matches({ running: "unplaced" })) return job.remoteTurn?.actor.snapshot.context.waitsFor ?? "a worker";
  if (snapshot.matches("reviewing")) return "the check of its reply";
  if (snapshot.matches("stopping")) return "its agent to stop";
  if (snapshot.matches("running") && !child.matches({ placed: "busy" })) return "its agent to start";
  if (snapshot.hasTag("asleep")) return "a caller, since the restart";
  if (below.length > 0) return [...new Set(below)].join(", ");
  return snapshot.matches("running") ? null : "its turn to be reported to";
}

export function presentOf({ interpreter }: Supervisor, job: LiveJob | undefined): Job["now"] {
  if (!job) return null;
  const { text, at } = job.activity;
  const waitingFor = interpreter.waitsForJournal ? "the journal, which another program has locked" : waitOf(job);
  return {
    activity: text !== undefined && job.actor.snapshot.matches("running") ? activityLine(text, WIDTH) : null,
    waitingFor: waitingFor && activityLine(waitingFor, WIDTH),
    since: new Date(at).toISOString(),
  };
}
