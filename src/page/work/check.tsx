import { Anchor } from "@mantine/core";
import type { ReactNode } from "react";
import type { CheckResult, Finding, ReviewResult } from "../../../machines/domain/verdict.ts";
import { describeCheck, describeReview, shownName } from "../../text/changes.ts";
import { harmless } from "../../text/safe.ts";
import { Exact } from "../parts/exact.tsx";
import { Prose } from "../parts/prose.tsx";
import { readable } from "../parts/readable.ts";
import { State } from "../parts/state.tsx";

export function Check({ check }: { check: CheckResult }): ReactNode {
  return (
    <details className="file" open={check.rounds > 0 && !check.passed && !check.outdated}>
      <summary className="file-name">
        Check {describeCheck(check)}: {readable(check.command)}
      </summary>
      <Exact value={harmless(check.output) || "It has printed nothing."} />
    </details>
  );
}

/** With `onGo`, its place is a way there. */
export function FindingNote({ finding, onGo }: { finding: Finding; onGo?: () => void }): ReactNode {
  const { severity, path, line, text } = finding;
  const place = path === undefined ? "" : shownName(path) + (line === undefined ? "" : `:${line}`);
  return (
    <div className="remark" data-line={line} tabIndex={-1}>
      <State>{severity}</State>{" "}
      {onGo ? (
        <Anchor component="button" type="button" onClick={onGo}>
          {place}
        </Anchor>
      ) : (
        place
      )}
      <Prose text={harmless(text)} />
    </div>
  );
}

interface Props {
  readonly review: ReviewResult;
  /** Those of the files on show. */
  readonly paths: readonly string[];
  readonly onGo: (place: Finding) => void;
}

export function Review({ review, paths, onGo }: Props): ReactNode {
  const { findings, rounds } = review;
  return (
    <details className="file" open={findings.length > 0}>
      <summary className="file-name">Review {readable(describeReview(review))}</summary>
      {findings.length === 0 && <p>{rounds > 0 ? "It has found nothing." : "It has not answered."}</p>}
      {findings.map((finding, index) => (
        <FindingNote
          key={index}
          finding={finding}
          onGo={paths.includes(finding.path ?? "") ? () => onGo({ ...finding }) : undefined}
        />
      ))}
    </details>
  );
}
