import { hash } from "node:crypto";
import { relative } from "node:path";
import { isUrl, type Source } from "../../../../adapters/git/clone.ts";
import { findCheckout } from "../../../../adapters/git/find-checkout.ts";
import { realPathOf } from "../../../../adapters/relocation/move.ts";
import { environmentOutside } from "../../../../adapters/sandbox/environment.ts";
import { INSTALL_RIGHTS, type SetUp, type SetUpTerms } from "../../../../machines/domain/work.ts";
import { findHome } from "../../../home.ts";
import { ownWorkspaceOf } from "../../workspaces/find-workspace.ts";
import { amendWorkspace } from "../../workspaces/live-workspaces.ts";
import { configuredSetUp } from "../../workspaces/set-up-config.ts";
import type { Caller } from "../caller.ts";
import { amendConversation } from "../store-job.ts";
import type { Admissible } from "./assess.ts";
import { type Resolved, writableAround } from "./resolve.ts";

export interface PlannedSetUp {
  /** Undefined if there is nothing to do. */
  readonly setUp: SetUp | undefined;
  readonly terms?: SetUpTerms;
  readonly notices: readonly string[];
}

type Planned = Resolved & Admissible;

const NOTHING: PlannedSetUp = { setUp: undefined, notices: [] };

/** An install runs the repository's code. So does a check, and so may an agent in a sandbox or under `all`. */
function installRights({ settings, parent }: Planned, afterWork: boolean): SetUpTerms["rights"] {
  const { check, mayWrite, sandboxed, approve } = settings;
  if (check) return "all";
  if (!mayWrite) return "none";
  if (sandboxed || approve === "all") return "all";
  // An agent that must ask before it reaches a host could have written the host into the lockfile.
  return parent || afterWork ? "none" : "without scripts";
}

function configuredFor({ services }: Caller, planned: Planned, origin: string | Source, afterWork: boolean) {
  const local = typeof origin === "string" ? origin : isUrl(origin.repo) ? undefined : origin.repo;
  const from = local === undefined ? undefined : findCheckout(local);
  const { config, configFile } = planned;
  const { copy, command } = configuredSetUp(
    services.options.config,
    config,
    configFile,
    from,
    typeof origin !== "string",
  );
  const configured = hash("sha256", JSON.stringify([copy, command])).slice(0, 16);
  const rights = command === undefined ? installRights(planned, afterWork) : "all";
  return { from, copy, command, terms: { configured, rights } };
}

/** For a worktree of `origin`, or a clone. `place` is where that has been made. Without one, this looks ahead. */
export async function setUpFor(
  caller: Caller,
  planned: Planned,
  origin: string | Source,
  place?: string,
  afterWork = false,
  ignored?: readonly string[],
): Promise<PlannedSetUp> {
  const { from, copy, command, terms } = configuredFor(caller, planned, origin, afterWork);
  const [named, top] = [{ from, copy, command, ...(afterWork && { afterWork }) }, place ?? from];
  if (command !== undefined) return { setUp: named, terms, notices: [] };
  if (top === undefined) return NOTHING;
  const { env, settings } = planned;
  const state = caller.services.options.state ?? findHome(env).state;
  const directory = typeof origin === "string" && from !== undefined ? relative(from, origin) : "";
  const writable = writableAround(planned);
  const { dependencies, installs, notices } = await (
    await import("../../workspaces/dependencies.ts")
  ).planDependencies(
    { top, from, state: realPathOf(state) ?? state, directory, ignored },
    { rights: terms.rights, tellsOfSkips: settings.mayWrite === true },
    { env: writable.length > 0 ? environmentOutside(env, writable) : env },
  );
  const hasWork = copy.length + dependencies.length + installs.length > 0;
  return { setUp: hasWork ? { ...named, dependencies, installs } : undefined, terms, notices };
}

/** For a job in a worktree or a clone that is there already. A set-up is planned anew while a mistake may have been mended. */
export async function laterSetUpFor(caller: Caller, planned: Planned): Promise<PlannedSetUp> {
  const { journal, interpreter } = caller.services;
  const { existing } = planned;
  const place = ownWorkspaceOf(journal, existing);
  if (!existing || !place || place.discarded) return NOTHING;
  const [{ worktree, clone }, last] = [place, place.settings.setUpTerms];
  const origin = worktree?.origin ?? clone!;
  // A job that is under way may prompt its agent before this one's turn comes.
  const before = journal.jobs.latestOf(existing.id);
  const afterWork = place.conversation !== existing.id || existing.session !== null || before?.settled === false;
  const { terms } = configuredFor(caller, planned, origin, afterWork);
  const isDue =
    existing.settings.needsSetUp ||
    before?.settings.checked?.couldNotStart ||
    terms.configured !== last?.configured ||
    INSTALL_RIGHTS.indexOf(terms.rights) > INSTALL_RIGHTS.indexOf(last.rights);
  if (!isDue) return NOTHING;
  const found = await setUpFor(caller, planned, origin, place.path, afterWork);
  // This holds even if the request fails: the next one then finds the set-up still due.
  if (found.setUp && !(existing.settings.needsSetUp && JSON.stringify(terms) === JSON.stringify(last)))
    await interpreter.request((step) => {
      amendWorkspace(step, place.id, { setUpTerms: terms });
      amendConversation(step, existing.id, { needsSetUp: true });
    });
  return found;
}
