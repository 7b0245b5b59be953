// What approvals and questions have in common.
import type { Denial } from "../../../../machines/domain/approval.ts";
import { nobodyToAsk } from "../../../../machines/domain/job-endings.ts";
import { runsOwnWork } from "../../../../machines/job-parts/setup.ts";
import { activityLine, revealed } from "../../../text/safe.ts";
import type { Step } from "../../runtime/step.ts";
import type { JobServices } from "../job-services.ts";
import type { LiveJob } from "../live/live-job.ts";
import { amendConversation, storeFacts } from "../store-job.ts";

const KEPT_DENIALS = 10;
const WIDTH = 200;

export type AskingServices = Pick<
  JobServices,
  "interpreter" | "journal" | "secrets" | "options" | "threads" | "notifier" | "approvals" | "questions"
>;

/** Only a job that has its turn, asks about its commands or waits for its agent's own work may be allowed or told anything. */
export function mayAsk({ actor: { snapshot } }: LiveJob): boolean {
  if (snapshot.matches("running") || snapshot.matches("approvingCommands")) return true;
  return runsOwnWork(snapshot.context) && !snapshot.context.cut;
}

export const runsCommand = ({ actor: { snapshot } }: LiveJob): boolean =>
  snapshot.matches("awaitingVerdict") || snapshot.matches({ preparing: "settingUp" });

export function holdClocks(asker: LiveJob, hold: boolean): void {
  for (const job of asker.lineage) job.actor.send({ type: hold ? "hold" : "release", asking: job === asker });
}

export const rootConversationOf = ({ lineage }: LiveJob): string => lineage.at(-1)!.row.conversation;

const short = (text: string): string => activityLine(revealed(text.slice(0, 4096)), WIDTH);

/** An agent may say that it is done all the same, and so may each agent above it. */
export function failInTheEnd(step: Step, asker: LiveJob, summary: string): void {
  const deniedUnasked = short(summary);
  for (const { id, row, actor } of asker.lineage) {
    if (row.origin === "report" || actor.snapshot.context.deniedUnasked) continue;
    storeFacts(step, id, { deniedUnasked });
    actor.send({ type: "deniedUnasked", outcome: nobodyToAsk(deniedUnasked) });
  }
}

/** Keeps the latest few on each job above, and on the root conversation, so that a list can show them at no cost. */
export function noteDenial(step: Step, asker: LiveJob, { summary, by, reason }: Denial): void {
  const denial = { summary: short(summary), by, ...(reason !== undefined && { reason: short(reason) }) };
  const withIt = (denials: readonly Denial[] = []): Denial[] => [...denials, denial].slice(-KEPT_DENIALS);
  const [{ jobs, conversations }, root] = [step.journal, rootConversationOf(asker)];
  for (const { id } of asker.lineage) storeFacts(step, id, { denials: withIt(jobs.get(id)!.settings.denials) });
  amendConversation(step, root, { denials: withIt(conversations.get(root)!.settings.denials) });
}
