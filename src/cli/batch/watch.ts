import { setInterval } from "node:timers/promises";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Output } from "../output.ts";
import { waitingLine } from "../remarks.ts";

const LOOK = 1000;
/** Looks without any job ending, before the batch says what it waits for. */
const STILL = 5;

/** A batch is no gate, but it should not sit in silence while a question or an empty pool holds it up. */
export async function tellWhatHoldsUp(
  orchestrator: Orchestrator,
  open: ReadonlySet<string>,
  output: Output,
  signal: AbortSignal,
): Promise<void> {
  const told = new Set<string>();
  let last = { size: 0, still: 0, said: "" };
  for await (const _ of setInterval(LOOK, undefined, { signal })) {
    for (const asked of [...(await orchestrator.approvals()), ...(await orchestrator.questions())]) {
      if (told.has(asked.id) || !open.has(await rootOf(orchestrator, asked.job))) continue;
      told.add(asked.id);
      output.warn(waitingLine(asked));
    }
    last = { ...last, size: open.size, still: open.size === last.size ? last.still + 1 : 0 };
    const newest = [...open].at(-1);
    if (last.still < STILL || newest === undefined) continue;
    const { status, now, remote } = await orchestrator.result(newest, { replyLimit: 0 });
    const reason = (status === "queued" || remote?.unreachable) && now?.waitingFor;
    if (reason && reason !== last.said) output.warn(`Waiting for ${(last.said = reason)}.`);
  }
}

async function rootOf(orchestrator: Orchestrator, id: string): Promise<string> {
  const { parent } = await orchestrator.result(id, { replyLimit: 0 });
  return parent === null ? id : rootOf(orchestrator, parent);
}
