import { unescape } from "node:querystring";
import { isUrl, type Source } from "../../../../adapters/git/clone.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import { AgentctlError, errorOf } from "../../../../machines/domain/failure.ts";
import { NOT_STARTED } from "../../../../machines/domain/job-endings.ts";
import type { SandboxPolicy } from "../../../../machines/domain/sandbox.ts";
import type { SetUp, SetUpTerms } from "../../../../machines/domain/work.ts";
import { expandPath } from "../../../home.ts";
import { realDirectory } from "../../policy/directory.ts";
import { isWithin } from "../../policy/paths.ts";
import { amendWorkspace } from "../../workspaces/live-workspaces.ts";
import type { NewWorkspace } from "../../workspaces/workplaces.ts";
import type { Caller } from "../caller.ts";
import { type Admissible, assess } from "./assess.ts";
import type { Plan } from "./plan.ts";
import { movedTo, type Resolved } from "./resolve.ts";
import { laterSetUpFor, setUpFor } from "./set-up.ts";
import { validateWhatIsLed } from "./what-is-led.ts";

const LONGEST_TIMER = 2 ** 31 - 1;

/** What was made for a request, and what is left for its job to do there. */
export interface Prepared {
  readonly workspace?: WorkspaceRow;
  readonly setUp: SetUp | undefined;
  readonly setUpTerms?: SetUpTerms;
  readonly sandbox?: SandboxPolicy;
  readonly notices?: readonly string[];
}

interface Made extends Pick<Prepared, "workspace" | "notices"> {
  readonly commitBase?: NewWorkspace["commitBase"];
  readonly ignored?: NewWorkspace["ignoredInOrigin"];
}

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

async function withNewWorkspace<Result>(
  caller: Caller,
  resolved: Resolved & Plan,
  env: Environment,
  source: Source | undefined,
  signal: AbortSignal | undefined,
  apply: (resolved: Resolved, made: Made) => Promise<Result>,
): Promise<Result> {
  const [{ settings, agent, cwd, request, configFile }, { services, grant }] = [resolved, caller];
  const notices: string[] = [];
  // A turn's timeout can be shorter than any checkout takes, so it bounds only a fetch.
  const deadline = source && AbortSignal.timeout(Math.min(settings.limits.timeout, LONGEST_TIMER));
  const unlessStopped = <Value>(work: Promise<Value>): Promise<Value> =>
    work.catch((error: unknown) => Promise.reject(signal?.aborted ? errorOf(NOT_STARTED) : (error as Error)));
  const planned = await unlessStopped(
    (await services.workplaces()).plan({
      source,
      cwd,
      env,
      base: request.base,
      name: request.name,
      settings: {
        agent: agent.name,
        configFile,
        task: request.task,
        ...(grant?.worker && { expendable: true, taskId: request.env.AGENTCTL_TASK }),
      },
      isConfined: isConfinedHere(resolved),
      signal: AbortSignal.any([deadline, signal].filter((one) => one !== undefined)),
      notice: (text) => notices.push(text),
    }),
  );
  const { id, path } = planned.row;
  await services.interpreter.request(({ journal }) => journal.workspaces.insert(planned.row));
  try {
    await unlessStopped(planned.fill());
    const commitBase: Made["commitBase"] = (sandbox) => unlessStopped(planned.commitBase(sandbox));
    const made = {
      workspace: services.journal.workspaces.get(id)!,
      notices,
      commitBase,
      ignored: planned.ignoredInOrigin,
    };
    return await apply(source ? movedTo(caller, resolved, path) : resolved, made);
  } catch (error) {
    await services.workspaces.abandon(id, env);
    throw error;
  }
}

async function withSetUp(caller: Caller, planned: Resolved & Admissible, made: Made): Promise<Prepared> {
  const { workspace } = made;
  const { setUp, terms, notices } = workspace
    ? await setUpFor(caller, planned, workspace.clone ?? planned.cwd, workspace.path, false, made.ignored)
    : await laterSetUpFor(caller, planned);
  const warnings = validateWhatIsLed(caller.services.journal, planned, workspace, setUp);
  return { workspace, setUp, setUpTerms: terms, notices: [...(made.notices ?? []), ...notices, ...warnings] };
}

const sandboxes = () => import("./sandbox.ts");

/** A host confines its own agents. */
export const isConfinedHere = ({ settings }: Plan): boolean =>
  settings.sandboxed !== undefined && !settings.placement.url;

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
    if (!wasConfined && isConfinedHere(planned)) await (await sandboxes()).requireSandbox(services, planned);
    const { policy, notices = [] } = isConfinedHere(planned)
      ? await (await sandboxes()).admitSandbox(services, planned, made.workspace)
      : {};
    // The user's filters may run for the commit, and are confined as the job will be.
    if (made.workspace && policy)
      await services.interpreter.request((step) => amendWorkspace(step, made.workspace!.id, { sandbox: policy }));
    await made.commitBase?.(policy);
    return apply(moved, { ...prepared, sandbox: policy, notices: [...(prepared.notices ?? []), ...notices] });
  };
  if (source ?? resolved.request.worktree)
    return withNewWorkspace(caller, resolved, env, source, signal, confineAndApply);
  const around = services.journal.workspaces.around(resolved.cwd);
  if (around && !around.settings.mirrors) await (await services.workplaces()).migrate(around, env);
  return confineAndApply(resolved, {});
}
