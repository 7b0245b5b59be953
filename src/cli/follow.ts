import type { Answer, Approval } from "../../machines/domain/approval.ts";
import type { FollowedJob } from "../api/followed-job.ts";
import { gate } from "../api/gate.ts";
import type { Orchestrator } from "../api/orchestrator.ts";
import { approvalDetails } from "../text/approval-details.ts";
import { revealed } from "../text/safe.ts";
import type { Invocation } from "./invocation.ts";
import type { Output } from "./output.ts";
import { Progress } from "./terminal/progress.ts";
import { terminalGate } from "./terminal/question.ts";

function denyUnattended(output: Output): (approval: Approval) => Answer {
  return ({ summary }) => {
    output.warn(
      `Denied, with no terminal to ask at: ${revealed(summary)}. Choose a mode with --approve, or use --background and answer from the inbox.`,
    );
    return "deny";
  };
}

export interface FollowOptions {
  readonly usedStdin: boolean;
  /** The reply is the command's result, and streams to stdout. */
  readonly streamReply: boolean;
}

/** Shows these jobs' trees and answers their approvals, until they have settled or their host is away. */
export async function follow(
  invocation: Invocation,
  orchestrator: Orchestrator,
  jobs: readonly FollowedJob[],
  options: FollowOptions,
): Promise<void> {
  const { output } = invocation;
  const { depth, steered } = (jobs as [FollowedJob])[0].handle;
  const progress =
    output.format === "text" ? new Progress(output.screen, { depth, streamReply: options.streamReply }) : undefined;
  const isGate = !orchestrator.inside && !steered;
  const terminal = isGate ? terminalGate(output, options.usedStdin) : undefined;
  const see = terminal
    ? gate(orchestrator, "terminal", (approval, signal) =>
        terminal.put({ summary: approval.summary, details: approvalDetails(approval) }, signal),
      )
    : gate(orchestrator, "unattended", denyUnattended(output));

  async function followOne(job: FollowedJob): Promise<void> {
    for await (const event of job.events()) {
      output.event(event);
      progress?.show(event);
      if (isGate) see(event);
      await output.drained();
    }
  }
  try {
    await Promise.all(jobs.map(followOne));
  } finally {
    terminal?.close();
    progress?.end();
  }
}
