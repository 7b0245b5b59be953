import { shownPath } from "../../../../adapters/git/paths.ts";
// An apply takes only work that its verdicts hold for, and leaves only files that pass its check.
import type { JobSettings } from "../../../../adapters/journal/jobs.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import type { Applied } from "../../../../machines/domain/work.ts";
import { someOf } from "../../../text/some-of.ts";
import { apply } from "../apply.ts";
import type { Checkouts } from "../checkouts.ts";
import { originOf } from "../find-workspace.ts";
import { gitFor } from "../git-caller.ts";
import type { Gate, JobSite } from "../job-site.ts";
import { withWorkspace } from "../open-workspace.ts";
import { hostRefusal } from "../sandbox/explain.ts";
import type { ApplyOrder, Files, Merged } from "../workplaces.ts";
import { removeCopy } from "./copy.ts";
import { mergedFilesOf } from "./merged-files.ts";
import { withChangedTests } from "./read-work.ts";
import { runCheck } from "./run-check.ts";

const SHOWN_LINES = 40;
const FORCE = "or apply it all the same with --force";

const isAbout = (verdict: { readonly snapshot?: string } | undefined, snapshot: string | undefined): boolean =>
  verdict !== undefined && (verdict.snapshot ?? snapshot) === snapshot;

function refuseByVerdicts(
  { review, reviewed, checked }: JobSettings,
  handle: string,
  snapshot: string | undefined,
): void {
  const mend = `so nothing was applied. Have that mended with \`agentctl send ${handle}\`, ${FORCE}.`;
  const isReviewed = isAbout(reviewed, snapshot) && !reviewed!.failed;
  if (isReviewed && !reviewed!.approved)
    throw new AgentctlError("review.rejected", `${reviewed!.agent} has blocked the work of ${handle}, ${mend}`);
  if (isAbout(checked, snapshot) && !checked!.passed && !checked!.weakened)
    throw new AgentctlError("check.failed", `The check \`${checked!.command}\` has failed for ${handle}, ${mend}`);
  if (review && !isReviewed)
    throw new AgentctlError(
      "review.failed",
      `${review.agent} has not reviewed the files that ${handle} has now, so nothing was applied. Run \`agentctl review ${review.agent} ${handle}\`, ${FORCE}.`,
    );
}

/** Outside a job there is nobody to ask about a host. */
export function closedGate(job: JobSite): Gate {
  const refuse = (_host: string, notice: string): void => job.notice(notice);
  return { ask: async (host) => (refuse(host, hostRefusal(host)), false), refuse, close() {} };
}

const stopOf = ({ signal, stopsCheck }: ApplyOrder): AbortSignal =>
  AbortSignal.any([signal, stopsCheck].filter((one) => one !== undefined));

async function refuseUnlessPassing(
  checkouts: Checkouts,
  row: WorkspaceRow,
  job: JobSite,
  { files, hasMarkers }: Merged & { readonly files: Files },
  isSettled: boolean,
  order: ApplyOrder,
): Promise<void> {
  const [{ check, limits }, { checked }] = [job.settings, checkouts.services.journal.jobs.get(job.id)!.settings];
  const stop = stopOf(order);
  const deadline = AbortSignal.timeout(Math.min(limits.timeout, 2 ** 31 - 1));
  const signal = AbortSignal.any([deadline, stop]);
  const run = (tree: string) =>
    runCheck(checkouts, job, { files, tree, repeatsFailure: true }, { signal, openGate: () => closedGate(job) });
  const refusal = (cause: string, way: string, output = ""): AgentctlError =>
    new AgentctlError(
      "check.failed",
      `With the work of ${row.conversation} ${hasMarkers ? "alone" : `in ${originOf(row)}`}, the check \`${check!.command}\` ${cause}, so nothing was applied. ${way}, ${FORCE}.\n${output}`.trim(),
    );

  const { succeeded, ending, output } = await run(files.after);
  stop.throwIfAborted();
  const way = hasMarkers
    ? `Have that mended with \`agentctl send ${row.conversation}\``
    : `Commit your side, \`agentctl update ${row.conversation}\` and have it mended`;
  if (!succeeded)
    throw refusal(
      deadline.aborted ? "ran out of time" : ending,
      way,
      output.split("\n").slice(-SHOWN_LINES).join("\n"),
    );
  if (isSettled) return;
  const { withOldTests, changedTests } = await withChangedTests(
    job,
    files,
    checked?.agreed ?? {},
    gitFor(row, order.env, signal),
  );
  const named = someOf(Object.keys(changedTests).map(shownPath));
  if (withOldTests !== undefined && !(await run(withOldTests)).succeeded)
    throw refusal(`passes only with a changed ${named}`, `Read that with \`agentctl diff ${row.conversation}\``);
}

/** The applies to one checkout take turns, since each changes what the next must pass with. */
export function applyIfPassed(
  checkouts: Checkouts,
  row: WorkspaceRow,
  order: ApplyOrder,
  job: JobSite,
): Promise<Applied> {
  async function checkAndApply(): Promise<Applied> {
    const { settings } = checkouts.services.journal.jobs.get(job.id)!;
    const merged = await withWorkspace(checkouts, row, order, (workspace) => mergedFilesOf(workspace, order));
    const { snapshot, version, files, hasMarkers } = merged;
    refuseByVerdicts(settings, row.conversation!, snapshot);
    const { check, checked } = settings;
    const isCurrent = checked?.snapshot !== undefined && checked.snapshot === snapshot;
    if (isCurrent && !checked.passed)
      throw new AgentctlError(
        "check.failed",
        `The check \`${checked.command}\` passes for ${row.conversation} only with changed or fewer tests, so nothing was applied. Read them with \`agentctl diff ${row.conversation}\`, and apply it all the same with --force.`,
      );
    try {
      if (check && files) await refuseUnlessPassing(checkouts, row, job, { ...merged, files }, isCurrent, order);
    } finally {
      if (files && row.discarded) await removeCopy(files.copy.path);
    }
    const applied = await withWorkspace(checkouts, row, order, (workspace) => apply(workspace, { ...order, version }));
    if (!check || !hasMarkers) return applied;
    const note = `The work alone passes \`${check.command}\`. Run that again once you have resolved the conflicts.`;
    return { ...applied, notes: [...applied.notes, note] };
  }
  return checkouts.inTurn(`apply ${originOf(row)}`, checkAndApply, stopOf(order));
}
