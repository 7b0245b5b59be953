import { AgentctlError, failureOf } from "../../../machines/domain/failure.ts";
import { describePrice, isFree } from "../../../machines/domain/money.ts";
import type { Orchestrator, RunOptions } from "../../api/orchestrator.ts";
import type { Preview } from "../../api/records.ts";
import { usageError } from "../command.ts";
import type { Flaw, Line } from "./lines.ts";

const NAMED = 20;

/** A line that is to run. */
export interface LineToRun {
  readonly line: Line;
  readonly attempt: number;
  readonly request: RunOptions;
  readonly preview: Preview;
}

/** A line's `cwd` is a directory of the machine that its agent works on. */
export async function vet(orchestrator: Orchestrator, draft: Omit<LineToRun, "preview">): Promise<LineToRun> {
  const { cwd, ...anywhere } = draft.request;
  if (cwd === undefined) return { ...draft, preview: await orchestrator.preview(anywhere) };
  const { remote } = await orchestrator.preview({ agent: anywhere.agent, prompt: anywhere.prompt });
  const request = remote ? { ...anywhere, remoteCwd: cwd } : draft.request;
  return { ...draft, request, preview: await orchestrator.preview(request) };
}

/** Asks the core about every line that is to run, also with the worktree that `needWorktrees` gives it, and names all that are bad. */
export async function validateAll(
  orchestrator: Orchestrator,
  file: string,
  drafts: readonly Omit<LineToRun, "preview">[],
  known: readonly Flaw[],
  needWorktrees: (toRun: readonly LineToRun[]) => Promise<LineToRun[]>,
): Promise<LineToRun[]> {
  const flaws = [...known];
  const toRun = new Map<Line, LineToRun>();
  async function validate(line: Line, vetting: Promise<LineToRun>, advice = ""): Promise<void> {
    try {
      toRun.set(line, await vetting);
    } catch (error) {
      const { code, message } = failureOf(error);
      if (/^(daemon|journal)\./.test(code)) throw error;
      flaws.push({ number: line.number, message: message + advice });
    }
  }
  for (const draft of drafts) await validate(draft.line, vet(orchestrator, draft));
  for (const one of await needWorktrees([...toRun.values()])) {
    const request = { ...one.request, worktree: true };
    const vetting = orchestrator.preview(request).then((preview) => ({ ...one, request, preview }));
    await validate(one.line, vetting, " With --no-worktree, the line works in place.");
  }
  if (flaws.length === 0) return [...toRun.values()];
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
