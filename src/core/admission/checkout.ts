import { join } from "node:path";
import { unescape } from "node:querystring";
import { createClone, isUrl, removeClone, type Source } from "../../../adapters/git/clone.ts";
import { createWorktree, discardWorktree } from "../../../adapters/git/worktree.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { clonesFolder, expandPath, findHome } from "../../home.ts";
import { isWithin } from "../policy/paths.ts";
import type { Caller } from "../requests/caller.ts";
import { realDirectory } from "../requests/directory.ts";
import type { Plan } from "./plan.ts";
import { movedTo, type Resolved } from "./resolve.ts";

const LONGEST_TIMER = 2 ** 31 - 1;

/** A directory that is made for one conversation. */
export type Checkout = Pick<ConversationRow["settings"], "worktree" | "clone">;

/** What a local agent's request is to clone, if anything. */
export function cloneSourceOf({ grant }: Caller, { request, agent, cwd }: Resolved): Source | undefined {
  const { repo, ref = "HEAD" } = request;
  if (repo === undefined || agent.abilities.elsewhere) return undefined;
  const file = /^file:/i.test(repo) ? repo.replace(/^file:(\/\/(localhost)?)?/i, "") : undefined;
  if (file === undefined && isUrl(repo)) return { repo, ref };
  const path = realDirectory(expandPath(file === undefined ? repo : unescape(file), cwd));
  if (grant && !grant.directories.some((directory) => isWithin(directory, path)))
    throw new AgentctlError("access.denied", `${path} is outside this worker's directories. Give the repo by its URL.`);
  return { repo: path, ref };
}

async function makeCheckout(
  { supervisor }: Caller,
  { settings, agent, cwd, env }: Resolved & Plan,
  source: Source | undefined,
  signal: AbortSignal | undefined,
): Promise<Checkout> {
  const state = supervisor.options.state ?? findHome(env).state;
  if (!source) return { worktree: await createWorktree(cwd, env, join(state, "worktrees"), agent.name) };
  const deadline = AbortSignal.timeout(Math.min(settings.limits.timeout, LONGEST_TIMER));
  const stop = AbortSignal.any(signal ? [deadline, signal] : [deadline]);
  return {
    clone: await createClone(source, env, clonesFolder(state), (program) => supervisor.processes.run(program, stop)),
  };
}

/** Makes the worktree or the clone that the request asks for, if any, and takes it away again if `apply` fails. */
export async function withCheckout<Result>(
  caller: Caller,
  resolved: Resolved & Plan,
  signal: AbortSignal | undefined,
  apply: (resolved: Resolved, checkout: Checkout) => Promise<Result>,
): Promise<Result> {
  const source = cloneSourceOf(caller, resolved);
  if (!source && !resolved.request.worktree) return apply(resolved, {});
  const { worktree, clone } = await makeCheckout(caller, resolved, source, signal);
  try {
    return await apply(clone ? movedTo(caller, resolved, clone) : resolved, { worktree, clone });
  } catch (error) {
    if (worktree) await discardWorktree(worktree, resolved.env);
    if (clone) await removeClone(clone);
    throw error;
  }
}
