import { join } from "node:path";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";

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
