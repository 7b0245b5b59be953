import { isRecord } from "../../adapters/wire/message.ts";
import type { ApproveMode } from "../../machines/domain/approval.ts";
import type { JobHandle, Orchestrator, RunOptions, SendOptions, TurnOptions } from "../api/orchestrator.ts";
import type { Job } from "../api/records.ts";
import { expandPath } from "../home.ts";
import { type Flag, type Result, usageError } from "./command.ts";
import { agreeToCost, isUnconfirmed } from "./consent.ts";
import { collectHint, repliesOf, verdictOn, worstOf } from "./exit.ts";
import { follow } from "./follow.ts";
import type { Invocation } from "./invocation.ts";
import { readPrompt } from "./prompt-input.ts";
import { describePreview } from "./terminal/preview.ts";
import { jobTree } from "./terminal/tree.ts";

export const TURN_FLAGS: Readonly<Record<string, Flag>> = {
  file: { value: "FILE", help: "Read the prompt from a file" },
  background: { help: "Print the job's id and return at once" },
  timeout: { value: "DURATION", help: "Stop the turn after this long, such as 90s or 5m" },
  approve: { value: "MODE", help: "none, reads, ask (default) or all" },
  "fail-on-denied": { help: "Exit 1 if any request in the tree was denied" },
  model: { value: "MODEL", help: "The agent's model" },
  effort: { value: "EFFORT", help: "The agent's reasoning effort" },
  schema: { value: "FILE", help: "Print a reply that fits this JSON Schema" },
  "dry-run": { help: "Show what would start, and start nothing" },
  yes: { short: "y", help: "Agree to the agent's price" },
};

export type StartRequest = RunOptions | (SendOptions & { readonly conversation: string });

export interface Turn {
  readonly prompt: string;
  readonly usedStdin?: boolean;
  /** The conversation exists already. */
  readonly continues?: boolean;
  /** The conversation will not take another prompt. */
  readonly last?: boolean;
  /** Several run side by side. */
  requests(options: TurnOptions, orchestrator: Orchestrator): StartRequest[] | Promise<StartRequest[]>;
  /** Has the last word on each job, once it has settled. */
  conclude?(orchestrator: Orchestrator, job: Job): Promise<void>;
}

export async function promptOf(invocation: Invocation): Promise<Pick<Turn, "prompt" | "usedStdin">> {
  const clash = ["no-daemon", "fail-on-denied"].find((flag) => invocation.has(flag));
  if (invocation.has("background") && clash)
    throw usageError(`--${clash} needs the command to stay, so it cannot go with --background.`);
  return readPrompt(invocation.args.slice(1), invocation.value("file"));
}

async function readSchema(file: string | undefined): Promise<TurnOptions["schema"]> {
  if (file === undefined) return undefined;
  const { value } = (await import("../../adapters/files/jsonc.ts")).readJsonc(expandPath(file));
  if (isRecord(value)) return value;
  throw usageError(`${file} does not hold a JSON Schema, which is an object such as {"type": "object"}.`);
}

/** All of them or none. */
async function startAll(orchestrator: Orchestrator, requests: readonly StartRequest[]): Promise<JobHandle[]> {
  const handles: JobHandle[] = [];
  try {
    for (const request of requests)
      handles.push(
        await ("conversation" in request
          ? orchestrator.send(request.conversation, request)
          : orchestrator.run(request)),
      );
    return handles;
  } catch (error) {
    await Promise.allSettled(handles.map((handle) => handle.cancel()));
    throw error;
  }
}

async function leaveRunning({ output }: Invocation, handles: readonly JobHandle[]): Promise<Result> {
  for (const handle of handles) {
    for await (const event of handle.events({ follow: false, types: ["notice"] }))
      if (event.type === "notice") output.warn(event.text);
  }
  const ids = handles.map(({ id }) => id);
  output.remark(`At work: ${handles.map(({ conversation }) => conversation).join(", ")}. ${collectHint(ids)}`);
  return { data: handles.length === 1 ? handles[0] : { jobs: handles }, text: ids.join("\n") };
}

/** Each reply, unless a terminal has just shown them, and then the table. */
function comparison(jobs: readonly Job[]): string {
  const shown = process.stdout.isTTY && process.stderr.isTTY;
  const replies = shown ? [] : jobs.map((job) => `== ${job.conversation} ==\n${repliesOf(job)}`.trimEnd());
  return [...replies, jobTree(jobs)].join("\n\n");
}

