import { isRecord } from "../../adapters/wire/message.ts";
import { callerSide, orchestratorOver } from "../api/client.ts";
import { type FollowedJob, startFollowed } from "../api/followed-job.ts";
import type { Orchestrator, StartOptions, TurnOptions } from "../api/orchestrator.ts";
import type { Params } from "../api/requests.ts";
import { startParams } from "../api/requests/jobs.ts";
import { TURN_SETTINGS, type TurnSettings } from "../api/settings.ts";
import { withdrawable } from "../api/withdrawable.ts";
import { expandPath } from "../home.ts";
import { enclosingSocket } from "../socket/reach.ts";
import { CHECK_FLAGS, readCheck } from "./check-flags.ts";
import { type Flag, type Result, usageError } from "./command.ts";
import { agreeToCost, isUnconfirmed } from "./consent.ts";
import type { Invocation } from "./invocation.ts";
import { readPrompt, stdinIsRedirected } from "./prompt-input.ts";
import { seeThrough, type Sequel } from "./see-through.ts";
import { flagsFor, readSettings } from "./setting-flags.ts";
import { startEach, startRivals } from "./start-jobs.ts";
import { validateTakeable, WORK_FLAGS } from "./take-work.ts";
import { describePreview } from "./terminal/preview.ts";

/** For a command that starts jobs and follows them. */
export const FOLLOW_FLAGS: Readonly<Record<string, Flag>> = {
  background: { help: "Print the job's id and return at once" },
  ...flagsFor(TURN_SETTINGS),
  ...CHECK_FLAGS,
  ...WORK_FLAGS,
  "fail-on-denied": { help: "Exit 1 if any request in the tree was denied" },
  schema: { value: "FILE", help: "Print a reply that fits this JSON Schema" },
  "dry-run": { help: "Show what would start, and start nothing" },
  yes: { short: "y", help: "Agree to the agent's price" },
};

export const TURN_FLAGS: Readonly<Record<string, Flag>> = {
  file: { value: "FILE", help: "Read the prompt from a file" },
  image: { value: "FILE", repeats: true, help: "Attach an image; can be repeated" },
  ...FOLLOW_FLAGS,
};

/** What differs between the commands that start jobs. */
export interface TurnCommand extends Sequel {
  readonly prompt: TurnOptions["prompt"];
  /** The conversation exists already. */
  readonly continues?: boolean;
  /** Several run side by side. */
  requests(options: TurnOptions, orchestrator: Orchestrator): StartOptions[] | Promise<StartOptions[]>;
}

export function validateBackground(invocation: Invocation): void {
  const clash = ["no-daemon", "fail-on-denied", "patch", "summary"].find((flag) => invocation.has(flag));
  if (invocation.has("background") && clash)
    throw usageError(`--${clash} needs the command to stay, so it cannot go with --background.`);
}

export async function promptOf(
  invocation: Invocation,
  { words = invocation.args.slice(1), optional = false } = {},
): Promise<Pick<TurnCommand, "prompt" | "usedStdin">> {
  validateBackground(invocation);
  const file = invocation.value("file");
  const isLeftOut = optional && words.length === 0 && file === undefined;
  const { prompt, usedStdin } = isLeftOut ? { prompt: "", usedStdin: false } : await readPrompt(words, file);
  // Only reading could tell whether a pipe has anything, and that would wait, or take a loop's input away.
  if (!usedStdin && stdinIsRedirected() && file !== "/dev/stdin" && enclosingSocket() === undefined)
    invocation.output.warn("Piped input is not part of the prompt. To add it, end the prompt with -.");
  const images = invocation.values("image");
  if (!images) return { prompt, usedStdin };
  const { readImage } = await import("./image-input.ts");
  return { prompt: [{ type: "text", text: prompt }, ...images.map(readImage)], usedStdin };
}

async function readSchema(file: string | undefined): Promise<TurnOptions["schema"]> {
  if (file === undefined) return undefined;
  const { value } = (await import("../../adapters/files/jsonc.ts")).readJsonc(expandPath(file));
  if (isRecord(value)) return value;
  throw usageError(`${file} does not hold a JSON Schema, which is an object such as {"type": "object"}.`);
}

/** What `run`, `send`, `resume`, `chat` and `demo` share: start jobs, follow them, and exit by their outcome. */
export async function runTurn(invocation: Invocation, turn: TurnCommand): Promise<Result> {
  const { output } = invocation;
  const schema = await readSchema(invocation.value("schema"));
  const signal = invocation.interruption();
  const settings = { ...readSettings<TurnSettings>(invocation, TURN_SETTINGS), ...readCheck(invocation) };
  const needsDaemon = turn.continues === true || !invocation.has("dry-run");
  const backend = await invocation.openBackend({ needsDaemon, timeout: settings.timeout });
  const orchestrator = orchestratorOver(backend);
  // In the foreground the command applies, since it may have rivals to rank first.
  const apply = (invocation.has("apply") && invocation.has("background")) || undefined;
  const options = { prompt: turn.prompt, ...settings, schema, confirmCost: invocation.has("yes"), apply };
  const requests = await turn.requests(options, orchestrator);
  const single = requests.length === 1 && !turn.unrelated;
  if (invocation.has("dry-run")) {
    const plans = await Promise.all(requests.map((request) => orchestrator.preview(request)));
    return { data: single ? plans[0] : { plans }, text: plans.map(describePreview).join("\n\n") };
  }

  await validateTakeable(invocation, orchestrator, requests);
  signal.throwIfAborted();
  signal.addEventListener("abort", () => output.remark("Stopping…"));
  const streamReply = single && !schema && !("reviews" in requests[0]!);
  const background = invocation.has("background");
  const replyLimit = output.format === "text" && streamReply ? 0 : undefined;
  const paramsOf = (request: StartOptions) => startParams(request, callerSide(backend));
  const follow = (params: Params<"start">) => startFollowed(backend, orchestrator, params, { replyLimit, background });
  const start = (request: StartOptions) => withdrawable(backend, paramsOf(request), signal, follow);
  const startAll = (all: readonly StartOptions[]): Promise<FollowedJob[]> =>
    single ? Promise.all(all.map(start)) : startRivals(backend, all.map(paramsOf), signal, follow);
  const agreeAndStart = async (): Promise<FollowedJob[] | Result> => {
    const asking = { output, usedStdin: turn.usedStdin ?? false, signal };
    const agreed =
      options.confirmCost || orchestrator.inside ? requests : await agreeToCost(orchestrator, requests, asking);
    return Array.isArray(agreed) ? startAll(agreed) : agreed;
  };
  const following = { single, streamReply, signal };
  if (turn.unrelated) {
    const { started, refusal } = await startEach(invocation, requests, start);
    const result = started.length > 0 ? await seeThrough(invocation, orchestrator, turn, started, following) : {};
    return refusal ? { ...result, error: refusal, exit: undefined } : result;
  }
  // Few agents have a price, so one alone is simply tried. Of several, none may start before all are agreed to.
  const followed = await (single
    ? startAll(requests).catch((error: unknown) => (isUnconfirmed(error) ? agreeAndStart() : Promise.reject(error)))
    : agreeAndStart());
  return Array.isArray(followed) ? seeThrough(invocation, orchestrator, turn, followed, following) : followed;
}
