import { AgentctlError } from "../../../../machines/domain/failure.ts";
import { type Account, accountInMarkdown } from "../../../api/account.ts";
import type { PullRequestOptions } from "../../../api/requests/pull-requests.ts";
import { plainLine } from "../../../text/markdown.ts";
import { explained } from "../../jobs/apply-work.ts";
import { type Caller, isUser } from "../../jobs/caller.ts";
import type { Starter } from "../task-jobs.ts";

const TITLE_WIDTH = 120;

export interface PublishedWork extends Omit<PullRequestOptions, "onto"> {
  readonly top: string;
  readonly branch: string;
  readonly beganOn: string | undefined;
  readonly title: string;
  readonly account: Account;
  /** The commits of earlier turns, which a later one of the same work has followed. */
  readonly earlier?: readonly string[];
}

export function refuseModel(caller: Caller): void {
  if (!isUser(caller)) throw new AgentctlError("access.denied", "Only the user can push, and open a pull request.");
}

/** Throws whatever would keep the branch from getting a pull request. */
export async function vetPullRequest(
  { caller, env }: Starter,
  { top, branch, base }: { readonly top: string; readonly branch?: string; readonly base?: string },
  signal?: AbortSignal,
) {
  refuseModel(caller);
  const workplaces = await caller.services.workplaces();
  return workplaces
    .previewPullRequest(top, { branch, wanted: base }, { env, signal })
    .catch(explained("find where a pull request would go"));
}

/** Resolves with the URL. */
export async function publishWork({ caller, env }: Starter, work: PublishedWork, signal?: AbortSignal) {
  const [{ top, branch, beganOn, base, draft = false, account }, workplaces] = [
    work,
    await caller.services.workplaces(),
  ];
  const known = new Set(account.entries.map(({ commit }) => commit));
  const order = {
    branch,
    beganOn,
    wanted: base,
    title: plainLine(work.title, TITLE_WIDTH),
    isDraft: draft,
    hasTasksLeft: account.entries.some(({ state }) => state !== "landed"),
    lacksRecord: account.entries.length === 0,
    account(commits: readonly string[], limit: number): string {
      const otherCommits = commits.filter((commit) => !known.has(commit) && !work.earlier?.includes(commit)).length;
      return accountInMarkdown({ ...account, pullRequest: undefined, otherCommits }, limit);
    },
  };
  return workplaces.publish(top, order, { env, signal }).catch(explained(`publish ${branch}`));
}
