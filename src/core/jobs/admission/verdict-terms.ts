// Which check and which reviewer a job gets: its request's, its conversation's, or for work in a worktree the config's.
import { dirname, join, relative } from "node:path";
import { findCheckout } from "../../../../adapters/git/find-checkout.ts";
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { JobRow, JobSettings } from "../../../../adapters/journal/jobs.ts";
import { shellWords } from "../../../../adapters/process/shell-words.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import { DEFAULT_ROUNDS } from "../../../../machines/domain/verdict.ts";
import { findProject } from "../../config/project.ts";
import { invalid } from "../../policy/invalid.ts";
import { ownWorkspaceOf, type WorkspaceRows } from "../../workspaces/find-workspace.ts";
import { type Caller, isUser } from "../caller.ts";
import type { StartRequest } from "./fitness.ts";
import type { Plan } from "./plan.ts";
import { requireLocalAgent, type Resolved } from "./resolve.ts";

/** A project's check is written for the folder of its file. In another, it could fail, or pass on a part of the tests. */
function configuredCheck(userConfig: string | null, { config, root, cwd, top }: Resolved): string | undefined {
  if (config.check === undefined) return undefined;
  const project = findProject(userConfig, root);
  const origin = findCheckout(root);
  if (project?.trust !== "trusted" || project.settings.check !== config.check || !origin || !top) return config.check;
  const way = relative(cwd, join(top, relative(origin, dirname(project.file)))).replaceAll("\\", "/");
  return way === "" ? config.check : `cd ${shellWords([way.replace(/^(?!\.\.)/, "./")])} && ${config.check}`;
}

/** Reads files, so never call this within a step. */
export function withDefaultTerms(
  journal: WorkspaceRows,
  userConfig: string | null,
  resolved: Resolved,
  existing: ConversationRow | undefined,
): Resolved {
  const { request, config } = resolved;
  const before = existing ?? journal.conversations.get(request.takesOver?.conversation ?? "");
  if (!request.worktree && !ownWorkspaceOf(journal, before)?.worktree) return resolved;
  return {
    ...resolved,
    request: { ...request, defaults: { check: configuredCheck(userConfig, resolved), review: config.review } },
  };
}

type Source = JobSettings["defaultCheck"];

/** What was asked for goes first, and lasts. The config's is read anew, and stays if the config loses it or its trust. */
function choose(
  asked: string | false | undefined,
  kept: string | undefined,
  keptFrom: Source,
  configured: string | undefined,
): { readonly value?: string; readonly from?: Source } {
  if (asked === false || (asked === undefined && keptFrom === "declined")) return { from: "declined" };
  const own = asked ?? (keptFrom === undefined ? kept : undefined);
  const value = own ?? configured ?? kept;
  return { value, from: own === undefined && value !== undefined ? "taken" : undefined };
}

type Terms = Pick<JobSettings, "check" | "defaultCheck" | "review" | "defaultReview">;

/** Pure. `earlier` is the job before this one in the same place. */
export function verdictTermsOf(
  caller: Caller,
  request: StartRequest,
  earlier: JobRow | undefined,
  mayWrite: boolean,
): Terms {
  const { rounds, reviewRounds, protect, allowTestChanges } = request;
  const was: Terms = earlier?.settings ?? {};
  // Nobody is asked about a successor's check, so it gets none that its job lacked.
  const defaults = mayWrite && !caller.handsOver ? request.defaults : undefined;
  const check = choose(request.check, was.check?.command, was.defaultCheck, defaults?.check);
  const review = choose(request.review, was.review?.agent, was.defaultReview, defaults?.review);
  const viewer = /(?<!\|)\|&?\s*(tail|head|tee|cat)\b[^;&|'"()\n]*$/.exec(check.value ?? "")?.[1];
  if (viewer && !check.value!.includes("pipefail"))
    throw invalid(
      `The check \`${check.value}\` would hide a failure, since its exit code is that of ${viewer}. Leave the pipe out: agentctl keeps the whole output, and shows the part that matters.`,
    );
  if (check.value === undefined && rounds !== undefined)
    throw invalid("Rounds are the turns that a job gets to pass its check, so give a check too.");
  if (check.value === undefined && (protect?.length || allowTestChanges))
    throw invalid("Tests are protected for a check, so give a check too.");
  if (review.value === undefined && reviewRounds !== undefined)
    throw invalid("Rounds of review need a reviewer, so name one too.");
  if (allowTestChanges && (caller.inside ?? caller.mcp))
    throw new AgentctlError("access.denied", "Only the user can agree to changed tests.");
  const goesOn = request.resume !== undefined || caller.handsOver !== undefined;
  // A job starts, and so does its set-up, only once its commands are approved.
  const wasApproved = was.check?.byUser || earlier?.startedAt !== null || earlier.error?.code === "worktree.failed";
  const isKept = request.check === undefined && check.from === undefined;
  const patterns = [...new Set([...(was.check?.protect ?? []), ...(protect ?? [])])];
  return {
    check:
      check.value === undefined
        ? undefined
        : {
            command: check.value,
            rounds: rounds ?? was.check?.rounds ?? DEFAULT_ROUNDS,
            protect: patterns.length > 0 ? patterns : undefined,
            allowTestChanges: (allowTestChanges ?? (goesOn && was.check?.allowTestChanges)) || undefined,
            byUser: (isUser(caller) && (!isKept || wasApproved)) || undefined,
          },
    defaultCheck: check.from,
    review:
      review.value === undefined
        ? undefined
        : { agent: review.value, rounds: reviewRounds ?? was.review?.rounds ?? DEFAULT_ROUNDS },
    defaultReview: review.from,
  };
}

/** Whatever is wrong with the reviewer comes out before the author is paid. A host knows its own. */
export function validateReviewer({ request, agent, config, env, cwd, top, settings }: Resolved & Plan): void {
  const { review, grant, recordsIn } = settings;
  if (!review || agent.abilities.elsewhere) return;
  if (recordsIn === undefined && !request.worktree && request.repo === undefined)
    throw invalid(`${top ?? cwd} is not in a git repository, so a reviewer would have no diff to read.`);
  if (grant && !grant.agents.includes(review.agent))
    throw new AgentctlError(
      "access.denied",
      `${review.agent} cannot review here. There is: ${grant.agents.join(", ")}.`,
    );
  requireLocalAgent(review.agent, config, env, cwd, `${review.agent} cannot be the reviewer.`);
}
