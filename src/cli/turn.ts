import { isRecord } from "../../adapters/wire/message.ts";
import { formatDuration } from "../../machines/domain/duration.ts";
import { callerSide, orchestratorOver } from "../api/client.ts";
import { type FollowedJob, startFollowed } from "../api/followed-job.ts";
import type { JobHandle, Orchestrator, StartOptions, TurnOptions } from "../api/orchestrator.ts";
import type { Job } from "../api/records.ts";
import { startParams } from "../api/requests/jobs.ts";
import { CHECK_SETTINGS, type CheckSettings, TURN_SETTINGS, type TurnSettings } from "../api/settings.ts";
import { withdrawable } from "../api/withdrawable.ts";
import { expandPath } from "../home.ts";
import { type Flag, type Result, usageError } from "./command.ts";
import { concludeAll } from "./conclusion.ts";
import { agreeToCost, isUnconfirmed } from "./consent.ts";
import { collectHint, verdictOn } from "./exit.ts";
import { follow } from "./follow.ts";
import type { Invocation } from "./invocation.ts";
import { readPrompt } from "./prompt-input.ts";
import { flagsFor, readSettings } from "./setting-flags.ts";
import { checkTakeable, WORK_FLAGS } from "./take-work.ts";
import { describePreview } from "./terminal/preview.ts";

export const TURN_FLAGS: Readonly<Record<string, Flag>> = {
  file: { value: "FILE", help: "Read the prompt from a file" },
  background: { help: "Print the job's id and return at once" },
  ...flagsFor(TURN_SETTINGS),
  ...flagsFor(CHECK_SETTINGS),
  ...WORK_FLAGS,
  "fail-on-denied": { help: "Exit 1 if any request in the tree was denied" },
  schema: { value: "FILE", help: "Print a reply that fits this JSON Schema" },
  "dry-run": { help: "Show what would start, and start nothing" },
  yes: { short: "y", help: "Agree to the agent's price" },
};

/** What differs between the commands that start jobs. */
export interface TurnCommand {
  readonly prompt: string;
  readonly usedStdin?: boolean;
  /** The conversation exists already. */
  readonly continues?: boolean;
  /** The conversation will not take another prompt. */
  readonly last?: boolean;
  /** Several run side by side. */
  requests(options: TurnOptions, orchestrator: Orchestrator): StartOptions[] | Promise<StartOptions[]>;
  /** Has the last word on each job, once it has settled. */
  conclude?(orchestrator: Orchestrator, job: Job): Promise<void>;
}

export async function promptOf(invocation: Invocation): Promise<Pick<TurnCommand, "prompt" | "usedStdin">> {
  const clash = ["no-daemon", "fail-on-denied", ...Object.keys(WORK_FLAGS)].find((flag) => invocation.has(flag));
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
async function startAll(
  orchestrator: Orchestrator,
  requests: readonly StartOptions[],
  start: (request: StartOptions) => Promise<FollowedJob>,
): Promise<FollowedJob[]> {
  const started: FollowedJob[] = [];
  try {
    for (const request of requests) started.push(await start(request));
    return started;
  } catch (error) {
    const takeBack = async ({ handle }: FollowedJob): Promise<void> => {
      await handle.cancel();
      if (handle.worktree) await orchestrator.discard(handle.conversation);
    };
    await Promise.allSettled(started.map(takeBack));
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
  output.remark(
    `A request or a question waits ${formatDuration(handles[0]!.approvalTimeout)} for you in \`agentctl approvals\`, and is then denied (--approval-timeout).`,
  );
  return { data: handles.length === 1 ? handles[0] : { jobs: handles }, text: ids.join("\n") };
}

/** What `run`, `send` and `demo` share: start jobs, follow them, and exit by their outcome. */
export async function runTurn(invocation: Invocation, turn: TurnCommand): Promise<Result> {
  const { output } = invocation;
  const schema = await readSchema(invocation.value("schema"));
  const signal = invocation.interruption();
  const settings = readSettings<TurnSettings & CheckSettings>(invocation, { ...TURN_SETTINGS, ...CHECK_SETTINGS });
  const needsDaemon = turn.continues === true || !invocation.has("dry-run");
  const backend = await invocation.openBackend({ needsDaemon, timeout: settings.timeout });
  const orchestrator = orchestratorOver(backend);
  const options = { prompt: turn.prompt, ...settings, schema, confirmCost: invocation.has("yes") };
  const requests = await turn.requests(options, orchestrator);
  const single = requests.length === 1;
  if (invocation.has("dry-run")) {
    const plans = await Promise.all(requests.map((request) => orchestrator.preview(request)));
    return { data: single ? plans[0] : { plans }, text: plans.map(describePreview).join("\n\n") };
  }

  await checkTakeable(invocation, orchestrator, requests);
  signal.throwIfAborted();
  signal.addEventListener("abort", () => output.remark("Stopping…"));
  const streamReply = single && !schema;
  const background = invocation.has("background");
  const replyLimit = output.format === "text" && streamReply ? 0 : undefined;
  const start = (request: StartOptions): Promise<FollowedJob> =>
    withdrawable(backend, startParams(request, callerSide(backend)), signal, (params) =>
      startFollowed(backend, orchestrator, params, { replyLimit, background }),
    );
  const agreeAndStart = async (): Promise<FollowedJob[] | Result> => {
    const asking = { output, usedStdin: turn.usedStdin ?? false, signal };
    const agreed =
      options.confirmCost || orchestrator.inside ? requests : await agreeToCost(orchestrator, requests, asking);
    return Array.isArray(agreed) ? startAll(orchestrator, agreed, start) : agreed;
  };
  // Few agents have a price, so one alone is simply tried. Of several, none may start before all are agreed to.
  const followed = await (single
    ? startAll(orchestrator, requests, start).catch((error: unknown) =>
        isUnconfirmed(error) ? agreeAndStart() : Promise.reject(error),
      )
    : agreeAndStart());
  if (!Array.isArray(followed)) return followed;
  const handles = followed.map(({ handle }) => handle);
  const cancelAll = (): void => handles.forEach((handle) => void handle.cancel().catch(() => {}));
  if (signal.aborted) cancelAll();
  signal.addEventListener("abort", cancelAll);
  if (handles[0]?.steered) output.remark(`Added to the running turn of ${handles[0].conversation}.`);
  if (background && !signal.aborted) return leaveRunning(invocation, handles);

  const lasting = !invocation.has("no-daemon");
  invocation.unfinished = lasting ? handles.map(({ id }) => id) : [];
  await follow(invocation, orchestrator, followed, { usedStdin: turn.usedStdin ?? false, streamReply });
  const jobs = await Promise.all(followed.map((job) => job.result()));
  invocation.unfinished = [];
  for (const job of jobs.filter(({ settled }) => settled)) {
    // The job has settled, but idle children under it may still be on their way down.
    if (signal.aborted || verdictOn(job).exit !== 0) await orchestrator.cancel(job.id).catch(() => {});
    await turn.conclude?.(orchestrator, job);
  }

  return concludeAll(invocation, orchestrator, jobs, { interrupted: signal.aborted, lasting, last: turn.last });
}
