import { isRemote } from "../../../../adapters/agents/protocol.ts";
import { findCheckout } from "../../../../adapters/git/find-checkout.ts";
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { Grant } from "../../../../adapters/journal/tokens.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import { AgentctlError, errorOf, failureOf } from "../../../../machines/domain/failure.ts";
import { writableIn } from "../../../../machines/domain/sandbox.ts";
import { type AgentSpec, findAgent, locate, withAlternatives } from "../../config/agents.ts";
import { agentEnvironment } from "../../config/endpoint.ts";
import { type Config, loadConfig } from "../../config/load.ts";
import { realDirectory } from "../../policy/directory.ts";
import { invalid } from "../../policy/invalid.ts";
import { isWithin, realPath } from "../../policy/paths.ts";
import { credentialReader } from "../../secrets/credential-reader.ts";
import { readCredential } from "../../secrets/credentials.ts";
import { learnKeys } from "../../secrets/learn-keys.ts";
import { ownWorkspaceOf } from "../../workspaces/find-workspace.ts";
import { rootsOf } from "../asking/roots.ts";
import type { Caller } from "../caller.ts";
import type { LiveJob } from "../live/live-job.ts";
import { type AgentRules, readAgentRules } from "./agent-rules.ts";
import type { StartRequest } from "./fitness.ts";
import { agentForJob } from "./judged-here.ts";

/** What the outside says to a request: its directory, its config, and its agent. */
export interface Resolved {
  readonly request: StartRequest;
  readonly parent: LiveJob | undefined;
  readonly agent: AgentSpec;
  readonly cwd: string;
  /** The top of the git checkout that `cwd` lies in. */
  readonly top: string | undefined;
  /** The directory of the tree's root, whose project file applies. */
  readonly root: string;
  readonly configFile: string | null;
  readonly config: Config;
  /** The root caller's. */
  readonly env: Environment;
  readonly agentRules: AgentRules;
}

/** Before anything is looked up, so that a refusal tells nothing of what lies outside. */
function validateGrant(
  { agents, directories, worker }: Grant,
  agent: string,
  { worktree }: StartRequest,
  cwd: string,
): void {
  const holder = worker ? "This worker" : "This token";
  const denied = (message: string): AgentctlError => new AgentctlError("access.denied", message);
  if (!agents.includes(agent)) throw denied(`${holder} cannot start ${agent}. It has: ${agents.join(", ")}.`);
  if (worktree) throw denied(`${holder} cannot make worktrees, which lie outside its directories.`);
  if (!directories.some((directory) => isWithin(directory, realPath(cwd, "/"))))
    throw denied(`${holder} cannot work in ${cwd}. It has: ${directories.join(", ")}.`);
}

function directoryFor(
  { services }: Caller,
  request: StartRequest,
  existing: ConversationRow | undefined,
  parent: LiveJob | undefined,
): string {
  const asked = request.cwd ?? existing?.cwd;
  if (asked === undefined) throw invalid("A new conversation needs a cwd.");
  const cwd = realDirectory(asked);
  if (existing && cwd !== existing.cwd)
    throw invalid(`${existing.id} works in ${existing.cwd}. For another directory, start a new conversation.`);
  if (parent && !rootsOf(services.journal, parent).some((root) => isWithin(root, cwd))) {
    throw new AgentctlError(
      "access.denied",
      `${cwd} is outside ${parent.settings.root}, where this tree works. Choose a directory inside it.`,
    );
  }
  return cwd;
}

/** For an agent that agentctl is to start later, when nobody may be there. `lead` begins the message of a refusal. */
export function requireLocalAgent(name: string, config: Config, env: Environment, cwd: string, lead: string): void {
  try {
    const agent = findAgent(config, name);
    if (agent.abilities.elsewhere) throw invalid(`${name} works on another machine, where the files are not.`);
    locate(agent, agentEnvironment(env, agent), cwd);
  } catch (error) {
    if (!(error instanceof AgentctlError)) throw error;
    throw new AgentctlError(error.code, `${lead} ${error.message}`);
  }
}

const withRules = (resolved: Omit<Resolved, "agentRules">): Resolved => ({
  ...resolved,
  agentRules: readAgentRules(resolved),
});

/** Reads files and runs plugins, so never call this within a step. */
export function resolve(
  caller: Caller,
  request: StartRequest,
  existing: ConversationRow | undefined,
  parent: LiveJob | undefined,
): Resolved {
  const name = existing?.agent ?? request.agent;
  if (name === undefined) throw invalid("Name the agent to start.");
  if (existing && request.agent !== undefined && request.agent !== name)
    throw invalid(`${existing.id} is a conversation with ${name}, not ${request.agent}.`);
  const inherited = parent?.settings;
  const grant = inherited?.grant ?? caller.grant;
  // A reviewer was held to the grant with its author, whose clone may lie outside the directories.
  if (grant && !caller.author) validateGrant(grant, name, request, request.cwd ?? existing?.cwd ?? "/");
  const cwd = directoryFor(caller, request, existing, parent);
  const { conversations } = caller.services.journal;
  const before = existing ?? conversations.get(request.takesOver?.conversation ?? "");
  const root = inherited?.root ?? ownWorkspaceOf(caller.services.journal, before)?.worktree?.origin ?? cwd;
  const configFile = inherited ? inherited.configFile : (caller.configFile ?? before?.settings.configFile ?? null);
  const config = loadConfig(caller.services.options.config, configFile, root);
  const env = parent?.tree.env ?? request.env;
  const onLimit = request.onLimit ?? (parent ? "fail" : config.onLimit);
  if (onLimit !== "fail" && onLimit !== "wait")
    requireLocalAgent(onLimit, config, env, cwd, "At a limit a job can fail, wait, or hand over to an agent.");
  const agent = agentForJob(findAgent(config, name), request, existing);
  return withRules({ request, parent, agent, cwd, top: findCheckout(cwd), root, configFile, config, env });
}

/** A clone is a project of its own, whose file may tighten the settings. */
export function movedTo({ services }: Caller, resolved: Resolved, path: string): Resolved {
  const config = loadConfig(services.options.config, resolved.configFile, path);
  return withRules({
    ...resolved,
    cwd: path,
    top: path,
    root: path,
    config,
    agent: findAgent(config, resolved.agent.name),
  });
}

export function resolveCommand({ agent, config, cwd, env }: Resolved): string {
  try {
    return locate(agent, agentEnvironment(env, agent), cwd);
  } catch (error) {
    throw errorOf(withAlternatives(failureOf(error), agent.name, () => config, env, cwd));
  }
}

/** Throws unless the agent could be started, and returns its command. A child that runs already needs neither program nor key. */
export function resolveLaunch({ services }: Caller, resolved: Resolved): string {
  const { conversations, slots, secrets } = services;
  const { request, agent, config, cwd, env } = resolved;
  const child = conversations.get(request.conversation ?? "")?.child;
  const running = child !== undefined && slots.holders.has(child);
  const command = running ? agent.command : resolveCommand(resolved);
  learnKeys(agent, config, { cwd, env }, secrets);
  if (isRemote(agent.protocol)) agent.protocol.access(agent.name, agent.entry, credentialReader(agent, env, secrets));
  else if (!running) readCredential(agent, env, secrets);
  return command;
}

/** Where an agent above the request's, or one that has worked in its place before, may have put a program. */
export function writableAround({ parent, top, cwd }: Resolved): string[] {
  return [top ?? cwd, ...(parent?.lineage ?? []).flatMap(({ settings }) => writableIn(settings.sandbox?.paths ?? []))];
}
