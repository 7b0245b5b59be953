import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import type { StoredCheck, StoredReview } from "../../../../machines/domain/verdict.ts";
import type { StartRequest } from "../../jobs/admission/fitness.ts";

/** What the work must have passed. Default: what its last job had. */
export type WantedVerdicts = Pick<StartRequest, "check" | "review">;

/** Whether the job's verdicts accept this snapshot. Throws if they are about it, and reject it. */
export function isJudged({ conversation, settings }: JobRow, wanted: WantedVerdicts, snapshot: string): boolean {
  const [checked, reviewed] = [settings.checked, settings.reviewed?.failed ? undefined : settings.reviewed].map(
    (verdict) => (verdict?.snapshot === snapshot ? verdict : undefined),
  ) as [StoredCheck | undefined, StoredReview | undefined];
  const way = `so it has not landed. Have that mended with \`agentctl send ${conversation}\`.`;
  if (reviewed && !reviewed.approved)
    throw new AgentctlError("review.rejected", `${reviewed.agent} has blocked the work of ${conversation}, ${way}`);
  if (checked && !checked.passed)
    throw new AgentctlError(
      "check.failed",
      `The check \`${checked.command}\` has not passed for ${conversation}, ${way}`,
    );
  const [check, review] = [wanted.check || settings.check?.command, wanted.review || settings.review?.agent];
  return (!check || checked?.command === check) && (!review || reviewed !== undefined);
}
