// Which check a job gets: its request's, or for work in a worktree the config's.
import { dirname, join, relative } from "node:path";
import { findCheckout } from "../../../../adapters/git/find-checkout.ts";
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { JobSettings } from "../../../../adapters/journal/jobs.ts";
import { shellWords } from "../../../../adapters/process/shell-words.ts";
import { DEFAULT_ROUNDS } from "../../../../machines/domain/work.ts";
import { findProject } from "../../config/project.ts";
import { invalid } from "../../policy/invalid.ts";
import { ownWorkspaceOf, type WorkspaceRows } from "../../workspaces/find-workspace.ts";
import type { StartRequest } from "./fitness.ts";
import type { Resolved } from "./resolve.ts";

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
export function withDefaultCheck(
  journal: WorkspaceRows,
  userConfig: string | null,
  resolved: Resolved,
  existing: ConversationRow | undefined,
): Resolved {
  const { request } = resolved;
  const before = existing ?? journal.conversations.get(request.takesOver?.conversation ?? "");
  if (!request.worktree && !ownWorkspaceOf(journal, before)?.worktree) return resolved;
  return { ...resolved, request: { ...request, defaultCheck: configuredCheck(userConfig, resolved) } };
}

/** Pure. */
export function checkSettingsOf(
  { check: asked, rounds, defaultCheck, carried }: StartRequest,
  mayWrite: boolean,
): Pick<JobSettings, "check" | "defaultCheck"> {
  // A config that has been mended holds for a resume. One that has lost its trust leaves the job its check.
  const fromConfig = asked === undefined && mayWrite ? (defaultCheck ?? carried?.defaultCheck) : undefined;
  const command = asked || fromConfig;
  if (command !== undefined)
    return {
      check: { command, rounds: rounds ?? carried?.rounds ?? DEFAULT_ROUNDS },
      defaultCheck: asked ? undefined : "taken",
    };
  if (rounds !== undefined)
    throw invalid("Rounds are the turns that a job gets to pass its check, so give a check too.");
  return { defaultCheck: asked === false ? "declined" : undefined };
}
