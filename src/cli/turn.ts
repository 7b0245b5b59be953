import type { Answer, Approval, ApproveMode } from "../../machines/vocabulary.ts";
import { gate } from "../api/gate.ts";
import type { JobHandle, Orchestrator, TurnOptions } from "../api/orchestrator.ts";
import type { Job } from "../api/records.ts";
import { type Flag, type Result, usageError } from "./command.ts";
import { collectHint, verdictOn } from "./exit.ts";
import type { Invocation } from "./invocation.ts";
import type { Output } from "./output.ts";
import { readPrompt } from "./prompt-input.ts";
import { Progress } from "./terminal/progress.ts";
import { terminalGate } from "./terminal/question.ts";
import { revealed } from "./terminal/text.ts";

export const TURN_FLAGS: Readonly<Record<string, Flag>> = {
  file: { value: "FILE", help: "Read the prompt from a file" },
  background: { help: "Print the job's id and return at once" },
  timeout: { value: "DURATION", help: "Stop the turn after this long, such as 90s or 5m" },
  approve: { value: "MODE", help: "none, reads, ask (default) or all" },
  "fail-on-denied": { help: "Exit 1 if any request in the tree was denied" },
  model: { value: "MODEL", help: "The agent's model" },
  effort: { value: "EFFORT", help: "The agent's reasoning effort" },
};

export interface Turn {
  readonly prompt: string;
  readonly usedStdin?: boolean;
  /** The conversation will not take another prompt. */
  readonly last?: boolean;
  start(orchestrator: Orchestrator, options: TurnOptions): Promise<JobHandle>;
  /** Has the last word, once the job has settled. */
  conclude?(orchestrator: Orchestrator, job: Job): Promise<void>;
}

export async function promptOf(invocation: Invocation): Promise<Pick<Turn, "prompt" | "usedStdin">> {
  const clash = ["no-daemon", "fail-on-denied"].find((flag) => invocation.has(flag));
  if (invocation.has("background") && clash)
    throw usageError(`--${clash} needs the command to stay, so it cannot go with --background.`);
  return readPrompt(invocation.args.slice(1), invocation.value("file"));
}

function denyUnattended(output: Output): (approval: Approval) => Answer {
  return ({ summary }) => {
    output.warn(
      `Denied, with no terminal to ask at: ${revealed(summary)}. Choose a mode with --approve, or use --background and answer from the inbox.`,
    );
    return "deny";
  };
}

async function follow(
  invocation: Invocation,
  orchestrator: Orchestrator,
  job: JobHandle,
  usedStdin: boolean,
): Promise<void> {
  const { output } = invocation;
  const progress = output.format === "text" ? new Progress(output.screen, job) : undefined;
  const isGate = !invocation.inside && !job.steered;
  const terminal = isGate ? terminalGate(output, usedStdin) : undefined;
  const see = terminal
    ? gate(orchestrator, "terminal", terminal.ask)
    : gate(orchestrator, "unattended", denyUnattended(output));
  try {
    for await (const event of job.events()) {
      output.event(event);
      progress?.show(event);
      if (isGate) see(event);
      await output.drained();
    }
  } finally {
    terminal?.close();
    progress?.end();
  }
}

/** What `run`, `send` and `demo` share: start a job, be its gate and its screen, and exit by its outcome. */
export async function runTurn(invocation: Invocation, turn: Turn): Promise<Result> {
  const { output } = invocation;
  const background = invocation.has("background");
  const signal = invocation.interruption();
  const orchestrator = await invocation.connect();
  const handle = await turn.start(orchestrator, {
    prompt: turn.prompt,
    approve: invocation.value("approve") as ApproveMode | undefined,
    model: invocation.value("model"),
    effort: invocation.value("effort"),
    timeout: invocation.value("timeout"),
    // This command answers from the events, which keeps each question in its place among them.
    inbox: true,
    signal,
  });
  if (handle.steered) output.remark(`Added to the running turn of ${handle.conversation}.`);

  if (background && !signal.aborted) {
    for await (const event of handle.events({ follow: false, types: ["notice"] }))
      if (event.type === "notice") output.warn(event.text);
    output.remark(`${handle.conversation} is at work. ${collectHint([handle.id])}`);
    return { data: handle, text: handle.id };
  }

  const lasting = !invocation.has("no-daemon");
  invocation.unfinished = lasting ? [handle.id] : [];
  signal.addEventListener("abort", () => output.remark("Stopping…"));
  await follow(invocation, orchestrator, handle, turn.usedStdin ?? false);
  // Text mode has printed the reply already.
  const job = await handle.wait(output.format === "text" ? { replyLimit: 0 } : {});
  invocation.unfinished = [];
  const verdict = verdictOn(job);
  // The job has settled, but idle children under it may still be on their way down.
  if (signal.aborted || verdict.exit !== 0) await handle.cancel().catch(() => {});
  await turn.conclude?.(orchestrator, job);

  if (verdict.exit !== 0) return { data: job, ...verdict };
  if (signal.aborted) return { data: job, error: { code: "operation.cancelled", message: "Cancelled by the user." } };
  if (job.denied > 0 && invocation.has("fail-on-denied")) {
    return {
      data: job,
      error: {
        code: "approval.denied",
        message: `Requests were denied (${job.denied}), and --fail-on-denied makes that a failure.`,
      },
    };
  }
  if (lasting && !turn.last) output.remark(`Go on with: agentctl send ${job.conversation} "…"`);
  return { data: job };
}
