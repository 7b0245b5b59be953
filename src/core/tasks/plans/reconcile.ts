// Tells which task of a file, which may have been edited, is which of the journal's and of the branch's.
import { randomBytes } from "node:crypto";
import type { TaskCommit } from "../../../../adapters/git/task-commits.ts";
import type { TaskRow, TaskSpec } from "../../../../adapters/journal/plans.ts";
import type { PlanBranch } from "../../workspaces/landing/contract.ts";
import { isDeadEnd } from "../task.ts";

interface Named {
  readonly id: string;
  readonly title: string;
}

const wordsOf = (title: string): Set<string> => new Set(title.toLowerCase().match(/[\p{L}\p{N}]+/gu));

function isReworded(task: TaskSpec, old: Named): boolean {
  const [words, oldWords] = [wordsOf(task.title), wordsOf(old.title)];
  // An id that is only a position says nothing, since tasks come and go.
  const isOwnId = task.text.split("\n")[0]!.replace(task.title, "").includes(task.id);
  return isOwnId && 2 * words.intersection(oldWords).size >= Math.min(words.size, oldWords.size);
}

/** By title, and then by the id of a task that was reworded. None is matched twice. */
function match<Old extends Named>(
  tasks: readonly TaskSpec[],
  olds: readonly Old[],
  fits: (task: TaskSpec, old: Old) => boolean = () => true,
): Map<TaskSpec, Old> {
  const [found, taken] = [new Map<TaskSpec, Old>(), new Set<Old>()];
  const keys: ((named: Named) => string)[] = [
    ({ id, title }) => `${id} ${title}`,
    ({ title }) => title,
    ({ id }) => id,
  ];
  for (const keyOf of keys) {
    const groups = Map.groupBy(olds, keyOf);
    for (const task of tasks.filter((one) => !found.has(one))) {
      const isSame = (old: Old): boolean => old.title === task.title || isReworded(task, old);
      const old = groups.get(keyOf(task))?.find((one) => !taken.has(one) && isSame(one) && fits(task, one));
      if (old) taken.add(found.set(task, old).get(task)!);
    }
  }
  return found;
}

const withoutFirstLine = ({ title, text, agent, check }: TaskSpec): string =>
  JSON.stringify([title, text.replace(/.*/, "").replace(/\[.\]/g, ""), agent, check]);

export interface Situation {
  readonly plan: string;
  readonly rows: readonly TaskRow[];
  readonly branch: PlanBranch;
  /** The plan has been at work since the branch was read, so it may know of more commits. */
  readonly wasRunning: boolean;
  readonly isUnderWay: (row: TaskRow) => boolean;
  /** The conversation of a task that has failed has had a prompt since. */
  readonly isRescued: (row: TaskRow) => boolean;
  readonly isRetried: (task: TaskSpec) => boolean;
}

/**
 * For a merged task whose box was never ticked, as in a file that git does not track. A list that has only grown is the
 * old one. One that has lost a task is new, and a title that recurs in it is to be done again.
 */
function stillListed(tasks: readonly TaskSpec[], { rows, branch }: Situation): (task: TaskSpec) => boolean {
  const landed: readonly Named[] =
    rows.length > 0
      ? rows.flatMap((row) => (row.landed ? row.spec : []))
      : branch.commits.filter(({ ticks }) => !ticks);
  const listed = match(tasks, landed);
  return (task) => listed.size === landed.length && listed.get(task)?.title === task.title;
}

/** The rows that the plan is to have now. The branch is the record of what has landed. */
export function reconcile(tasks: readonly TaskSpec[], situation: Situation): TaskRow[] {
  const { plan, rows, branch, wasRunning, isUnderWay, isRescued, isRetried } = situation;
  const earlier = match(
    tasks,
    rows.map((row) => ({ ...row.spec, row })),
  );
  const isStillListed = stillListed(tasks, situation);
  function counts(task: TaskSpec, { commit, title, ticks, isMerged }: TaskCommit): boolean {
    if (!isMerged || (branch.exists && earlier.get(task)?.row.landed?.commit === commit)) return true;
    // In the user's own history, a box that is open again means that the task is to be done again.
    return task.done ? title === task.title : !ticks && isStillListed(task);
  }
  const commits = match(tasks, branch.commits.toReversed(), counts);
  return tasks.map((spec, position): TaskRow => {
    const [row, commit] = [earlier.get(spec)?.row, commits.get(spec)?.commit];
    const fresh = {
      id: row?.id ?? randomBytes(8).toString("hex"),
      plan,
      position,
      spec,
      conversation: null,
      landed: null,
      failed: null,
    };
    if (row && (isUnderWay(row) || (wasRunning && row.landed))) return { ...row, position, spec };
    if (commit !== undefined)
      return { ...fresh, conversation: row?.conversation ?? null, landed: { ...row?.landed, commit } };
    if (!row || row.landed || withoutFirstLine(row.spec) !== withoutFirstLine(spec)) return fresh;
    const { conversation, failed } = row;
    if (!failed || isRescued(row)) return { ...fresh, conversation };
    if (!isRetried(spec)) return { ...fresh, conversation, failed };
    return isDeadEnd(failed.error) ? fresh : { ...fresh, conversation };
  });
}
