// `review`: a reviewer with no author's job above it. It reads a worktree, or the user's own changes.
import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import { textOf } from "../../../machines/domain/content.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { JobEvent } from "../../../machines/domain/job-contract.ts";
import type { StartRequest } from "../jobs/admission/fitness.ts";
import { explained } from "../jobs/apply-work.ts";
import { type Caller, isUser } from "../jobs/caller.ts";
import { lastJobIn } from "../jobs/continuing/chain.ts";
import { tasksOf } from "../jobs/continuing/story.ts";
import type { JobServices } from "../jobs/job-services.ts";
import type { LiveJob } from "../jobs/live/live-job.ts";
import { findWorkspace } from "../jobs/lookup.ts";
import { storeFacts } from "../jobs/store-job.ts";
import { realDirectory } from "../policy/directory.ts";
import { invalid } from "../policy/invalid.ts";
import { gitFor } from "../workspaces/git-caller.ts";
import { blockedBy } from "./further-turn.ts";
import { reviewAfter } from "./review.ts";
import { admitReviewer } from "./reviewer.ts";

const NOT_FOR_A_REVIEW = [
  "conversation",
  "resume",
  "to",
  "import",
  "worktree",
  "repo",
  "remoteCwd",
  "apply",
  "schema",
  "check",
  "review",
] as const;

function validate(caller: Caller, request: StartRequest): void {
  const { conversation, base } = request.reviews!;
  if (!isUser(caller))
    throw new AgentctlError(
      "access.denied",
      "Only the user can start a review by itself. Give the job a reviewer instead.",
    );
  const extra = NOT_FOR_A_REVIEW.find((name) => request[name]);
  if (extra) throw invalid(`A review takes no ${extra}.`);
  if (conversation !== undefined && base !== undefined)
    throw invalid("A base is for a review of your own changes. A worktree has its own.");
}

function checkoutAt(cwd: string): string {
  const top = findCheckout(cwd);
  if (top === undefined) throw invalid(`${cwd} is not in a git repository, so it has no changes to review.`);
  return top;
}

export async function startReview(
  caller: Caller,
  asked: StartRequest,
  signal: AbortSignal | undefined,
): Promise<LiveJob> {
  validate(caller, asked);
  const [{ services }, { conversation, base }, { env }] = [caller, asked.reviews!, asked];
  const { journal } = services;
  const workspace = conversation === undefined ? undefined : findWorkspace(caller, conversation);
  if (workspace?.discarded)
    throw invalid(`${conversation} is discarded, so its files are gone. Apply it, and review your own changes.`);
  if (workspace) services.workspaces.throwIfRefused(workspace, { type: "read", by: [] });
  const cwd = workspace?.cwd ?? realDirectory(asked.cwd ?? ".");
  const [last, git] = [workspace && lastJobIn(journal, workspace), gitFor(workspace ?? { settings: {} }, env, signal)];
  const what =
    workspace?.conversation ?? (base === undefined ? "your uncommitted changes" : `your changes since ${base}`);
  const files = await (
    await services.workplaces()
  )
    .readForReview(workspace ?? { top: checkoutAt(cwd), base }, git)
    .catch(explained(`read ${what}`));
  if (files.changes.length === 0)
    throw invalid(
      workspace
        ? `${what} has changed nothing.`
        : `There are no changes to review.${base === undefined ? " For your commits, name the branch that they began on with --base." : ""}`,
    );
  const note = textOf(asked.prompt).trim();
  const tasks = last ? tasksOf(journal, journal.conversations.get(last.conversation)!, last.id) : [];
  const request = {
    ...asked,
    reviews: undefined,
    cwd: workspace?.worktree?.origin ?? cwd,
    sandbox: workspace?.settings.sandboxed || asked.sandbox,
  };
  const { checked, reviewed } = last?.settings ?? {};
  return admitReviewer(caller, {
    request,
    title: `Review of ${what}`,
    files,
    cwd,
    job: last?.id,
    git,
    tasks: [...tasks, ...(note ? [note] : [])],
    checked: checked?.snapshot === files.snapshot ? checked : undefined,
    history: reviewed?.history ?? [],
  });
}

/** The findings are the reviewer's own outcome, and they become the review of the worktree's last job. */
export function concludeReview(
  { interpreter, journal }: JobServices,
  job: LiveJob,
  reply: { readonly value: unknown },
): JobEvent {
  const { job: id = "", snapshot } = job.settings.reviews!;
  const [author, row] = [journal.jobs.get(id), journal.jobs.get(job.id)!];
  const none = { rounds: 0, history: [] };
  const reviewed = reviewAfter(none, row, reply.value);
  interpreter.step((step) => {
    storeFacts(step, job.id, { reviewed });
    if (!author) return;
    const { checked, reviewed: earlier = none } = author.settings;
    // The reviewer was asked whether the task calls for the changed tests.
    const agrees = reviewed.approved && checked?.weakened && checked.snapshot === snapshot;
    storeFacts(step, id, {
      reviewed: reviewAfter(earlier, row, reply.value),
      lastSnapshot: snapshot,
      ...(agrees && { checked: { ...checked, passed: true } }),
    });
  });
  if (reviewed.approved) return { type: "accepted", output: reply };
  return {
    type: "rejected",
    further: { reason: "verdict", prompt: [], notice: "", otherwise: blockedBy(reviewed, ""), futile: true },
  };
}
