import { unescape } from "node:querystring";
import type { Checkpoint } from "../../../adapters/agents/temporal/follower.ts";
import { type Clone, createClone, isUrl, patchOf, removeClone, type Source } from "../../../adapters/git/clone.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Results } from "../../api/backend.ts";
import type { Checked } from "../../api/requests.ts";
import { clonesFolder, expandPath, findHome } from "../../home.ts";
import { isWithin } from "../policy/paths.ts";
import type { Caller } from "./caller.ts";
import { findConversation } from "./lookup.ts";
import { realDirectory } from "./plan.ts";
import { vet, type Vetted } from "./vet.ts";

type Request = Checked<"start">;

const LONGEST_TIMER = 2 ** 31 - 1;

/** What a local agent's request is to clone, if anything. */
export function sourceOf({ grant }: Caller, request: Request, { planned }: Vetted): Source | undefined {
  const { repo, ref = "HEAD" } = request;
  if (repo === undefined || planned.agent.abilities.elsewhere) return undefined;
  const file = /^file:/i.test(repo) ? repo.replace(/^file:(\/\/(localhost)?)?/i, "") : undefined;
  if (file === undefined && isUrl(repo)) return { repo, ref };
  const path = realDirectory(expandPath(file === undefined ? repo : unescape(file), planned.cwd));
  if (grant && !grant.directories.some((directory) => isWithin(directory, path)))
    throw new AgentctlError("access.denied", `${path} is outside this worker's directories. Give the repo by its URL.`);
  return { repo: path, ref };
}

/** For a request with a `repo`, makes a clone for it to work in. That goes again unless `admit` returns something. */
export async function withClone<Result>(
  caller: Caller,
  request: Request,
  signal: AbortSignal | undefined,
  admit: (request: Request, clone?: Clone) => Result,
): Promise<Result> {
  if (request.repo === undefined) return admit(request);
  const { interpreter, options, processes } = caller.supervisor;
  const vetted = interpreter.request(() => vet(caller, request));
  const source = sourceOf(caller, request, vetted);
  if (!source) return admit(request);

  const patience = AbortSignal.timeout(Math.min(vetted.planned.settings.limits.timeout, LONGEST_TIMER));
  const stop = AbortSignal.any(signal ? [patience, signal] : [patience]);
  const folder = clonesFolder(options.state ?? findHome(request.env).state);
  const clone = await createClone(source, request.env, folder, (program) => processes.run(program, stop));
  let admitted: Result | undefined;
  try {
    return (admitted = admit({ ...request, cwd: clone.path }, clone));
  } finally {
    if (admitted === undefined) await removeClone(clone);
  }
}

export async function patch(caller: Caller, { id }: Checked<"patch">): Promise<Results["patch"]> {
  const { secrets, journal } = caller.supervisor;
  const { clone, workplace } = findConversation(caller, id).settings;
  if (clone) return { base: clone.base, patch: secrets.hide(await patchOf(clone, caller.env)) };
  if (workplace?.repo === undefined)
    throw new AgentctlError("usage.invalid", `${id} works on no repo, so it has no patch.`);
  // A worker sends it with the end of each turn.
  const last = journal.jobs.of(id).findLast(({ startedAt, endedAt }) => startedAt !== null && endedAt !== null);
  const sent = (last?.checkpoint as Checkpoint | undefined)?.patch;
  if (sent) return sent;
  throw new AgentctlError("repo.failed", `No patch came from the worker of ${id}. Its next turn that ends brings one.`);
}
