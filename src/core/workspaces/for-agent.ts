import { join } from "node:path";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { Check } from "../../../machines/domain/verdict.ts";

/** What a commit writes to, in a worktree or a clone. */
export const gitFoldersOf = (workspace: WorkspaceRow | undefined): string[] =>
  workspace ? [join(workspace.path, ".git")] : [];

const UNCOMMITTED = [
  `[agentctl worktree] You work in a copy of the user's checkout. What they had not committed is in a commit there, by the author "Uncommitted work".`,
  "That is theirs and private: commit on top of it, and do not amend or drop it. You cannot push from here. agentctl gives the user your commits without it, on a branch that they can push.",
].join(" ");

/** For the system prompt of an agent that works there. */
export const instructionOn = (workspace: WorkspaceRow | undefined): string | undefined =>
  workspace?.settings.hasUncommitted ? UNCOMMITTED : undefined;

export const RULES_OF_A_CHECK = [
  "You may add tests and extend them. Do not delete, skip or weaken one, and do not change their configuration, the check's script or installed dependencies to make it pass:",
  "it must also pass with those as they were. Write no special case for a test.",
  "If you cannot do the task within these rules, change nothing more and say why. That is a good answer.",
].join(" ");

/** For the system prompt of an agent whose work is checked. */
export const instructionOnCheck = (check: Check | undefined): string | undefined =>
  check && !check.allowTestChanges
    ? `[agentctl rules] When you end your turn, \`${check.command}\` is run on your work. ${RULES_OF_A_CHECK}`
    : undefined;
