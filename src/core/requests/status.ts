import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { isCutOff } from "../../../machines/domain/usage-limit.ts";
import { sumUsage } from "../../../machines/domain/usage.ts";
import type { Job } from "../../api/records.ts";
import type { Results, Validated } from "../../api/requests.ts";
import { type Caller, ownerOf } from "../jobs/caller.ts";
import { continuationsIn, inChargeOf, isLatest } from "../jobs/continuing/chain.ts";
import type { LiveJob } from "../jobs/live/live-job.ts";
import { outcomeOfWork } from "../jobs/outcome.ts";
import { afterRecovery } from "../jobs/recovery.ts";
import { conversationView, jobView, PREVIEW } from "../jobs/views.ts";
import { realDirectory } from "../policy/directory.ts";
import type { JournalReader } from "../runtime/step.ts";
import { ownWorkspaceOf } from "../workspaces/find-workspace.ts";
import { isOfPlan, recentPlans } from "./plans-of-jobs.ts";
import { lookAtCheckouts } from "./workspace/look-at-checkouts.ts";
import { lookAtJudgedFiles } from "./workspace/look-at-files.ts";

const DAY = 24 * 3_600_000;
/** These bound the work, however much the journal holds. */
const MOST = { jobs: 200, conversations: 2000 };

const needsUser = (job: LiveJob): boolean =>
  job.subtree.some(
    ({ approvals, questions, actor }) => approvals.size + questions.size > 0 || actor.snapshot.hasTag("asleep"),
  );

/** The settled roots of the period, by their conversations' last use. */
function* settledSince(journal: JournalReader, mine: string, since: number, ids: Iterable<string>): Generator<JobRow> {
  for (const id of ids) {
    // A conversation is dated by its last report, which may be much later than the end of its last root.
    const roots = journal.jobs.rootsOf(id, MOST.jobs + 1);
    yield* roots.filter(
      ({ settled, endedAt, owner }, index) => settled && owner === mine && (index === 0 || endedAt! >= since),
    );
  }
}

/** Those beyond the newest jobs: all that were cut off, since `resume --all` goes by these, and the newest of the others. */
function olderFailures(caller: Caller, since: number, newest: readonly JobRow[], isCurrent: (row: JobRow) => boolean) {
  const [{ journal }, listed] = [caller.services, new Set(newest.map(({ id }) => id))];
  let others = 0;
  return settledSince(journal, ownerOf(caller), since, journal.jobs.diedSince(since))
    .filter((row) => {
      if (listed.has(row.id) || !isCurrent(row)) return false;
      const outcome = outcomeOfWork(row, journal.jobs.subtree(row));
      return isCutOff(outcome) || (outcome.status !== "completed" && others++ < MOST.jobs);
    })
    .toArray();
}

export function projectOf(journal: JournalReader, row: ConversationRow): string {
  const workspace = ownWorkspaceOf(journal, row);
  const directory = workspace?.worktree?.origin ?? row.cwd;
  return workspace?.clone?.repo ?? findCheckout(directory) ?? directory;
}

export function lastConversation(
  { services }: Caller,
  { cwd }: Validated<"lastConversation">,
): Results["lastConversation"] {
  const { conversations, jobs } = services.journal;
  const here = realDirectory(cwd);
  const roots = conversations
    .usedSince(0)
    .take(MOST.conversations)
    .flatMap((row) =>
      row.state === "closed"
        ? []
        : jobs.rootsOf(row.id, 1).filter(({ settings }) => [settings.root, row.cwd].includes(here)),
    );
  const [last] = roots
    .take(MOST.jobs)
    .toArray()
    .sort((a, b) => b.createdAt - a.createdAt);
  if (!last)
    throw new AgentctlError(
      "conversation.unknown",
      `No conversation has been started in ${here}. Start one with \`agentctl run\`.`,
    );
  const { conversation } = inChargeOf(last, continuationsIn(jobs.subtree(last), last));
  return conversationView(services, conversations.get(conversation)!);
}

export async function status(caller: Caller, { since: period = DAY }: Validated<"status">): Promise<Results["status"]> {
  const { services } = caller;
  const { journal, interpreter } = services;
  await afterRecovery(services);
  const since = Math.max(0, interpreter.now() - period);
  const view = ({ id }: { readonly id: string }) => jobView(services, journal.jobs.get(id)!, PREVIEW);
  const isCurrent = (row: JobRow): boolean =>
    isLatest(journal, inChargeOf(row, continuationsIn(journal.jobs.subtree(row), row)));
  const plans = await recentPlans(services, since);
  const standsAlone = (row: Pick<JobRow, "conversation">): boolean => plans.length === 0 || !isOfPlan(journal, row);
  const newest = () =>
    journal.conversations
      .usedSince(since)
      .take(MOST.conversations)
      .map(({ id }) => id);
  const find = (): JobRow[] =>
    settledSince(journal, ownerOf(caller), since, newest())
      .filter(standsAlone)
      .take(MOST.jobs + 1)
      .toArray();
  let found = find();
  // More jobs may settle while the files are read.
  if (await lookAtJudgedFiles(caller, found.filter(isCurrent))) found = find();
  const live = [...services.jobs.values()]
    .filter(({ above, row }) => !above && row.owner === ownerOf(caller) && standsAlone(row))
    .reverse();
  const settled = found.slice(0, MOST.jobs);
  const current = settled.filter(isCurrent).map(view);
  const truncated = found.length > settled.length;
  const older = truncated ? olderFailures(caller, since, settled, isCurrent).filter(standsAlone).map(view) : [];
  const hasCompleted = ({ outcome }: Job): boolean => outcome!.status === "completed";
  const lists = {
    needsYou: live.filter(needsUser).map(view),
    running: live.filter((job) => !needsUser(job)).map(view),
    failed: [...current.filter((job) => !hasCompleted(job)), ...older],
    done: current.filter(hasCompleted),
  };
  const counted = [...live.map(({ row }) => row), ...settled].flatMap((row) => journal.jobs.subtree(row));
  const handles = new Set([...lists.needsYou, ...lists.running, ...current, ...older].map((job) => job.conversation));
  const rows = [...handles].map((id) => journal.conversations.get(id)!);
  await lookAtCheckouts(caller, rows.slice(0, rows.length - older.length));
  return {
    ...lists,
    unpriced:
      counted.filter(({ startedAt, usage }) => startedAt !== null && usage.cost === null).length +
      plans.reduce((sum, { unpriced }) => sum + unpriced, 0),
    plans,
    usage: sumUsage([...counted, ...plans].map(({ usage }) => usage)),
    conversations: rows.map((row) => ({ ...conversationView(services, row), project: projectOf(journal, row) })),
    since: new Date(since).toISOString(),
    truncated,
  };
}
