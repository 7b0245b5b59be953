import type { Child, Host } from "../../../../adapters/agents/adapter.ts";
import { DEPTH_VARIABLE } from "../../../../adapters/agents/inherited-depth.ts";
import { isKeptFromSettings, termsOfFolder } from "../../../../adapters/agents/presets/untrusted-folder.ts";
import { isRemote } from "../../../../adapters/agents/protocol.ts";
import { pathVariable } from "../../../../adapters/process/which.ts";
import { AgentctlError, messageOf } from "../../../../machines/domain/failure.ts";
import { hasCommand, hasUrl } from "../../../../machines/domain/mcp-server.ts";
import { turnSettingsOf } from "../../../../machines/domain/turn-settings.ts";
import { programPath } from "../../../programs.ts";
import { findAgent, locate } from "../../config/agents.ts";
import { agentEnvironment, toolServer, withDelegation } from "../../config/endpoint.ts";
import { serversFor } from "../../mcp-servers/for-agent.ts";
import { readCredential } from "../../secrets/credentials.ts";
import type { Services } from "../../services.ts";
import { workspaceAt } from "../../workspaces/find-workspace.ts";
import { gitFoldersOf, instructionOn, instructionOnCheck } from "../../workspaces/for-agent.ts";
import { environmentIn } from "../../workspaces/worktree-environment.ts";
import type { Instance } from "../live/live-child.ts";

/** Finds the agent's program and credential as they are now, and has its protocol's adapter start it. */
export function localChild(
  { options, journal, secrets }: Pick<Services, "options" | "journal" | "secrets">,
  instance: Instance,
  host: Host,
): Child {
  const { job, token, confined } = instance;
  const { endpoint } = confined?.sandbox ?? options;
  const { row, settings, conversation, tree } = job;
  const agent = findAgent(job.config, row.agent);
  const { name, protocol, entry, quirks, format, systemPrompt } = agent;
  if (isRemote(protocol))
    throw new AgentctlError("agent.unknown", `${name} no longer runs on this machine. Start a new conversation.`);
  const rootEnv = tree.env ?? {};
  const { as } = agent.credential ?? {};
  const { cwd } = conversation;
  const ownEnv = agentEnvironment(environmentIn(journal, conversation.id, rootEnv), agent);
  const env = {
    ...(confined?.env ?? ownEnv),
    ...(as && { [as]: readCredential(agent, rootEnv, secrets) }),
    [DEPTH_VARIABLE]: String(row.depth),
  };
  const program = {
    // By the user's own PATH, or an agent could leave a program of that name in its worktree.
    command: locate(agent, agentEnvironment(rootEnv, agent), cwd),
    args: agent.args,
    cwd,
    env: withDelegation(env, endpoint, token),
  };
  instance.searchPath = program.env[pathVariable(program.env)] ?? "";
  const sandbox = confined?.sandbox.policy;
  const { servers, notices } = serversFor(agent, conversation.mcpServers, { cwd, env: ownEnv, sandbox }, secrets);
  for (const notice of notices) job.notice(notice);
  const start = { agent: name, approve: settings.approve, program, project: settings.root, quirks };
  if (!isKeptFromSettings(start)) instance.trustsTooMuchFor = (approve) => isKeptFromSettings({ ...start, approve });
  const folder = termsOfFolder(start);
  if (folder.notice) job.notice(folder.notice);
  const workspace = workspaceAt(journal, conversation.id);
  // An agent that is not a vendor's may be a program that takes its prompt literally.
  const rules = agent.needs && instructionOnCheck(settings.check);
  try {
    return protocol.start({
      ...turnSettingsOf(settings),
      agent: name,
      entry,
      program,
      quirks,
      format,
      depth: row.depth,
      systemPrompt:
        [systemPrompt, folder.instructions, confined?.instruction, instructionOn(workspace), rules]
          .filter(Boolean)
          .join("\n\n") || null,
      sandbox: confined && { nests: confined.sandbox.nests },
      mcpServers: servers.filter(hasCommand),
      urlServers: servers.filter(hasUrl),
      runner: () => programPath("runner"),
      hasDenyRules: job.hasDenyRules,
      rules: settings.agentRules ?? [],
      project: settings.root,
      gitFolders: gitFoldersOf(workspace),
      session: journal.conversations.get(conversation.id)?.session?.state ?? null,
      tools: row.depth < settings.limits.maxDepth ? toolServer(endpoint, token, quirks) : null,
      host,
    });
  } catch (error) {
    throw error instanceof AgentctlError
      ? error
      : new AgentctlError("agent.exited", `${name} could not be started: ${messageOf(error)}`);
  }
}
