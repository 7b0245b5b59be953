import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { findCheckout } from "../../../../adapters/git/find-checkout.ts";
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import { namedBy } from "../../../../adapters/process/variable-patterns.ts";
import { findSettings } from "../../../../adapters/registries/find-settings.ts";
import { registryHostsOf } from "../../../../adapters/registries/registries.ts";
import { backendFor } from "../../../../adapters/sandbox/backends.ts";
import { environmentOutside } from "../../../../adapters/sandbox/environment.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import { covers, isVisible, type PathRules, ruleFor, type SandboxPolicy } from "../../../../machines/domain/sandbox.ts";
import { findHome } from "../../../home.ts";
import { invalid } from "../../policy/invalid.ts";
import { realPath } from "../../policy/paths.ts";
import type { Services } from "../../services.ts";
import { originOf } from "../../workspaces/find-workspace.ts";
import { cachesOf } from "../../workspaces/sandbox/caches.ts";
import { gitFoldersAt } from "../../workspaces/sandbox/git-rules.ts";
import { ignoredToHide } from "../../workspaces/sandbox/ignored-files.ts";
import { policyInForce } from "../../workspaces/sandbox/in-force.ts";
import { jobPathsOf, type Workplace } from "../../workspaces/sandbox/job-policy.ts";
import { fromConfig, homeOf, type ListedPaths, listedPaths, projectAt } from "../../workspaces/sandbox/listed-paths.ts";
import { rulesAt } from "../../workspaces/sandbox/path-rules.ts";
import type { Admissible } from "./assess.ts";
import { type Resolved, writableAround } from "./resolve.ts";

type Needs = Pick<Services, "journal" | "options">;

function workplaceIn(workspace: WorkspaceRow, cwd: string): Workplace {
  return {
    folder: workspace.path,
    cwd,
    workspace,
    made: { origin: workspace.worktree ? originOf(workspace) : undefined },
  };
}

const workspacesOf = ({ journal }: Needs, rows: readonly ConversationRow[]): WorkspaceRow[] =>
  rows.flatMap(({ id }) => journal.workspaces.of(id) ?? []);

function workplaceOf(needs: Needs, { request, cwd, top, parent, existing }: Resolved & Admissible): Workplace {
  const { conversations, workspaces } = needs.journal;
  // A successor at a limit has a parent, whose policy bounds it.
  const before = existing ?? (parent ? undefined : conversations.get(request.takesOver?.conversation ?? ""));
  const candidates = [
    ...(before ? [parent ? before : conversations.firstOf(before)] : []),
    ...(parent ? conversations.below(parent.conversation.id) : []),
  ];
  const workspace = workspaces.around(cwd);
  if (workspace && workspacesOf(needs, candidates).some(({ id }) => id === workspace.id))
    return workplaceIn(workspace, cwd);
  return { folder: cwd, cwd, workspace, git: workspace || top === undefined ? undefined : gitFoldersAt(top) };
}

/** Stands for a name that is not chosen yet. */
export const TO_COME = "NEW";

/** For a preview: as a worktree or a clone would be, once it is made. */
export function workplaceToCome({ options }: Needs, { request, top, env }: Resolved): Workplace {
  const state = realPath(options.state ?? findHome(env).state, "/");
  const folder = join(state, request.worktree ? "worktrees" : "clones", TO_COME);
  const made = { origin: request.worktree ? top : undefined };
  return { folder, cwd: folder, workspace: { path: folder, settings: {} }, made };
}

/** Our git makes a worktree outside the sandbox, and would go wherever a `.git` of the agent's own making points. */
function validateParentsReach(needs: Needs, { request, parent, cwd, top, root }: Resolved): void {
  const { journal } = needs;
  if (!parent?.settings.sandbox) return;
  if (
    !isVisible(ruleFor(parent.settings.sandbox.paths, cwd)) &&
    !workspacesOf(needs, journal.conversations.below(parent.conversation.id)).some(({ path }) => path === top)
  )
    throw new AgentctlError(
      "access.denied",
      `The sandbox hides ${cwd}, so no child can work there. Choose another directory.`,
    );
  const first = journal.conversations.firstOf(journal.conversations.get(parent.lineage.at(-1)!.conversation.id)!);
  const family = [first, ...journal.conversations.below(first.id)];
  const known = [findCheckout(root), ...workspacesOf(needs, family).map(({ path }) => path)];
  if (request.worktree && top !== undefined && !known.includes(top))
    throw new AgentctlError(
      "access.denied",
      `In a sandbox, a worktree can be made only of the tree's own repository, and ${top} is another. Do without one.`,
    );
}

/** Throws unless the job can be confined. Returns the environment for our own git in its directory. */
export async function requireSandbox(services: Needs, resolved: Resolved & Admissible) {
  const { env, config, root, existing } = resolved;
  const listed = config.sandbox.write.map((path) => fromConfig(path, env, root));
  const outside = environmentOutside(env, [
    ...writableAround(resolved),
    ...listed,
    ...(existing?.settings.writable ?? []),
  ]);
  await (await backendFor(process.platform)).probe(outside.PATH ?? "/usr/bin:/bin");
  validateParentsReach(services, resolved);
  return outside;
}