function verdictOnAll(
  invocation: Invocation,
  jobs: readonly Job[],
  interrupted: boolean,
): Pick<Result, "error" | "exit"> {
  const worst = worstOf(jobs);
  const denied = jobs.reduce((sum, job) => sum + job.denied, 0);
  if (worst.exit !== 0) return worst;
  if (interrupted) return { error: { code: "operation.cancelled", message: "Cancelled by the user." } };
  if (denied === 0 || !invocation.has("fail-on-denied")) return {};
  return {
    error: {
      code: "approval.denied",
      message: `Requests were denied (${denied}), and --fail-on-denied makes that a failure.`,
    },
  };
}

/** What `run`, `send` and `demo` share: start jobs, follow them, and exit by their outcome. */
export async function runTurn(invocation: Invocation, turn: Turn): Promise<Result> {
  const { output } = invocation;
  const schema = await readSchema(invocation.value("schema"));
  const signal = invocation.interruption();
  const orchestrator = await invocation.connect({ needsDaemon: turn.continues === true || !invocation.has("dry-run") });
  const options = {
    prompt: turn.prompt,
    approve: invocation.value("approve") as ApproveMode | undefined,
    model: invocation.value("model"),
    effort: invocation.value("effort"),
    timeout: invocation.value("timeout"),
    schema,
    confirmCost: invocation.has("yes"),
    // This command answers from the events, which keeps each question in its place among them.
    inbox: true,
  };
  const requests = await turn.requests(options, orchestrator);
  const single = requests.length === 1;
  if (invocation.has("dry-run")) {
    const plans = await Promise.all(requests.map((request) => orchestrator.preview(request)));
    return { data: single ? plans[0] : { plans }, text: plans.map(describePreview).join("\n\n") };
  }

  signal.throwIfAborted();
  const agreeAndStart = async (): Promise<JobHandle[] | Result> => {
    const asking = { output, usedStdin: turn.usedStdin ?? false, signal };
    const agreed =
      options.confirmCost || orchestrator.inside ? requests : await agreeToCost(orchestrator, requests, asking);
    return Array.isArray(agreed) ? startAll(orchestrator, agreed) : agreed;
  };
  // Few agents have a price, so one alone is simply tried. Of several, none may start before all are agreed to.
  const handles = await (single
    ? startAll(orchestrator, requests).catch((error: unknown) =>
        isUnconfirmed(error) ? agreeAndStart() : Promise.reject(error),
      )
    : agreeAndStart());
  if (!Array.isArray(handles)) return handles;
  const cancelAll = (): void => handles.forEach((handle) => void handle.cancel().catch(() => {}));
  if (signal.aborted) cancelAll();
  signal.addEventListener("abort", cancelAll);
  if (handles[0]!.steered) output.remark(`Added to the running turn of ${handles[0]!.conversation}.`);
  if (invocation.has("background") && !signal.aborted) return leaveRunning(invocation, handles);

  const lasting = !invocation.has("no-daemon");
  const streamReply = single && !schema;
  invocation.unfinished = lasting ? handles.map(({ id }) => id) : [];
  signal.addEventListener("abort", () => output.remark("Stopping…"));
  await follow(invocation, orchestrator, handles, { usedStdin: turn.usedStdin ?? false, streamReply });
  const jobs = await orchestrator.wait(
    handles.map(({ id }) => id),
    { orUnreachable: true, replyLimit: output.format === "text" && streamReply ? 0 : undefined },
  );
  invocation.unfinished = [];
  for (const job of jobs.filter(({ settled }) => settled)) {
    // It has settled, but idle children under it may still be on their way down.
    if (signal.aborted || verdictOn(job).exit !== 0) await orchestrator.cancel(job.id).catch(() => {});
    await turn.conclude?.(orchestrator, job);
  }

  const verdict = verdictOnAll(invocation, jobs, signal.aborted);
  if (!single) return { data: { jobs }, text: comparison(jobs), ...verdict };
  const [job] = jobs as [Job];
  if (lasting && !turn.last && !verdict.error) output.remark(`Go on with: agentctl send ${job.conversation} "…"`);
  return { data: job, text: "output" in job ? repliesOf(job) : undefined, ...verdict };
}
