import { formatDuration } from "../../../machines/domain/duration.ts";
import { gistOf } from "../../../machines/domain/question.ts";
import type { Job } from "../../api/records.ts";
import { activityLine } from "../../text/safe.ts";
import type { Interpreter } from "../runtime/interpreter.ts";
import type { LiveJob } from "./live/live-job.ts";

const WIDTH = 200;

function waitOf(job: LiveJob, now: number): string | null {
  const { snapshot } = job.actor;
  const child = job.conversation.child.actor.snapshot;
  const [approval] = job.approvals.values();
  const [question] = job.questions.values();
  const below = [...job.below].map(({ row }) => (row.origin === "report" ? "its report" : row.conversation));
  if (job.outage) return `its host, which cannot be reached (${job.outage})`;
  if (approval) return `an answer: ${approval.record.summary.replace(/^\[.*?\] /, "")}`;
  if (question) return `an answer: ${gistOf(question.record)}`;
  if (snapshot.matches({ preparing: "settingUp" }))
    return `its set-up: ${job.settings.setUp?.command ?? job.settings.setUp?.installs?.[0]?.command ?? "copying ignored files"}`;
  if (job.verdict?.snapshot.matches({ checking: "before" }))
    return `its check, without the work: ${job.settings.check!.command}`;
  if (job.verdict?.snapshot.matches("checking") && job.settings.check)
    return `its check: ${job.settings.check.command}`;
  if (snapshot.matches("awaitingVerdict"))
    return job.settings.review ? `its review by ${below[0] ?? job.settings.review.agent}` : "its verdict";
  if (snapshot.matches("killingCommand")) return `its ${snapshot.context.started ? "check" : "set-up"} to stop`;
  if (snapshot.matches({ preparing: "openingRecord" }) || snapshot.matches("recording")) return "a checkpoint";
  if (snapshot.matches("approvingCommands")) return "a ruling on its commands";
  if (snapshot.matches("queued") || snapshot.matches("preparing") || snapshot.matches("rejoining"))
    return job.conversation.current === job ? "a free place (maxChildren)" : "its turn";
  if (snapshot.matches({ running: "unplaced" })) return job.remoteTurn?.snapshot.context.waitsFor ?? "a worker";
  if (snapshot.matches({ limited: "waiting" }))
    return `the end of its usage limit, in ${formatDuration(Math.max(0, job.limitEndsAt - now))}`;
  if (snapshot.matches({ limited: { handingOver: "starting" } })) return `${job.settings.onLimit} to take over`;
  if (snapshot.matches("inspecting")) return "the check of its reply";
  if (snapshot.matches("stopping")) return "its agent to stop";
  if (snapshot.matches("running") && !child.matches({ placed: "busy" })) return "its agent to start";
  if (snapshot.hasTag("asleep")) return "a caller, since the restart";
  if (snapshot.matches("running") && job.activity.waitingFor) return job.activity.waitingFor;
  const tasks = snapshot.matches("settling") ? (job.conversation.child.instance?.ownWork.titlesFor(job) ?? []) : [];
  if (below.length + tasks.length > 0) return [...new Set(below), ...tasks].join(", ");
  if (snapshot.matches("running")) return null;
  return snapshot.context.ownWork === "none" ? "its turn to be reported to" : "its agent to go on by itself";
}

export function presentOf(interpreter: Interpreter, job: LiveJob | undefined): Job["now"] {
  if (!job) return null;
  const { text, at } = job.activity;
  const waitingFor = interpreter.waitsForJournal
    ? "the journal, which another program has locked"
    : waitOf(job, interpreter.now());
  return {
    activity: text !== undefined && job.actor.snapshot.matches("running") ? activityLine(text, WIDTH) : null,
    waitingFor: waitingFor && activityLine(waitingFor, WIDTH),
    since: new Date(at).toISOString(),
  };
}
