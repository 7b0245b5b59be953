import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { CheckResult } from "../../../machines/domain/work.ts";
import type { Job } from "../../api/records.ts";
import { describeCheck } from "../../text/changes.ts";
import { harmless, revealed } from "../../text/safe.ts";
import { jobQuery } from "../data/queries.ts";
import { Exact } from "../parts/exact.tsx";

/** A list has only the last lines of the output, so that of a settled job is read by itself. */
export function Check({ job, check }: { job: Job; check: CheckResult }): ReactNode {
  const { output } = useQuery({ ...jobQuery(job.id), enabled: job.settled }).data?.check ?? check;
  return (
    <details className="file" open={check.rounds > 0 && !check.passed}>
      <summary className="file-name">
        Check {describeCheck(check)}: {revealed(check.command)}
      </summary>
      <Exact value={harmless(output) || "It has printed nothing."} />
    </details>
  );
}
