import { NOBODY } from "../../../machines/domain/question.ts";
import { answerInWords } from "../../text/question-details.ts";
import { isApproval, type Request } from "../data/queries.ts";
import { readable } from "../parts/readable.ts";

/** A summary begins with who asks, which the page shows as a link. */
export const withoutLabel = (summary: string): string => summary.replace(/^\[.*?\] /, "");

/** What has become of a request. `ending` is that of its job, if that has ended. */
export function describeResolution(request: Request, ending?: string): string {
  const withdrawn =
    ending && ending !== "completed"
      ? `withdrawn unanswered, since its job ended as ${ending}`
      : "withdrawn unanswered";
  const by = request.answeredBy === NOBODY.inTime ? "nobody answered in time" : request.answeredBy;
  if (!isApproval(request)) {
    if (request.state === "withdrawn") return withdrawn;
    return `${request.state} (${by})${request.answer ? `: ${answerInWords(request)}` : ""}`;
  }
  const { answer, granted, reason } = request;
  if (answer === "withdrawn") return withdrawn;
  if (answer === "allow") return `allowed${granted ? " for this task" : ""} (${by})`;
  return `denied (${by})${reason ? `, because “${readable(reason)}”` : ""}`;
}
