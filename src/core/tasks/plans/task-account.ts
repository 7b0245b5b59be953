import type { TaskAccount, TaskRow } from "../../../../adapters/journal/plans.ts";
import { sumUsage } from "../../../../machines/domain/usage.ts";
import { conversationsOfWork, lastJobOfWork } from "../../jobs/continuing/chain.ts";
import { NO_USAGE } from "../../policy/usage.ts";
import { verdictsOf } from "../../policy/verdicts.ts";
import type { JournalReader, Step } from "../../runtime/step.ts";
import { amendWorkspace } from "../../workspaces/live-workspaces.ts";
import { broughtFrom } from "../pooled/sent-patch.ts";

/** Bytes of a failed check's output in a plan's view. */
const SHOWN_OUTPUT = 2048;

/** What the jobs in one worktree have used, with all below them. */
function spendingOf(journal: JournalReader, conversation: string): Pick<TaskAccount, "usage" | "unpriced"> {
  const own = [broughtFrom(journal, conversation) ?? "", ...conversationsOfWork(journal, conversation)].flatMap((id) =>
    journal.jobs.of(id),
  );
  const all = [...new Map(own.flatMap((job) => journal.jobs.subtree(job)).map((job) => [job.id, job])).values()];
  const unpriced = all.filter(
    ({ settings, settled, usage }) => settings.prompted && settled && usage.cost === null,
  ).length;
  return { usage: sumUsage(all.map(({ usage }) => usage)), unpriced };
}

/** As its conversation has it now. */
export function accountOf(journal: JournalReader, conversation: string | null): TaskAccount {
  const last = conversation === null ? undefined : lastJobOfWork(journal, conversation);
  if (!last) return {};
  const { settings, settled } = last;
  const changes = settings.allChanges ?? settings.changes;
  return {
    ...spendingOf(journal, conversation!),
    // A worker's word is no verdict, but its check says why it has given up.
    ...((settings.placement.kind === "local" || settings.checked?.passed === false) &&
      verdictsOf(settings, settled, SHOWN_OUTPUT)),
    ...(changes && { changes }),
  };
}

export const accountOfTask = (journal: JournalReader, { landed, conversation }: TaskRow): TaskAccount =>
  landed?.usage ? landed : accountOf(journal, conversation);

/** A conversation that no task has any more becomes an ordinary one, and the plan keeps its cost. */
export function releaseAttempt(step: Step, row: TaskRow): void {
  const { journal } = step;
  const [{ usage }, workspace] = [accountOfTask(journal, row), journal.workspaces.of(row.conversation ?? "")];
  if (workspace && !workspace.discarded) {
    const error = { code: "operation.cancelled", message: "Its plan has no more use for this attempt." } as const;
    const last = lastJobOfWork(journal, row.conversation!);
    amendWorkspace(step, workspace.id, { task: undefined, ...(last && { landing: { after: last.id, error } }) });
  }
  if (usage)
    journal.plans.update(row.plan, {
      otherUsage: sumUsage([usage, journal.plans.get(row.plan)!.otherUsage ?? NO_USAGE]),
    });
}
