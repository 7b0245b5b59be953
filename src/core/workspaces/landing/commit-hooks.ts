// The repository's commit hooks run as a check does: on a trial commit, in a copy, and in the job's sandbox.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { commitAs, type Committer, type Draft } from "../../../../adapters/git/commit-as-user.ts";
import type { ScopedSetting } from "../../../../adapters/git/config.ts";
import type { GitCaller } from "../../../../adapters/git/git.ts";
import { IDENTITY_OF_OURS, OwnConfig } from "../../../../adapters/git/own-config.ts";
import { makeSafeToUse, repositoryIn } from "../../../../adapters/git/own-repository.ts";
import type { DescribedRepository } from "../../../../adapters/git/repository.ts";
import { transferCommit } from "../../../../adapters/git/transfer.ts";
import { copyHooks, hooksOf, settingsLike } from "../../../../adapters/git/users-setup.ts";
import { moveToCopy } from "../copies/copy.ts";
import { prepareCopy } from "../copies/prepare-copy.ts";
import { activationIn } from "../copies/run-check.ts";
import type { CommandControl, JobSite } from "../job-site.ts";
import { environmentAt, runCommand } from "../run-command.ts";
import { ownGit } from "../users-branch.ts";
import type { CommandRun, Files } from "../workplaces.ts";
import type { OpenWorkspace } from "../workspace-record.ts";

const HOOKS = ["pre-commit", "prepare-commit-msg", "commit-msg"];

export function hasCommitHooks(users: DescribedRepository, caller: GitCaller): boolean {
  const isConfigured = ({ setting: [name, value] }: ScopedSetting): boolean =>
    /^hook\..*\.event$/.test(name) && HOOKS.includes(value);
  return users.config.some(isConfigured) || HOOKS.some((name) => existsSync(join(hooksOf(users, caller).from, name)));
}

export interface Trial {
  readonly job: JobSite;
  readonly users: DescribedRepository;
  readonly committer: Committer;
  readonly files: Files;
  readonly draft: Draft;
}

/** Returns how that went, and the commit as the hooks have left it. */
export async function commitWithHooks(
  workspace: OpenWorkspace,
  { job, users, committer, files, draft }: Trial,
  control: CommandControl,
): Promise<{ readonly run: CommandRun; readonly draft: Draft }> {
  const [{ checkouts, store, record }, { path: top, repository }] = [workspace, files.copy];
  const [own, { caller }] = [record.repositories[0]!, store];
  const config = [...IDENTITY_OF_OURS, ...settingsLike(users, top, caller)];
  const copy = { ...files.copy, repository: { ...repository, config } };
  await prepareCopy(checkouts, job, { ...files, copy }, files.after, caller, control);
  await copyHooks(users, top, !checkouts.workspaceWithTop(users.top), caller);
  // That one may push or announce a commit, and this is only a trial.
  rmSync(join(top, hooksOf(users, caller).to, "post-commit"), { force: true });
  using ours = ownGit(workspace);
  using copied = new OwnConfig(store, repositoryIn(top, own));
  await transferCommit(ours, copied, await commitAs(store, ours.repository, committer, draft), [draft.parent]);
  await copied.read(["read-tree", draft.tree]);
  writeFileSync(join(top, ".git/MESSAGE"), draft.message);

  const place = { top, move: moveToCopy(copy, job.tree.env ?? {}), copy };
  const variables = activationIn(place, top, environmentAt(checkouts.services.journal, job, place));
  const line = "git commit --quiet --cleanup=whitespace --file .git/MESSAGE";
  const run = await runCommand(
    checkouts.services,
    job,
    { purpose: "check", line, cwd: top, place, variables },
    control,
  );
  if (!run.succeeded) return { run, draft };
  const head = (await makeSafeToUse(copied.repository, own)) && (await copied.commitAt("HEAD"));
  if (!head) throw new Error("a commit hook has broken the repository that it ran in");
  await transferCommit(copied, ours, head, [draft.parent]);
  const [, tree, message] = /^tree (\w+)[^]*?\n\n([^]*)/.exec(
    (await ours.read(["cat-file", "commit", head])).toString(),
  )!;
  return { run, draft: { ...draft, tree: tree!, message: message! } };
}
