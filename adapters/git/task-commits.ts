// The branch is the record of a plan: each commit names its task, and the plan's file.
import { branchRef } from "./branches.ts";
import { type GitCaller, gitText } from "./git.ts";
import type { OwnConfig } from "./own-config.ts";

const TICKED = " (ticked)";

export interface TaskCommit {
  readonly commit: string;
  readonly title: string;
  readonly id: string;
  /** It has ticked its task's box. */
  readonly ticks: boolean;
  /** The branch that the plan began on has it too. */
  readonly isMerged: boolean;
}

export interface TaskOfCommit {
  readonly task: string;
  readonly plan: { readonly name: string; readonly title: string } | undefined;
  readonly ticks: boolean;
}

/** A commit hook may rewrite the message, so this can be repeated. */
export function withTrailers(message: string, { task, plan, ticks }: TaskOfCommit): string {
  const lines = message.trimEnd().split("\n");
  const last = lines.slice(lines.lastIndexOf("") + 1);
  const trailers = [
    `Agentctl-Task: ${task}`,
    ...(plan ? [`Agentctl-Plan: ${plan.name}${ticks ? TICKED : ""}`] : []),
    ...(plan && lines[0] !== plan.title ? [`Agentctl-Title: ${plan.title}`] : []),
  ];
  const missing = trailers.filter((line) => !last.includes(line));
  return [...lines, ...(missing.length === trailers.length ? [""] : []), ...missing, ""].join("\n");
}

/** Those of one plan in the history of `tip`, oldest first. `fork` is where that has left the user's own branch. */
export async function readTaskCommits(git: OwnConfig, tip: string, fork: string | undefined, plan: string) {
  const search = ["--fixed-strings", `--grep=Agentctl-Plan: ${plan}`];
  const trailers = "%(trailers:key=Agentctl-Task,key=Agentctl-Plan,key=Agentctl-Title,unfold)";
  const [listed, own] = await Promise.all([
    git.text(["log", "-z", "--reverse", `--format=%H%n%s%n${trailers}`, ...search, tip, "--"]),
    git.lines(["rev-list", ...search, tip, ...(fork ? [`^${fork}`] : []), "--"]),
  ]);
  const unmerged = new Set(own);
  return listed.split("\0").flatMap((entry): TaskCommit[] => {
    const [commit, subject, ...lines] = entry.split("\n") as [string, string, ...string[]];
    const valueOf = (key: string) => lines.findLast((line) => line.startsWith(key))?.slice(key.length);
    const [task, name] = [valueOf("Agentctl-Task: "), valueOf("Agentctl-Plan: ")];
    if (task === undefined || (name !== plan && name !== plan + TICKED)) return [];
    const title = valueOf("Agentctl-Title: ") ?? subject;
    return [{ commit, title, id: task, ticks: name !== plan, isMerged: !unmerged.has(commit) }];
  });
}

/** The plan that has made the branch's last commit: null if none has, and undefined if there is no such branch. */
export async function planAtTip(top: string, branch: string, caller: GitCaller): Promise<string | null | undefined> {
  const format = "--format=%(refname)%00%(trailers:key=Agentctl-Plan,valueonly,unfold)";
  const [ref, plan] = (await gitText(top, caller, ["for-each-ref", format, branchRef(branch)])).split(/[\0\n]/);
  return ref === branchRef(branch) ? plan!.replace(TICKED, "") || null : undefined;
}
