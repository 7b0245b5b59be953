import { basename, extname } from "node:path";
import type { PlanRow, TaskSpec } from "../../../../adapters/journal/plans.ts";
import { explained } from "../../jobs/apply-work.ts";
import type { Starter } from "../task-jobs.ts";
import { livePlansOf } from "./live-plan.ts";

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? ["plan"];
const branchOf = (words: readonly string[]): string => `agentctl/${words.join("-")}`;

export const branchForText = ([first]: readonly TaskSpec[]): string => branchOf(wordsOf(first!.title).slice(0, 5));

/** `specs/a/tasks.md` lands on `agentctl/tasks`, or on `agentctl/specs-a-tasks-md` if another file's plan has that. */
export async function branchForFile({ caller: { services }, env }: Starter, top: string, name: string) {
  const [short, long] = [branchOf(wordsOf(basename(name, extname(name)))), branchOf(wordsOf(name))];
  const workplaces = await services.workplaces();
  const [atShort, atLong] = await Promise.all(
    [short, long].map((branch) => workplaces.planAtTip(top, branch, { env })),
  ).catch(explained(`read the branch ${short}`));
  if (atLong !== undefined) return long;
  const isInUse = ({ id, branch }: PlanRow): boolean =>
    branch === short && (atShort !== undefined || livePlansOf(services).has(id));
  const owner = services.journal.plans.in(top).find(isInUse)?.name ?? atShort ?? name;
  return owner === name ? short : long;
}