export interface AdmittedSandbox {
  readonly policy: SandboxPolicy;
  readonly notices: readonly string[];
}

/** What the user's flags have added to the conversation, and the config. A child gets what its parent has, and no more. */
function listsOf({ config, lasting, parent }: Resolved & Admissible): Pick<SandboxPolicy, "hosts" | "env"> {
  const [hosts, env] = [
    [...config.sandbox.hosts, ...(lasting.hosts ?? [])],
    [...config.sandbox.env, ...(lasting.passEnv ?? [])],
  ];
  const { sandbox } = parent?.settings ?? {};
  return { hosts: sandbox?.hosts ?? [...new Set(hosts)], env: sandbox ? sandbox.env : [...new Set(env)] };
}

function validateDirectory({ agent, env }: Resolved, { cwd, folder }: Workplace, paths: PathRules): void {
  if (covers(folder, realPath(homeOf(env), "/")))
    throw invalid(
      `In ${folder} the sandbox would show ${agent.name} all of your home, with your keys. Work in a project's folder.`,
    );
  if (!isVisible(ruleFor(paths, cwd)))
    throw invalid(
      `The sandbox hides ${cwd}, where ${agent.name} is to work. Take it out of "sandbox.hide", or work elsewhere.`,
    );
}

function noticesFor({ request, agent, env, parent }: Resolved, listed: ListedPaths): string[] {
  const missing = agent.entry.sandbox?.state?.filter((path) => !existsSync(fromConfig(path, env, "/"))) ?? [];
  return [
    ...(parent ? [] : listed.notices),
    ...(request.passEnv ?? [])
      .filter((pattern) => !Object.keys(env).some(namedBy([pattern])))
      .map((pattern) => `${pattern} is not set, so the sandbox does not get it. Is it exported?`),
    ...missing.map(
      (path) => `${path} is state of ${agent.name}, but does not exist, so it cannot be written. Create it first.`,
    ),
    ...(agent.entry.own
      ? [`${agent.name} is code in the supervisor's own process, so only what it spawns is confined.`]
      : []),
  ];
}

export async function admitSandbox(
  services: Needs,
  resolved: Resolved & Admissible,
  given?: WorkspaceRow | Workplace,
): Promise<AdmittedSandbox> {
  const { options, journal } = services;
  const { request, parent, existing, agent, env, config, root, top } = resolved;
  const workplace = !given
    ? workplaceOf(services, resolved)
    : "folder" in given
      ? given
      : workplaceIn(given, given.cwd);
  const { cwd, made } = workplace;
  const listed = listedPaths(config.sandbox, env, root);
  const writable = [...writableAround(resolved), ...(existing?.settings.writable ?? [])];
  const above = parent && policyInForce(parent.settings);
  const former = existing?.id ?? request.takesOver?.conversation ?? "";
  const before = journal.jobs.lastConfinedOf(former);
  const inUsersCheckout = !made && !above && top !== undefined && (workplace.git ?? workplace.workspace) !== undefined;
  const shown = rulesAt([...listed.read, ...listed.write], "read", "read").map(({ path }) => path);
  const [found, ignored] = await Promise.all([
    findSettings(env, projectAt(root)),
    inUsersCheckout
      ? ignoredToHide({ top, cwd, listed: shown, before }, { env: environmentOutside(env, writable) })
      : [],
  ]);
  const sources = {
    workplace,
    root,
    env,
    config,
    listed,
    ownFolders: [options.state, options.endpoint.folder, options.config.file && dirname(options.config.file)].filter(
      (one) => typeof one === "string",
    ),
    projectSettings: agent.needs?.projectSettings ?? [],
    caches: cachesOf(env, found),
    ignored,
    writable,
    parent: above?.paths,
  };
  const paths = jobPathsOf(sources);
  validateDirectory(resolved, workplace, paths);
  // An agent can edit the project's settings, so the registries stay those that its first turn had.
  const inherited = parent?.settings.sandbox ?? (made?.origin ? undefined : before?.settings.sandbox);
  const deniesFetches = config.rules.some(({ kind, action }) => kind === "fetch" && action === "deny");
  const showsOrigin =
    made?.origin &&
    config.worktree.setup &&
    (above || !journal.jobs.of(former).some(({ settings }) => settings.prompted));
  const policy = {
    paths,
    ...listsOf(resolved),
    registries: deniesFetches ? { hosts: [], local: [] } : (inherited?.registries ?? registryHostsOf(found, env)),
    pathsOfSetUp: showsOrigin ? jobPathsOf({ ...sources, showsOrigin: true }) : undefined,
  };
  return { policy, notices: noticesFor(resolved, listed) };
}
