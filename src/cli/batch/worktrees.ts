import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Job } from "../../api/records.ts";
import { realPath } from "../../core/policy/paths.ts";
import { expandPath } from "../../home.ts";
import type { Line } from "./lines.ts";
import type { ResultFile } from "./results.ts";
import { type LineToRun, vet } from "./validate.ts";

/** What earlier runs of the batch have left. */
export interface Past {
  readonly lines: readonly Line[];
  readonly results: ResultFile;
  readonly toCollect: readonly (Omit<LineToRun, "preview"> & { readonly job: Job })[];
}

export const worksInPlace = ({ request, preview }: LineToRun): boolean => request.repo === undefined && !preview.remote;

const writesInPlace = (one: LineToRun): boolean => worksInPlace(one) && one.preview.mayWrite;

const checkoutOf = ({ options: { cwd = "." } }: Line): string | undefined =>
  findCheckout(realPath(expandPath(cwd), "/"));

/** The lines that would write in a checkout at the same time as another, or in one whose lines have had worktrees. */
export async function linesToKeepApart(
  orchestrator: Orchestrator,
  toRun: readonly LineToRun[],
  { lines, results, toCollect }: Past,
  parallel: number,
): Promise<LineToRun[]> {
  const starting = toRun.filter((one) => writesInPlace(one) && checkoutOf(one.line) !== undefined);
  if (starting.length === 0) return [];
  const writers = [...starting];
  for (const draft of toCollect) {
    // A line that could not start today is collected all the same.
    const one = await vet(orchestrator, draft).catch(() => undefined);
    if (one && writesInPlace(one)) writers.push(one);
  }
  const hadWorktrees = [
    ...lines.filter((line) => results.of(line)?.worktree),
    ...toCollect.flatMap(({ line, job }) => (job.worktree ? [line] : [])),
  ];
  const shared = new Set(hadWorktrees.map(checkoutOf));
  for (const [checkout, all] of Map.groupBy(writers, ({ line }) => checkoutOf(line)))
    if (parallel > 1 && all.length > 1) shared.add(checkout);
  return starting.filter(({ line }) => shared.has(checkoutOf(line)));
}
