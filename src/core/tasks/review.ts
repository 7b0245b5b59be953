// The review of a job's work, which its verdict asks for.
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { type Finding, isBlocking, type StoredReview } from "../../../machines/domain/verdict.ts";
import { identify } from "../jobs/caller.ts";
import { jobsUpTo } from "../jobs/continuing/chain.ts";
import { tasksOf } from "../jobs/continuing/story.ts";
import { lastMessage } from "../jobs/job-inspection.ts";
import type { JobServices } from "../jobs/job-services.ts";
import type { LiveJob } from "../jobs/live/live-job.ts";
import { outcomeOfWork } from "../jobs/outcome.ts";
import { storeFacts } from "../jobs/store-job.ts";
import type { JournalReader, Step } from "../runtime/step.ts";
import { gitFor } from "../workspaces/git-caller.ts";
import type { JudgedWork } from "../workspaces/workplaces.ts";
import { admitReviewer } from "./reviewer.ts";

/** In characters, but for the first two. They keep a job's row and a reviewer's prompt small. */
const MOST = { findings: 50, earlierReviews: 10, text: 4000, answer: 8000 };

/** Blocking ones first. The reply has met its schema. */
function findingsIn(reply: unknown): Finding[] {
  const { findings } = reply as { findings: readonly Finding[] };
  return findings
    .toSorted((a, b) => Number(isBlocking(b)) - Number(isBlocking(a)))
    .slice(0, MOST.findings)
    .map(({ severity, path, line, text }) => ({
      severity,
      ...(path && { path }),
      ...(line && { line }),
      text: text.slice(0, MOST.text),
    }));
}

/** `earlier` counts the rounds so far. */
export function reviewAfter(
  earlier: Pick<StoredReview, "rounds" | "history">,
  { agent, settings }: Pick<JobRow, "agent" | "settings">,
  reply: unknown,
): StoredReview {
  const findings = findingsIn(reply);
  const approved = !findings.some(isBlocking);
  const history = approved ? [] : [...earlier.history, { findings }].slice(-MOST.earlierReviews);
  return { agent, approved, rounds: earlier.rounds + 1, findings, history, snapshot: settings.reviews!.snapshot };
}

/** The job's review as it stands, or what it begins with. */
export function reviewOf(journal: JournalReader, { id, settings }: LiveJob, earlier?: StoredReview): StoredReview {
  const first = { approved: false, rounds: 0, findings: [], history: earlier?.history ?? [] };
  return { ...(journal.jobs.get(id)!.settings.reviewed ?? first), agent: settings.review!.agent };
}

/** What the author has said in the turn after a review goes with that review's findings. */
export function noteAnswer(step: Step, job: LiveJob): void {
  const jobs = jobsUpTo(step.journal, step.journal.conversations.get(job.conversation.id)!);
  const { id, settings } = jobs.findLast((one) => one.settings.reviewed) ?? {};
  const last = settings?.reviewed!.history.at(-1);
  if (!last || last.answer !== undefined || (job.settings.onlyVerdict && id !== job.id)) return;
  const speaker = jobs.findLast(({ path }) => path.startsWith(job.row.path))!;
  const answer = lastMessage(step.journal, speaker.id, 0).text.slice(-MOST.answer);
  const history = settings!.reviewed!.history.with(-1, { ...last, answer });
  storeFacts(step, id!, { reviewed: { ...settings!.reviewed!, history } });
}

/** The verdict's chart hears of it when it has settled. */
export async function startReviewer(
  services: JobServices,
  job: LiveJob,
  work: JudgedWork | undefined,
  earlier: StoredReview | undefined,
  signal: AbortSignal,
): Promise<void> {
  const [{ journal, interpreter }, { conversation, settings }, env] = [services, job, job.tree.env ?? {}];
  if (!work)
    throw new AgentctlError("repo.failed", "What the turn has changed is not on record, so there is no diff to read.");
  const [row, reviewed] = [journal.conversations.get(conversation.id)!, reviewOf(journal, job, earlier)];
  const { agent, rounds, history } = reviewed;
  interpreter.step((step) => {
    // Until it has answered, a stop or a crash leaves the review to be repeated.
    const { checked } = journal.jobs.get(job.id)!.settings;
    const lastSnapshot = checked?.snapshot ?? work.snapshot;
    storeFacts(step, job.id, { reviewed: { ...reviewed, approved: false, failed: true }, lastSnapshot });
    job.notice(`Review ${rounds + 1} of ${settings.review!.rounds}, by ${agent}.`);
  });
  await admitReviewer(
    { ...identify(services, { env }), author: job },
    {
      request: { agent, env, cwd: conversation.cwd, prompt: [], onLimit: settings.onLimit },
      title: `Review of ${conversation.id}`,
      files: { ...work, snapshot: journal.jobs.get(job.id)!.settings.lastSnapshot! },
      cwd: conversation.cwd,
      job: job.id,
      git: gitFor(row, env, signal),
      tasks: tasksOf(journal, row, job.id),
      checked: journal.jobs.get(job.id)!.settings.checked,
      history,
    },
  );
}

export function noteSettledReviewer(step: Step, services: JobServices, { id, above: author, settings }: LiveJob): void {
  const { journal } = step;
  const removeCopy = async (): Promise<void> => (await services.workplaces()).removeCopy(settings.reviews!.copy!);
  step.afterCommit(
    () =>
      void removeCopy().catch((error: unknown) =>
        services.options.log("A reviewer's copy is left", { cause: messageOf(error) }),
      ),
  );
  if (!author?.verdict?.snapshot.matches("reviewing")) return;
  const row = journal.jobs.get(id)!;
  const { status, error } = outcomeOfWork(row, journal.jobs.subtree(row));
  if (status !== "completed" || !row.output)
    return author.verdict.send({
      type: "fault",
      failure: error ?? { code: "agent.failed", message: `It has ended as ${status}.` },
    });
  const reviewed = reviewAfter(reviewOf(journal, author), row, row.output.value);
  storeFacts(step, author.id, { reviewed });
  if (reviewed.approved) author.notice(`${row.agent} has approved the work.`);
  author.verdict.send({ type: "reviewed", approved: reviewed.approved });
}
