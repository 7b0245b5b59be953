// The user's git, gh and glab run outside any sandbox, with the user's credentials.
import { type DestinationQuery, findDestination } from "../../../adapters/forges/destination.ts";
import type { UsersPrograms } from "../../../adapters/forges/forge.ts";
import { type Publication, publish } from "../../../adapters/forges/publish.ts";
import type { Execute, GitCaller } from "../../../adapters/git/git.ts";
import { invalid } from "../policy/invalid.ts";
import type { Checkouts } from "./checkouts.ts";

const MINUTES = { push: 30, other: 2 };

export function programsIn(checkouts: Checkouts, top: string, { env, signal }: GitCaller): UsersPrograms {
  if (checkouts.workspaceWithTop(top))
    throw invalid(`${top} is an agent's worktree, whose git config is not yours. Open the request from your checkout.`);
  const execute: Execute = async (program, input) => {
    const minutes = program.args.includes("push") ? MINUTES.push : MINUTES.other;
    const late = AbortSignal.timeout(minutes * 60_000);
    try {
      return await checkouts.services.processes.run(program, AbortSignal.any(signal ? [signal, late] : [late]), input);
    } catch (error) {
      throw late.aborted ? new Error(`${program.command} had not finished after ${minutes} minutes.`) : error;
    }
  };
  return { top, env, execute };
}

export async function previewPullRequest(
  checkouts: Checkouts,
  top: string,
  query: DestinationQuery,
  caller: GitCaller,
) {
  const { forge, source, target } = await findDestination(programsIn(checkouts, top, caller), query);
  return { program: forge.program, remote: source.name, repository: `${target.host}/${target.path}` };
}

export const publishBranch = async (checkouts: Checkouts, top: string, order: Publication, caller: GitCaller) =>
  publish(programsIn(checkouts, top, caller), order);
