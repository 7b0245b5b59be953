import { join } from "node:path";
import { replaceFile } from "../files/replace-file.ts";
import { editsBetween } from "./changes.ts";
import { configText } from "./config.ts";
import { type FilterSite, runOnFiles } from "./filters.ts";
import { putInIndex } from "./index-entries.ts";
import { contentOf, OwnConfig } from "./own-config.ts";
import { type OwnRepository, repositoryIn } from "./own-repository.ts";
import { type GitPath, inBatches } from "./paths.ts";
import { obstacleAbove } from "./present-files.ts";
import type { Repository } from "./repository.ts";

/** A rebase, a squash and an amend all keep a commit's author, so that is how the commit is known afterwards. */
export const BASE_AUTHOR = { name: "Uncommitted work", email: "uncommitted@agentctl.invalid" };
export const BASE_SUBJECT = "The user's uncommitted work";

const MESSAGE = `${BASE_SUBJECT}

agentctl has made this commit, and leaves it out of the user's branch.
Commit on top of it. Do not amend or drop it.
`;

export function commitAsBase(git: OwnConfig, tree: string, parent: string | undefined): Promise<string> {
  const env = { GIT_AUTHOR_NAME: BASE_AUTHOR.name, GIT_AUTHOR_EMAIL: BASE_AUTHOR.email };
  return git.text(["commit-tree", tree, ...(parent ? ["-p", parent] : [])], { input: Buffer.from(MESSAGE), env });
}

/** A push would publish the commit. Git shows this address in its refusal, so it is worded for the reader. */
const NOWHERE =
  "/agentctl: this worktree has the user's uncommitted work, so only they can push its branch. Not pushed to: ";

export function refusePushes({ gitDir }: Repository): void {
  const file = join(gitDir, "config");
  const others = contentOf(file)
    .toString()
    .replace(/^\s*push(url|insteadof)\s*=.*\n/gim, "");
  replaceFile(file, others + configText([[`url.${NOWHERE}.pushinsteadof`, ""]]));
}

/** Commits these files as they are, if any differs. A folder stands for the repository in it. */
export async function commitUncommitted(
  site: FilterSite,
  own: OwnRepository,
  paths: readonly GitPath[],
): Promise<OwnRepository> {
  if (paths.length === 0) return own;
  const repository = repositoryIn(site.path, own);
  const add = ["update-index", "--add", "--remove", "--replace", "--ignore-skip-worktree-entries"];
  using git = new OwnConfig(site.store, repository);
  // Git refuses a path whose folder has become a link.
  const isBehindLink = async (path: GitPath) =>
    (await obstacleAbove(repository.top, path)) === undefined ? [] : [path];
  const gone = new Set((await inBatches(paths, isBehindLink)).flat());
  await putInIndex(
    git,
    [...gone].map((path) => ({ path, after: null })),
  );
  await runOnFiles(
    site,
    own,
    paths.filter((path) => !gone.has(path)),
    (_, run) => run(add),
    join(repository.gitDir, "lfs"),
  );
  const tree = await git.writeTree();
  const uncommitted = await editsBetween(git, own.start, tree);
  if (uncommitted.length === 0) return own;
  refusePushes(repository);
  const base = await commitAsBase(git, tree, own.start);
  await git.read(["update-ref", "-m", BASE_SUBJECT, "HEAD", base]);
  return { ...own, base, uncommitted };
}
