import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { findBranch } from "../git/branches.ts";
import { gitText } from "../git/git.ts";
import { type Destination, type DestinationQuery, findDestination } from "./destination.ts";
import type { UsersPrograms } from "./forge.ts";
import { accountsFor, awaitsTasks, bodyWith } from "./request-body.ts";
import { publishFailed, pushBranch } from "./users-git.ts";

export interface Publication extends DestinationQuery {
  readonly branch: string;
  readonly title: string;
  readonly isDraft: boolean;
  readonly hasTasksLeft: boolean;
  /** The account would have no entry, as after `rm`. */
  readonly lacksRecord: boolean;
  /** In at most `limit` characters. `commits` are those that the request would merge. */
  readonly account: (commits: readonly string[], limit: number) => string;
}

/** The remote's tip may not have been fetched. */
async function commitsToMerge(programs: UsersPrograms, { target, base, baseTip }: Destination, tip: string) {
  const known = [`^${baseTip}`, `^refs/remotes/${target.name}/${base}`];
  const listed = await gitText(programs.top, programs, ["rev-list", "--ignore-missing", tip, ...known, "--"]);
  return listed.split("\n").filter(Boolean);
}

/** Pushes the branch, and opens its pull request or updates the one that is open. Resolves with the URL. */
export async function publish(programs: UsersPrograms, order: Publication): Promise<string> {
  const { branch, title, hasTasksLeft } = order;
  const { tip } = await findBranch(programs.top, programs, branch);
  if (tip === undefined)
    throw new AgentctlError(
      "usage.invalid",
      `"${branch}" is no conversation, no plan and no branch of ${programs.top}.`,
    );
  const destination = await findDestination(programs, order);
  const [{ forge, run, source, target, base }, commits] = [
    destination,
    await commitsToMerge(programs, destination, tip),
  ];
  if (commits.length === 0) throw publishFailed(`${branch} has nothing that ${base} on ${target.name} lacks.`);
  await pushBranch(programs, source.name, branch, tip);
  try {
    const place = { source, target, branch };
    const open = await forge.find(run, place);
    if (open && order.lacksRecord && !order.isDraft && accountsFor(open.body, commits)) return open.url;
    const isDraftByChoice = order.isDraft || (open?.isDraft === true && !awaitsTasks(open.body));
    const body = bodyWith(open?.body ?? "", (limit) => order.account(commits, limit), hasTasksLeft && !isDraftByChoice);
    const content = { title, body, isDraft: isDraftByChoice || hasTasksLeft };
    if (!open) return await forge.create(run, place, base, content);
    await forge.update(run, place, open, content);
    return open.url;
  } catch (error) {
    throw publishFailed(`${branch} is pushed, but ${forge.program} could not write its request. ${messageOf(error)}`);
  }
}
