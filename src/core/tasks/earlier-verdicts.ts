import type { StoredCheck, StoredReview } from "../../../machines/domain/verdict.ts";
import { jobsUpTo } from "../jobs/continuing/chain.ts";
import type { LiveJob } from "../jobs/live/live-job.ts";
import { owesVerdict } from "../policy/verdicts.ts";
import type { JournalReader } from "../runtime/step.ts";
import type { Earlier } from "../workspaces/workplaces.ts";

export interface EarlierVerdicts extends Earlier {
  /** The last of each, from this job or from one before it in the same place. */
  readonly checked: StoredCheck | undefined;
  readonly reviewed: StoredReview | undefined;
}

export function earlierVerdictsOf(journal: JournalReader, { id, conversation }: LiveJob): EarlierVerdicts {
  const all = jobsUpTo(journal, journal.conversations.get(conversation.id)!).filter(
    ({ origin }) => origin !== "report",
  );
  const jobs = all.slice(0, all.findIndex((job) => job.id === id) + 1);
  const before = jobs.slice(0, -1);
  const unaccepted = before.slice(before.findLastIndex(({ settings }) => !owesVerdict(settings)) + 1);
  const checked = jobs.findLast(({ settings }) => settings.checked)?.settings.checked;
  return {
    turns: unaccepted.map((job) => ({ id: job.id, conversation: journal.conversations.get(job.conversation)! })),
    agreed: checked?.agreed ?? {},
    checked,
    reviewed: jobs.findLast(({ settings }) => settings.reviewed)?.settings.reviewed,
  };
}
