import { NOBODY } from "../../machines/domain/question.ts";
import type { FollowedJob } from "../api/followed-job.ts";
import { approvalGate, bothGates, type Gate, questionGate } from "../api/gate.ts";
import type { Orchestrator } from "../api/orchestrator.ts";
import { revealed } from "../text/safe.ts";
import type { Invocation } from "./invocation.ts";
import type { Output } from "./output.ts";
import { askApproval, askQuestion } from "./terminal/dialogues.ts";
import { type Keyboard, openKeyboard } from "./terminal/keyboard.ts";
import { Progress } from "./terminal/progress.ts";

export function terminalGate(orchestrator: Orchestrator, { converse }: Keyboard): Gate {
  return bothGates(
    approvalGate(orchestrator, "terminal", (approval, signal) =>
      converse((dialogue) => askApproval(dialogue, approval), signal),
    ),
    questionGate(
      orchestrator,
      "terminal",
      (question, signal, problem) => converse((dialogue) => askQuestion(dialogue, question, problem), signal),
      { tries: Infinity },
    ),
  );
}

export function unattendedGate(orchestrator: Orchestrator, output: Output): Gate {
  return bothGates(
    approvalGate(orchestrator, NOBODY.there, ({ summary, host, kind }) => {
      const byMode = kind === "tests" ? "Agree with --allow-test-changes" : "Choose a mode with --approve";
      const way = host === undefined ? byMode : "List it in the config";
      output.warn(
        `Denied, with no terminal to ask at: ${revealed(summary)}. ${way}, or use --background and answer from the inbox.`,
      );
      return "deny";
    }),
    questionGate(orchestrator, NOBODY.there, () => null),
  );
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
  const isGate = !orchestrator.inside && !steered;
  const terminal = isGate ? openKeyboard(output, options.usedStdin) : undefined;
  const root = { depth, streamReply: options.streamReply, asksHere: terminal !== undefined };
  const progress = output.format === "text" ? new Progress(output.screen, root) : undefined;
  const see = terminal ? terminalGate(orchestrator, terminal) : unattendedGate(orchestrator, output);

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
