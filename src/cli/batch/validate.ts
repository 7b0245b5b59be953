import { AgentctlError, failureOf } from "../../../machines/domain/failure.ts";
import { describePrice, isFree } from "../../../machines/domain/money.ts";
import type { Backend } from "../../api/backend.ts";
import { callerSide } from "../../api/client.ts";
import type { RunOptions } from "../../api/orchestrator.ts";
import type { Params, Results } from "../../api/requests.ts";
import { startParams } from "../../api/requests/jobs.ts";
import { usageError } from "../command.ts";
import type { Flaw, Line } from "./lines.ts";

const NAMED = 20;

export interface Draft {
  readonly line: Line;
  readonly attempt: number;
  readonly request: RunOptions;
}

/** A line that the core has as a task. */
export type LineToRun = Draft & Results["addTask"];

/** A line's `cwd` is a directory of the machine that its agent works on. */
async function addTask(backend: Backend, { request }: Draft): Promise<Results["addTask"]> {
  const [{ cwd, ...anywhere }, { agent, prompt }, caller] = [request, request, callerSide(backend)];
  const isRemote = cwd !== undefined && (await backend.call("preview", startParams({ agent, prompt }, caller))).remote;
  return backend.call("addTask", startParams(isRemote ? { ...anywhere, remoteCwd: cwd } : request, caller));
}

/** Hands the core every line that is to run, and names all that are bad, also with the worktree that they are given. */
export async function validateAll(
  backend: Backend,
  file: string,
  drafts: readonly Draft[],
  known: readonly Flaw[],
  worktrees: Params<"giveWorktrees"> | undefined,
): Promise<{ readonly toRun: LineToRun[]; readonly hasWorktrees: boolean }> {
  const [flaws, toRun] = [[...known], [] as LineToRun[]];
  for (const draft of drafts)
    try {
      toRun.push({ ...draft, ...(await addTask(backend, draft)) });
    } catch (error) {
      const { code, message } = failureOf(error);
      if (/^(daemon|journal)\./.test(code)) throw error;
      flaws.push({ number: draft.line.number, message });
    }
  const { given = 0, refused = [] } = worktrees ? await backend.call("giveWorktrees", worktrees) : {};
  for (const { task, error } of refused)
    flaws.push({
      number: toRun[task]!.line.number,
      message: `${error.message} With --no-worktree, the line works in place.`,
    });
  if (flaws.length === 0) return { toRun, hasWorktrees: given > 0 };
  const named = flaws.sort((a, b) => a.number - b.number).slice(0, NAMED);
  const more = flaws.length > NAMED ? [`…and ${flaws.length - NAMED} more.`] : [];
  const list = [...named.map(({ number, message }) => `line ${number}: ${message}`), ...more];
  throw usageError(`Nothing was started, because ${file} needs mending.\n${list.join("\n")}`);
}

export function refuseIfPriced(toRun: readonly LineToRun[]): void {
  const priced = toRun.flatMap(({ preview: { agent, cost } }) =>
    cost && !isFree(cost.price) ? `${agent} at ${describePrice(cost.price)}` : [],
  );
  if (priced.length === 0) return;
  const counts = [...Map.groupBy(priced, (offer) => offer)].map(([offer, all]) => `${all.length} × ${offer}`);
  throw new AgentctlError(
    "cost.unconfirmed",
    `This would start ${counts.join(", ")}. Nothing was sent. Agree to that with --yes.`,
  );
}
