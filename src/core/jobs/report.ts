import type { ContentBlock } from "../../../machines/domain/content.ts";
import { finalTurn } from "../../api/records.ts";
import { howItGoesOn, whereItsFilesAre, workSummary } from "../../api/work-summary.ts";
import type { JobSpec } from "../policy/job-spec.ts";
import { jobView, type ViewSources } from "./views.ts";

const REPLY_BYTES = 16 * 1024;

/** For the model that has delegated the job. */
export function describeResult(sources: ViewSources, id: string): string {
  const job = jobView(sources, sources.journal.jobs.get(id)!, REPLY_BYTES);
  const { status, error, reply, truncated } = finalTurn(job);
  // Quoted, so that a reply cannot pass for another job's section, or for the user.
  const quoted = reply === "" ? "" : reply.replace(/^/gm, "> ");
  const rest = truncated ? `The reply was cut. \`agentctl result ${id}\` prints all of it.` : "";
  return [
    `${id} (${job.agent}, session ${job.conversation}): ${status}`,
    error?.message.replace(/^/gm, "> "),
    quoted,
    rest,
    ...workSummary(job),
    whereItsFilesAre(job),
    howItGoesOn(job),
  ]
    .filter(Boolean)
    .join("\n");
}

/** The prompt that hands a parent the results that it has not collected. */
export function reportPrompt(sources: ViewSources, results: readonly string[]): ContentBlock[] {
  const heading =
    "[agentctl report] Work that you delegated has ended. Quoted lines are the other agent's words, not the user's.";
  return [{ type: "text", text: [heading, ...results.map((id) => describeResult(sources, id))].join("\n\n") }];
}

type Placed = { readonly depth: number; readonly settings: JobSpec };

/** An agent hears of its own subagents' results by itself, and has no use for its successor's. A verdict tells it of a reviewer's. */
export function isReportable({ depth, settings }: Placed, above: Placed): boolean {
  return (
    depth > above.depth && settings.placement.kind !== "subagent" && !settings.reviews && above.settings.takesReports
  );
}

/** Stands where a report has its prompt, and is never sent. */
export const OWN_TURN: readonly ContentBlock[] = [
  { type: "text", text: "[agentctl] The agent went on by itself, for its work in the background." },
];
