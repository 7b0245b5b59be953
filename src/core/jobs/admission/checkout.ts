import { unescape } from "node:querystring";
import { isUrl, type Source } from "../../../../adapters/git/clone.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import { AgentctlError, errorOf } from "../../../../machines/domain/failure.ts";
import { NOT_STARTED } from "../../../../machines/domain/job-endings.ts";
import type { SandboxPolicy } from "../../../../machines/domain/sandbox.ts";
import type { SetUp } from "../../../../machines/domain/work.ts";
import { expandPath } from "../../../home.ts";
import { realDirectory } from "../../policy/directory.ts";
import { isWithin } from "../../policy/paths.ts";
import type { Checkout } from "../../workspaces/workplaces.ts";
import type { Caller } from "../caller.ts";
import { type Admissible, assess } from "./assess.ts";
import type { Plan } from "./plan.ts";
import { movedTo, type Resolved } from "./resolve.ts";
import { laterSetUpFor, setUpFor } from "./set-up.ts";
import { validateWhatIsLed } from "./what-is-led.ts";

const LONGEST_TIMER = 2 ** 31 - 1;

/** What was made for a request, and what is left for its job to do there. */
export interface Prepared {
  readonly checkout?: Checkout;
  readonly setUp: SetUp | undefined;
  readonly sandbox?: SandboxPolicy;
  readonly notices?: readonly string[];
}

type Made = Pick<Prepared, "checkout" | "notices">;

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

async function withNewCheckout<Result>(
  caller: Caller,
  resolved: Resolved & Plan,
  env: Environment,
  source: Source | undefined,
  signal: AbortSignal | undefined,
  apply: (resolved: Resolved, made: Made) => Promise<Result>,
): Promise<Result> {
  const { settings, agent, cwd } = resolved;
  const workplaces = await caller.services.workplaces();
  const notices: string[] = [];
  const order = { source, cwd, agent: agent.name, env, notice: (text: string) => notices.push(text) };
  // A turn's timeout can be shorter than any checkout takes, so it bounds only a fetch.
  const deadline = source && AbortSignal.timeout(Math.min(settings.limits.timeout, LONGEST_TIMER));
  const stop = AbortSignal.any([deadline, signal].filter((one) => one !== undefined));
  const checkout = await workplaces.makeCheckout({ ...order, signal: stop }).catch((error: unknown) => {
    throw signal?.aborted ? errorOf(NOT_STARTED) : error;
  });
  try {
    return await apply(checkout.clone ? movedTo(caller, resolved, checkout.clone) : resolved, { checkout, notices });
  } catch (error) {
    await workplaces.unmakeCheckout(checkout, env);
    throw error;
  }
}

async function withSetUp(caller: Caller, planned: Resolved & Admissible, made: Made): Promise<Prepared> {
  const { checkout } = made;
  const place = checkout?.worktree ?? checkout?.clone;
  const { setUp, terms, notices } = place
    ? await setUpFor(caller, planned, checkout?.clone ?? planned.cwd, place.path)
    : await laterSetUpFor(caller, planned);
  const warnings = validateWhatIsLed(caller.services.journal.conversations, planned, checkout, setUp);
  return {
    checkout: checkout && { ...checkout, setUpTerms: terms },
    setUp,
    notices: [...(made.notices ?? []), ...notices, ...warnings],
  };
}

const sandboxes = () => import("./sandbox.ts");

/** A host confines its own agents. */
export const isConfinedHere = ({ settings }: Plan): boolean => settings.sandboxed !== undefined && !settings.remote;

/** Makes the worktree or the clone that the request asks for, if any, and takes it away again if `apply` fails. */
export async function withCheckout<Result>(
  caller: Caller,
  resolved: Resolved & Admissible,
  signal: AbortSignal | undefined,
  apply: (resolved: Resolved, prepared: Prepared) => Promise<Result>,
): Promise<Result> {
  const source = cloneSourceOf(caller, resolved);
  const { services } = caller;
  const wasConfined = isConfinedHere(resolved);
  const env = wasConfined ? await (await sandboxes()).requireSandbox(services, resolved) : resolved.env;
  const confineAndApply = async (found: Resolved, made: Made): Promise<Result> => {
    // A clone's own project file can turn the sandbox on, but not off.
    const moved = wasConfined && source ? { ...found, request: { ...found.request, sandbox: true } } : found;
    const planned = source ? { ...moved, ...assess(caller, moved) } : resolved;
    const prepared = await withSetUp(caller, planned, made);
    if (!isConfinedHere(planned)) return apply(moved, prepared);
    const { requireSandbox, admitSandbox } = await sandboxes();
    if (!wasConfined) await requireSandbox(services, planned);
    const { policy, notices } = await admitSandbox(services, planned, prepared.checkout);
    return apply(moved, { ...prepared, sandbox: policy, notices: [...(prepared.notices ?? []), ...notices] });
  };
  if (source ?? resolved.request.worktree)
    return withNewCheckout(caller, resolved, env, source, signal, confineAndApply);
  return confineAndApply(resolved, {});
}
