import type { Event } from "../../../machines/domain/events.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Job } from "../../api/records.ts";
import { labelOf } from "../../text/label.ts";
import { activityLine } from "../../text/safe.ts";
import { REPLY_LIMIT } from "./fit.ts";
import { type Pending, pendingOf } from "./questions.ts";

const PROGRESS = { gap: 250, heartbeat: 5000, width: 200 };
const ASKING: readonly Event["type"][] = ["approval_requested", "question_asked"];
const ACTIVITY: readonly Event["type"][] = ["job_started", "message", "tool"];

export interface Waiter {
  readonly orchestrator: Orchestrator;
  /** The host has withdrawn the request. The job goes on. */
  readonly signal: AbortSignal;
  readonly progress: ((message: string) => void) | undefined;
  /** Is told of each pending approval and question, perhaps more than once. True ends the wait. */
  readonly onPending: (pending: Pending, over: AbortSignal) => boolean | Promise<boolean>;
}

/** Inside a tree the gate is elsewhere, and none of this caller's business. */
export async function pendingIn(orchestrator: Orchestrator, job: Job): Promise<Pending[]> {
  return job.settled || orchestrator.inside ? [] : pendingUnder(orchestrator, job.id);
}

export async function pendingUnder(orchestrator: Orchestrator, job: string): Promise<Pending[]> {
  return (await Promise.all([orchestrator.approvals(job), orchestrator.questions(job)])).flat();
}

/** Returns a function that takes each event. Silence is reported too, since a host may take silence for a hang. */
function reporter(progress: (message: string) => void, over: AbortSignal): (event: Event) => void {
  let [latest, said, sent, sentAt] = ["Waiting for its turn", "", "", -Infinity];
  function report(): void {
    const quiet = performance.now() - sentAt;
    if (over.aborted || quiet < (latest === sent ? PROGRESS.heartbeat : PROGRESS.gap)) return;
    [sent, sentAt] = [latest, performance.now()];
    progress(activityLine(latest, PROGRESS.width));
  }
  const timer = setInterval(report, PROGRESS.gap);
  over.addEventListener("abort", () => clearInterval(timer));
  return (event) => {
    said = event.type === "message" ? (said + event.text).slice(-PROGRESS.width / 2) : "";
    latest =
      "approval" in event
        ? event.approval.summary
        : `${labelOf(event)} ${event.type === "tool" ? (event.label ?? event.title) : "question" in event ? event.question.text : said || "started"}`;
    report();
  };
}

/** The jobs once they have settled, or as they stand when the time is up or the wait was ended. */
export async function waitOn(
  { orchestrator, signal, progress, onPending }: Waiter,
  ids: readonly string[],
  { seconds, any }: { readonly seconds?: number; readonly any?: boolean } = {},
): Promise<Job[]> {
  const over = new AbortController();
  const report = progress && reporter(progress, over.signal);

  async function followEvents(id: string): Promise<void> {
    const types = [...ASKING, ...(report ? ACTIVITY : [])];
    for await (const event of orchestrator.events(id, { types, signal: over.signal })) {
      report?.(event);
      if (pendingOf(event)?.answeredBy !== null || orchestrator.inside) continue;
      for (const pending of await pendingUnder(orchestrator, id))
        void Promise.resolve(onPending(pending, over.signal)).then((enough) => enough && over.abort());
    }
  }
  // Whatever fails here fails the wait as well.
  if (report || !orchestrator.inside) for (const id of ids) followEvents(id).catch(() => {});

  const options = { replyLimit: REPLY_LIMIT };
  try {
    return await orchestrator.wait(ids, {
      ...options,
      any,
      timeout: seconds,
      signal: AbortSignal.any([signal, over.signal]),
    });
  } catch (error) {
    if (!over.signal.aborted) throw error;
    return await Promise.all(ids.map((id) => orchestrator.result(id, options)));
  } finally {
    over.abort();
  }
}
