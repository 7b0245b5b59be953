import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { CheckResult, ReviewResult } from "../../../machines/domain/verdict.ts";
import type { Job } from "../../api/records.ts";
import { describeCheck, describeFinding, describeReview, shownName } from "../../text/changes.ts";
import { harmless, revealed } from "../../text/safe.ts";
import { jobQuery } from "../data/queries.ts";
import { Exact } from "../parts/exact.tsx";

/** A list has only the last lines of the output, so that of a settled job is read by itself. */
export function Check({ job, check }: { job: Job; check: CheckResult }): ReactNode {
  const { output } = useQuery({ ...jobQuery(job.id), enabled: job.settled }).data?.check ?? check;
  return (
    <details className="file" open={check.rounds > 0 && (!check.passed || Boolean(check.changedTests?.length))}>
      <summary className="file-name">
        Check {describeCheck(check)}: {revealed(check.command)}
      </summary>
      {check.changedTests?.length ? (
        <Exact value={`Changed tests:\n${check.changedTests.map(shownName).join("\n")}`} />
      ) : null}
      <Exact value={harmless(output) || "It has printed nothing."} />
    </details>
  );
}

export function Review({ review }: { review: ReviewResult }): ReactNode {
  const { findings, rounds } = review;
  return (
    <details className="file" open={findings.length > 0}>
      <summary className="file-name">Review {revealed(describeReview(review))}</summary>
      <Exact
        value={
          harmless(findings.map(describeFinding).join("\n\n")) ||
          (rounds > 0 ? "It has found nothing." : "It has not answered.")
        }
      />
    </details>
  );
}
