// `pr`: of a plan, of a conversation, or of a branch on which conversations have landed.
import { branchRef } from "../../../../adapters/git/branches.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import { sumUsage } from "../../../../machines/domain/usage.ts";
import type { AccountEntry } from "../../../api/account.ts";
import { isPlanId } from "../../../api/plan-records.ts";
import type { Validated } from "../../../api/requests.ts";
import type { PullRequestOptions } from "../../../api/requests/pull-requests.ts";
import { lastJobOfWork } from "../../jobs/continuing/chain.ts";
import { findWorkspace, keptWorkspace } from "../../jobs/lookup.ts";
import { realDirectory } from "../../policy/directory.ts";
import { invalid } from "../../policy/invalid.ts";
import { realPathIfUsable } from "../../policy/paths.ts";
import { NO_USAGE } from "../../policy/usage.ts";
import type { JournalReader } from "../../runtime/step.ts";
import { originOf } from "../../workspaces/find-workspace.ts";
import { gitFor } from "../../workspaces/git-caller.ts";
import { amendWorkspace } from "../../workspaces/live-workspaces.ts";
import { land } from "../landing/land.ts";
import { findPlan } from "../plans/find-plan.ts";
import { accountOf } from "../plans/task-account.ts";
import type { Starter } from "../task-jobs.ts";
import { publishPlan } from "./publish-plan.ts";
import { publishWork, refuseModel, vetPullRequest } from "./publish-work.ts";

type Place = PullRequestOptions & { readonly top: string; readonly branch: string; readonly beganOn?: string };

/** After a later turn, its verdicts are about other files than the commit's. */
function entryOf(journal: JournalReader, { conversation, settings: { agent, landing } }: WorkspaceRow) {
  const row = journal.conversations.get(conversation!);
  if (!row || lastJobOfWork(journal, row.id)?.id !== landing!.after) return [];
  const { commit, flaky } = landing!.landed!;
  const { check, ...account } = accountOf(journal, row.id);
  const entry = { id: row.id, title: row.title, state: "landed", agent, commit } satisfies AccountEntry;
  return [{ ...entry, ...account, check: check && { ...check, flaky: flaky ?? check.flaky } }];
}

async function publishBranch(starter: Starter, place: Place, signal?: AbortSignal): Promise<string> {
  const [{ journal, interpreter }, { top, branch }] = [starter.caller.services, place];
  const workspaces = journal.workspaces.landedOn(branch).filter((one) => originOf(one) === top);
  const entries = workspaces.flatMap((one) => entryOf(journal, one));
  const account = {
    entries,
    usage: sumUsage(entries.map(({ usage }) => usage ?? NO_USAGE)),
    unpriced: entries.reduce((sum, { unpriced = 0 }) => sum + unpriced, 0),
  };
  const covered = workspaces.filter(({ conversation }) => entries.some(({ id }) => id === conversation));
  const commitsOf = ({ settings }: WorkspaceRow) => settings.pullRequest?.commits ?? [];
  const title = (entries.length === 1 && entries[0]!.title) || branch;
  const work = { beganOn: undefined, ...place, title, account, earlier: covered.flatMap(commitsOf) };
  const url = await publishWork(starter, work, signal);
  await interpreter.request((step) => {
    for (const one of covered) {
      const commits = [...new Set([...commitsOf(one), one.settings.landing!.landed!.commit])];
      amendWorkspace(step, one.id, { pullRequest: { url, branch, commits } });
    }
  });
  return url;
}

async function publishConversation(
  asker: Starter,
  workspace: WorkspaceRow,
  options: PullRequestOptions,
  signal?: AbortSignal,
) {
  const { conversation, worktree, discarded, settings } = workspace;
  if (!worktree)
    throw invalid(`${conversation} works in a clone, which began on no branch of yours. Apply it instead.`);
  if (settings.task && asker.caller.services.journal.plans.get(settings.task.plan))
    throw invalid(`${conversation} is a task of a plan. Open the plan's request: agentctl pr ${settings.task.plan}`);
  const starter = { ...asker, env: gitFor(workspace, asker.env).env };
  const branch = options.onto ?? settings.pullRequest?.branch ?? `${worktree.branch}-pr`;
  const place = { ...options, top: originOf(workspace)!, branch };
  await vetPullRequest(starter, place, signal);
  if (discarded && settings.landing?.landed?.branch === branch) return publishBranch(starter, place, signal);
  await land(asker, { conversations: [conversation!], onto: branch, env: {} }, signal);
  const began = await (await asker.caller.services.workplaces()).branchBegunOn(workspace, asker.env);
  return publishBranch(starter, { ...place, beganOn: began && branchRef(began) }, signal);
}

export async function checkoutAround({ caller }: Starter, cwd: string): Promise<string> {
  const top = (await caller.services.workplaces()).checkoutOf(realDirectory(cwd));
  if (top === undefined) throw invalid(`${cwd} is not in a git repository, so it has no branch to push.`);
  return top;
}

/** Resolves with the URL. */
export async function pullRequest(starter: Starter, params: Validated<"pullRequest">, signal?: AbortSignal) {
  const [{ caller }, { id, cwd, draft, base, onto }] = [starter, params];
  const [{ journal }, options] = [caller.services, { draft, base, onto }];
  refuseModel(caller);
  if (journal.conversations.get(id) ?? keptWorkspace(caller, id) ?? /^job-[\da-f]+$/.test(id))
    return publishConversation(starter, findWorkspace(caller, id), options, signal);
  if (onto !== undefined) throw invalid(`--onto is for a conversation, and ${id} is none.`);
  if (isPlanId(id)) return publishPlan(starter, findPlan(caller, params), options, signal);
  const [top, file] = [await checkoutAround(starter, cwd), realPathIfUsable(id, cwd)];
  return journal.plans.in(top).some(({ branch, terms }) => branch === id || terms.file === file)
    ? publishPlan(starter, findPlan(caller, params), options, signal)
    : publishBranch(starter, { ...options, top, branch: id }, signal);
}
