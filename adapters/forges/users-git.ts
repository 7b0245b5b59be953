// The user's own git, with their config and their credentials, for what reaches a remote.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { branchRef } from "../git/branches.ts";
import { withoutKeys } from "../git/config.ts";
import { gitProgram } from "../git/git.ts";
import { which } from "../process/which.ts";
import type { UsersPrograms } from "./forge.ts";

/** `GIT_ASKPASS` stays, since that is how an editor or a CI hands over a token. */
const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  LC_ALL: "C",
};

export const usersGit = ({ top, env, execute }: UsersPrograms, args: readonly string[]): Promise<string> =>
  execute(gitProgram(top, { ...env, ...NO_PROMPTS }, args));

export const publishFailed = (message: string): AgentctlError =>
  new AgentctlError("publish.failed", withoutKeys(message).trim());

export interface RemoteBranches {
  readonly defaultBranch: string | undefined;
  /** The commits of the default branch and of the one that was asked for, if the remote has that. */
  readonly tips: ReadonlyMap<string, string>;
}

export async function askRemote(programs: UsersPrograms, remote: string, branch?: string): Promise<RemoteBranches> {
  const refs = ["HEAD", ...(branch === undefined ? [] : [branchRef(branch)])];
  const listed = await usersGit(programs, ["ls-remote", "--symref", "--", remote, ...refs]).catch((error: unknown) => {
    throw publishFailed(`Your git cannot reach ${remote} without asking you. ${messageOf(error)}`);
  });
  const defaultBranch = /^ref: refs\/heads\/(.*)\tHEAD$/m.exec(listed)?.[1];
  const tips = [...listed.matchAll(/^(\w+)\t(?:HEAD|refs\/heads\/(.*))$/gm)].map(
    ([, commit, name = defaultBranch ?? ""]) => [name, commit!] as const,
  );
  return { defaultBranch, tips: new Map(tips) };
}

/** Git LFS uploads its files in a pre-push hook, and no hook runs here. */
async function pushLargeFiles(programs: UsersPrograms, remote: string, commit: string): Promise<void> {
  const { top, env } = programs;
  if (!which("git-lfs", env, top)) return;
  const common = resolve(top, (await usersGit(programs, ["rev-parse", "--git-common-dir"])).trim());
  if (existsSync(join(common, "lfs", "objects"))) await usersGit(programs, ["lfs", "push", "--", remote, commit]);
}

/** Only this commit, and never by force. A pre-push hook would run the agents' work outside any sandbox, so none runs. */
export async function pushBranch(programs: UsersPrograms, remote: string, branch: string, commit: string) {
  const flags = ["--no-verify", "--no-follow-tags", "--recurse-submodules=no"];
  try {
    await pushLargeFiles(programs, remote, commit);
    await usersGit(programs, ["push", ...flags, "--", remote, `${commit}:${branchRef(branch)}`]);
  } catch (error) {
    throw publishFailed(
      /\((fetch first|non-fast-forward)\)/.test(messageOf(error))
        ? `${branch} on ${remote} has commits that yours lacks, so nothing was pushed. Merge them into yours, or push over them yourself.`
        : `${branch} could not be pushed to ${remote}. ${messageOf(error)}`,
    );
  }
}
