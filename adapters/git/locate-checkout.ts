import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { allFinished } from "./all-finished.ts";
import { listConfig } from "./config.ts";
import { git, type GitCaller, gitText } from "./git.ts";
import { LIST_REFS, type ListedRefs, refsIn } from "./refs.ts";
import { describedBy, type DescribedRepository, PLACES } from "./repository.ts";

export interface Located {
  readonly top: string;
  /** The way from there to the directory. */
  readonly prefix: string;
  /** The commit to start from. */
  readonly commit: string;
  /** The full names of the branch that is checked out, and of the one that the base names. */
  readonly branch: string | undefined;
  readonly baseRef: string | undefined;
  readonly repository: DescribedRepository;
  readonly listed: ListedRefs;
}

const fullName = (name: string | undefined): string | undefined =>
  /^refs\/(heads|remotes)\//.test(name ?? "") ? name : undefined;

function notInRepository(cwd: string, cause: string): AgentctlError {
  const isAnothers = /safe\.directory/.test(cause);
  const message = isAnothers
    ? `Git refuses the repository of ${cwd}, because it belongs to another user: ${cause}`
    : `A worktree needs a git repository with a commit, and ${cwd} is not in one (${cause}). Run \`git init\` and make a first commit, or do without: --unattended takes --no-worktree, and side by side, agents that ask need none under --approve reads.`;
  return new AgentctlError("usage.invalid", message);
}

/** Throws unless a worktree can be made from here. */
export async function locateCheckout(cwd: string, base: string | undefined, caller: GitCaller): Promise<Located> {
  const parse = async (...args: string[]): Promise<string[]> =>
    (await gitText(cwd, caller, ["rev-parse", ...args])).split("\n");
  const asked = ["--show-toplevel", "--show-prefix", "HEAD^{commit}", "--symbolic-full-name", "HEAD", "--"];
  const [lines, config, refs] = await allFinished([
    parse(...PLACES, ...asked),
    listConfig(cwd, caller),
    git(cwd, caller, LIST_REFS),
  ]).catch((error: unknown) => {
    caller.signal?.throwIfAborted();
    throw notInRepository(cwd, messageOf(error));
  });
  const [top, prefix, head, branch] = lines.slice(PLACES.length);
  const repository = describedBy(top!, prefix!, lines, config);
  const here = { top: top!, prefix: prefix!, branch: fullName(branch), repository, listed: refsIn(refs) };
  if (base === undefined) return { ...here, commit: head!, baseRef: undefined };
  const verified = ["--verify", "-q", "--end-of-options"];
  const [[commit], [name]] = await Promise.all([
    parse(...verified, `${base}^{commit}`),
    parse("--symbolic-full-name", ...verified, base),
  ]).catch(() => {
    throw new AgentctlError("usage.invalid", `${top} has no branch, tag or commit "${base}" to start from.`);
  });
  return { ...here, commit: commit!, baseRef: fullName(name) };
}
